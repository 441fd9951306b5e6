#include "data/map_layout.h"

#include "core/base.h"

enum {
    MAX_RANK = 5,
    MAX_ELEMENT = 8,  /* bytes */
    STRIDE_UNIT = 16, /* bytes; an address is a multiple of it too */
    FORM_BITS = 24    /* the rest of that word is 0 */
};

typedef struct {
    uint64_t address;
    uint32_t form, strides[MAX_RANK - 1];
    uint32_t high_strides; /* four more bits of each */
    uint32_t last[MAX_RANK], box[3];
} Head;

static _Atomic bool is_wrong;

static uint32_t bits(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((1U << count) - 1);
}

static uint32_t rank_of(const Head *head)
{
    return bits(head->form, 4, 3) + 1;
}

bool map_layout_fits(const uint64_t *words)
{
    Head head;
    memcpy(&head, words, sizeof head);
    return head.address && head.address % STRIDE_UNIT == 0 && !(head.form >> FORM_BITS) && rank_of(&head) <= MAX_RANK &&
           bits(head.box[0], 24, 8); /* a box is at least two elements wide */
}

uint64_t map_layout_extent(const uint64_t *words)
{
    static const uint8_t element_sizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2};
    Head head;
    memcpy(&head, words, sizeof head);
    uint32_t format = bits(head.form, 7, 4), interleave = bits(head.form, 11, 2);
    uint64_t extent = (head.last[0] + 1ULL) * (format < COUNT_OF(element_sizes) ? element_sizes[format] : MAX_ELEMENT);
    for (uint32_t i = 1; i < rank_of(&head) && i < MAX_RANK; i++) {
        uint64_t stride = ((uint64_t)bits(head.high_strides, 4 * (i - 1), 4) << 32 | head.strides[i - 1]) * STRIDE_UNIT,
                 span;
        if (__builtin_mul_overflow(stride, head.last[i], &span) || __builtin_add_overflow(extent, span, &extent))
            return 0;
    }
    return interleave ? 0 : extent;
}

void map_layout_verify(uint64_t address)
{
    static const uint8_t sizes_by_type[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4}; /* CUtensorMapDataType */
    static const cuuint64_t sizes[] = {273, 546, 819, 1092, 1365},
                            strides[] = {0x1230, 0x456780, 0x9abcdef0, 0xab12345670};
    static const cuuint32_t box[] = {32, 2, 3, 4, 5}, steps[] = {1, 1, 1, 1, 1};
    for (unsigned type = 0; type < COUNT_OF(sizes_by_type); type++) {
        _Alignas(128) CUtensorMap map;
        uint32_t rank = 1 + type % MAX_RANK;
        uint64_t extent = sizes[0] * sizes_by_type[type], words[sizeof map / 8];
        for (uint32_t i = 1; i < rank; i++)
            extent += (sizes[i] - 1) * strides[i - 1];
        bool is_made = !nvidia.cuTensorMapEncodeTiled(
            &map, (CUtensorMapDataType)type, rank, (void *)(uintptr_t)address, sizes, strides, box, steps,
            CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B * (sizes_by_type[type] == 4),
            CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
        memcpy(words, &map, sizeof map);
        if (!is_made || words[0] != address || !map_layout_fits(words) || map_layout_extent(words) != extent) {
            is_wrong = true;
        }
    }
}

bool map_layout_is_known(void)
{
    return !is_wrong;
}
