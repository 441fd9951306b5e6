#include "data/arguments.h"

enum {
    MAX_ARGUMENT_BYTES = 1 << 15 /* CUDA's own limit */
};

static bool place(Arguments *arguments, size_t offset, const void *bytes, size_t size)
{
    size_t words = (offset + size + 7) / 8, more = words > arguments->words.count ? words - arguments->words.count : 0;
    if (!size)
        return true;
    if (!bytes || offset + size > MAX_ARGUMENT_BYTES || !LIST_RESERVE(arguments->words, more) ||
        !arguments->words.items)
        return false;
    memset(arguments->words.items + arguments->words.count, 0, 8 * more);
    arguments->words.count += more;
    memcpy((char *)arguments->words.items + offset, bytes, size);
    return true;
}

static bool read_values(Arguments *arguments, CUfunction function, void *const *values)
{
    size_t offset = 0, size = 0;
    for (size_t i = 0;; i++) {
        CUresult result = nvidia.cuFuncGetParamInfo(function, i, &offset, &size);
        if (result) /* the first is what a number past the last gives */
            return result == CUDA_ERROR_INVALID_VALUE;
        if (!values || !place(arguments, offset, values[i], size))
            return false;
    }
}

static bool read_block(Arguments *arguments, void *const *extra)
{
    const void *block = NULL;
    const size_t *size = NULL;
    for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
        block = *extra == CU_LAUNCH_PARAM_BUFFER_POINTER ? extra[1] : block;
        size = *extra == CU_LAUNCH_PARAM_BUFFER_SIZE ? extra[1] : size;
    }
    return size && place(arguments, 0, block, *size);
}

Arguments arguments_read(CUfunction function, unsigned dynamic_shared, void *const *values, void *const *extra)
{
    int static_shared = 0;
    Arguments arguments = {0};
    if (nvidia.cuFuncGetAttribute(&static_shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function) != CUDA_SUCCESS)
        return arguments;
    arguments.shared_bytes = (uint64_t)static_shared + dynamic_shared;
    arguments.are_known = !arguments.shared_bytes || (extra && !values ? read_block(&arguments, extra)
                                                                       : read_values(&arguments, function, values));
    return arguments;
}

Arguments arguments_copy(const Arguments *arguments)
{
    Arguments copy = {.shared_bytes = arguments->shared_bytes};
    copy.are_known = place(&copy, 0, arguments->words.items, 8 * arguments->words.count) && arguments->are_known;
    return copy;
}
