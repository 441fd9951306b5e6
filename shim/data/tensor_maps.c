/* A map among a kernel's arguments counts as its whole tensor, and as written unless a library loaded through it. A
 * kernel that may have used any other map is unknown. */
#include "data/tensor_maps.h"

#include "data/map_layout.h"

#include <fnmatch.h>

enum {
    MAP_WORDS = 16,
    GEMM_FACTORS = 2,
    MAP_ALIGNMENT = 64 /* bytes, within the bank of constants that holds the arguments */
};

#define MAX_SUPPOSED_BYTES (1ULL << 40) /* more than any GPU has */

static _Atomic bool has_loose_maps;

bool tensor_maps_are_loose(void)
{
    return has_loose_maps;
}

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

static bool is_cublas_gemm(const char *name)
{
    return fnmatch("nvjet_*", name, 0) == 0;
}

/* These load and store through separate maps even where they work in place. */
static bool is_of_a_library(const char *name)
{
    return is_cublas_gemm(name) || fnmatch("sm[1-9]*_xmma_*", name, 0) == 0 ||
           fnmatch("cudnn_generated_*", name, 0) == 0;
}

/* CUDA has a kernel await its stores. cp.async waits in the same way, but commits first, and needs no fence. */
static bool has_awaited_a_store(const Slot *seen)
{
    return seen->flags & SLOT_WAITED &&
           (seen->flags & SLOT_FENCED || !(seen->flags & SLOT_COMMITTED) || !nvidia.sees_fences);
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
    bool has_other_load; /* through a map that is no argument */
} Survey;

static Survey suppose_maps(Kernel *kernel, const Slot *seen)
{
    Survey survey = {0};
    const uint64_t *words = kernel->arguments.words.items, *factors[GEMM_FACTORS] = {0};
    unsigned long long uses[SLOT_MAPS];
    memcpy(uses, seen->maps, sizeof uses);
    for (size_t i = 0; i + MAP_HEAD_WORDS <= kernel->arguments.words.count; i++) {
        const uint64_t *map = words + i;
        if (!*map || !is_aligned(kernel, i))
            continue;
        bool is_loaded = take_load(uses, map), is_only_read = is_loaded && is_of_a_library(kernel->name);
        Object object = objects_find(*map, kernel->footprint.moment);
        if (!is_loaded && !(object.id && map_layout_fits(map)))
            continue;
        /* cuBLAS's first maps are of the two factors, which its product may not overlap. It passes copies of them too.
         */
        if (is_loaded && survey.maps < GEMM_FACTORS && is_cublas_gemm(kernel->name))
            factors[survey.maps] = map;
        for (size_t factor = 0; factor < GEMM_FACTORS; factor++)
            is_only_read |= factors[factor] && memcmp(factors[factor], map, MAP_HEAD_WORDS * sizeof *map) == 0;
        suppose_tensor(&kernel->footprint, map, &object, is_only_read ? CCT_ACCESS_READ : CCT_ACCESS_WRITE);
        survey.maps++;
    }
    for (size_t i = 0; i < SLOT_MAPS; i++)
        survey.has_other_load |= uses[i] != 0;
    return survey;
}

/* Whether an argument points to memory that the kernel is not known to touch, which may hold a map or be reached
 * through one. A library's kernel is supposed to write there. */
static bool has_idle_pointer(Kernel *kernel)
{
    bool has_one = false;
    LIST_EACH (word, kernel->arguments.words) {
        Object object = *word ? objects_find(*word, kernel->footprint.moment) : (Object){0};
        if (!object.id || footprint_touches(&kernel->footprint, *word, object.end))
            continue;
        has_one = true;
        if (is_of_a_library(kernel->name))
            footprint_add(&kernel->footprint, *word, object.end - *word, CCT_ACCESS_WRITE, CCT_BASIS_SUPPOSED);
    }
    return has_one;
}

void tensor_maps_suppose(Kernel *kernel, const Slot *seen)
{
    const Arguments *arguments = &kernel->arguments;
    bool has_stored = has_awaited_a_store(seen), may_have_shared = arguments->shared_bytes || !arguments->are_known;
    bool may_use_tma =
        has_stored || seen->flags & SLOT_FENCED || seen->maps[0] || (may_have_shared && !nvidia.sees_fences);
    if (!context_has_tma(kernel->context) || !may_use_tma)
        return;
    Survey survey = suppose_maps(kernel, seen);
    bool may_have_other_map = has_idle_pointer(kernel) || kernel->follows_loose_maps;
    /* With a plain write it can have made one. */
    may_have_other_map |=
        has_stored && (kernel->has_plain_write || !(survey.maps || seen->flags & SLOT_STORED_IN_BULK));
    if (!arguments->are_known || !map_layout_is_known() || survey.has_other_load ||
        (may_have_other_map && !is_of_a_library(kernel->name)))
        kernel->footprint.hidden |= CCT_HIDDEN_TENSOR_MAP;
}
