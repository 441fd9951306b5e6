/* A map among a kernel's arguments counts as its whole tensor, and as written unless only a load can have used it. A
 * kernel that may have used any other map is unknown. */
#include "data/tensor_maps.h"

#include "data/map_layout.h"

#include <fnmatch.h>

enum {
    MAP_WORDS = 16,
    MAP_ALIGNMENT = 64 /* bytes, within the bank of constants that holds the arguments */
};

#define MAX_SUPPOSED_BYTES (1ULL << 40) /* more than any GPU has */

static _Atomic bool has_loose_maps; /* in memory that any kernel can reach */
static _Atomic bool sees_fences;    /* only a Sanitizer of 13.5 or later reports them, and the others do not say so */

void tensor_maps_on_encode(const void *map)
{
    if (objects_find((uintptr_t)map, objects_now()).id)
        has_loose_maps = true;
}

void tensor_maps_on_upload(const uint64_t *words, size_t count)
{
    const uint64_t least_address = 1ULL << 32, address_end = 1ULL << 48;
    for (size_t i = 0; i + MAP_WORDS <= count && !has_loose_maps; i++) {
        if (words[i] < least_address || words[i] >= address_end || !map_layout_fits(words + i) ||
            words[i + MAP_WORDS - 1])
            continue;
        Object object = objects_find(words[i], objects_now());
        if (object.id && map_layout_extent(words + i) <= object.end - words[i])
            has_loose_maps = true;
    }
}

/* These load and store through separate maps even where they work in place, and store only through their arguments'. */
static bool is_of_a_library(const char *name)
{
    static const char *const patterns[] = {"nvjet_*", "sm[1-9]*_xmma_*", "cudnn_generated_*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* A store must be awaited before its block ends. cp.async waits in the same way, but commits first, and needs no fence.
 */
static bool has_awaited_a_store(const Slot *seen)
{
    return seen->flags & SLOT_WAITED && (seen->flags & SLOT_FENCED || !(seen->flags & SLOT_COMMITTED) || !sees_fences);
}

/* Where a map can lie among the arguments. On other GPUs than Hopper their place in the bank is not known. */
static bool is_aligned(const Kernel *kernel, size_t word)
{
    enum {
        HOPPER = 9,
        HOPPER_FIRST_ARGUMENT = 0x210
    };
    return kernel->context->major == HOPPER ? (HOPPER_FIRST_ARGUMENT + 8 * word) % MAP_ALIGNMENT == 0 : word % 2 == 0;
}

/* Takes from `uses` a load through a map with this content. */
static bool take_load(unsigned long long uses[SLOT_MAPS], const uint64_t *map)
{
    unsigned long long hash = 0;
    for (size_t i = 0; i < MAP_HEAD_WORDS; i++)
        hash = map_mix(hash, map[i]);
    for (size_t i = 0; i < SLOT_MAPS; i++)
        if (uses[i] >> MAP_PLACE_BITS == map_use(hash, 0) >> MAP_PLACE_BITS) {
            uses[i] = 0;
            return true;
        }
    return false;
}

static void suppose_tensor(Footprint *footprint, const uint64_t *map, const Object *object, CctAccessMode mode)
{
    uint64_t extent = map_layout_extent(map), room = object->end - map[0];
    if (!object->id || (extent > room && object->kind != CCT_OBJECT_TENSOR && object->kind != CCT_OBJECT_WORKSPACE &&
                        extent < MAX_SUPPOSED_BYTES))
        room = extent; /* it may span several mappings */
    if (!room || room >= MAX_SUPPOSED_BYTES)
        footprint->hidden |= CCT_HIDDEN_TENSOR_MAP;
    else
        footprint_add(footprint, map[0], extent && extent < room ? extent : room, mode, CCT_BASIS_SUPPOSED);
}

typedef struct {
    size_t maps;
    bool has_idle_pointer; /* to memory that no patch saw touched, which may hold a map or be reached through one */
    bool has_other_load;   /* through a map that is no argument */
} Survey;

static Survey suppose_arguments(Kernel *kernel, const Slot *seen, bool may_store_where_it_loads)
{
    Survey survey = {0};
    Footprint *footprint = &kernel->footprint;
    const uint64_t *words = kernel->arguments.words.items;
    unsigned long long uses[SLOT_MAPS];
    memcpy(uses, seen->maps, sizeof uses);
    for (size_t i = 0, count = kernel->arguments.words.count; i < count; i++) {
        bool has_room = is_aligned(kernel, i) && i + MAP_HEAD_WORDS <= count,
             is_loaded = has_room && take_load(uses, words + i);
        Object object = words[i] ? objects_find(words[i], footprint->moment) : (Object){0};
        if (is_loaded || (object.id && has_room && map_layout_fits(words + i))) {
            suppose_tensor(footprint, words + i, &object,
                           is_loaded && !may_store_where_it_loads ? CCT_ACCESS_READ : CCT_ACCESS_WRITE);
            survey.maps++;
        } else if (object.id && !footprint_touches(footprint, words[i], object.end)) {
            survey.has_idle_pointer = true;
        }
    }
    for (size_t i = 0; i < SLOT_MAPS; i++)
        survey.has_other_load |= uses[i] != 0;
    return survey;
}

static void dump(Kernel *kernel, const Slot *seen) // TEMP
{
    if (!getenv("DATA_DEBUG") || !kernel->arguments.shared_bytes)
        return;
    const uint64_t *words = kernel->arguments.words.items;
    size_t count = kernel->arguments.words.count;
    flockfile(stderr);
    fprintf(stderr, "K %lu %.200s known %d smem %lu flags %u words %zu\n", kernel->footprint.correlation, kernel->name,
            kernel->arguments.are_known, kernel->arguments.shared_bytes, seen->flags, count);
    for (int i = 0; i < SLOT_MAPS && seen->maps[i]; i++)
        fprintf(stderr, " load %llx base %llx\n", seen->maps[i], seen->bases[i]);
    for (size_t i = 0; i < count; i++) {
        Object o = objects_find(words[i], kernel->footprint.moment);
        if (!o.id)
            continue;
        unsigned long long hash = 0;
        fprintf(stderr, " @%zx obj %lu kind %d +%lx of %lx touched %d ext %lx:", 8 * i, o.id, o.kind,
                words[i] - o.address, o.end - o.address, footprint_touches(&kernel->footprint, o.address, o.end),
                i + 8 <= count ? map_layout_extent(words + i) : 0);
        for (size_t j = i; j < i + 8 && j < count; j++) {
            fprintf(stderr, " %lx", words[j]);
            hash = map_mix(hash, words[j]);
        }
        fprintf(stderr, " use %llx\n", map_use(hash, 0));
    }
    funlockfile(stderr);
} // END TEMP

void tensor_maps_suppose(Kernel *kernel, const Slot *seen)
{
    dump(kernel, seen); // TEMP
    const Arguments *arguments = &kernel->arguments;
    if (seen->flags & SLOT_FENCED)
        sees_fences = true;
    bool is_library = is_of_a_library(kernel->name), has_stored = has_awaited_a_store(seen);
    bool may_load_unseen = !nvidia.sees_tensor_loads && (arguments->shared_bytes || !arguments->are_known);
    bool may_store = has_stored || seen->flags & SLOT_FENCED;
    if (!context_has_tma(kernel->context) || !(may_store || seen->maps[0] || may_load_unseen))
        return;
    Survey survey = suppose_arguments(kernel, seen, may_store && !is_library);
    /* With a plain write it can have made a map of its own. */
    bool may_have_other_map = has_loose_maps || survey.has_idle_pointer || kernel->has_plain_write ||
                              !(survey.maps || seen->flags & SLOT_STORED_IN_BULK);
    bool is_hidden = !arguments->are_known || !map_layout_is_known() || survey.has_other_load;
    is_hidden |= !is_library && has_stored && may_have_other_map;
    is_hidden |= !is_library && may_load_unseen && (has_loose_maps || survey.has_idle_pointer);
    kernel->footprint.hidden |= is_hidden ? CCT_HIDDEN_TENSOR_MAP : 0;
}
