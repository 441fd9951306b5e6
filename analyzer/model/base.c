#include "model/base.h"

#include <stdarg.h>
#include <stdio.h>

void memory_exhausted(void)
{
    fputs("ccshim: out of memory. Analyse fewer traces at once, or use a larger machine.\n", stderr);
    exit(2);
}

void *memory_new(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        memory_exhausted();
    return memory;
}

Index *memory_new_indices(size_t count)
{
    return memset(memory_new(count, sizeof(Index)), 0xff, count * sizeof(Index));
}

char *memory_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        memory_exhausted();
    return text;
}

void *memory_grow(void *items, size_t count, size_t *capacity, size_t size)
{
    /* Half of an Index's range, so that two arrays can share one numbering. */
    if (count >= NONE / 2)
        memory_exhausted();
    *capacity = count ? 2 * count : 8;
    items = reallocarray(items, *capacity, size);
    if (!items)
        memory_exhausted();
    return items;
}
