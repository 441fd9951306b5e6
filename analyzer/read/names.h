/* Names as users know them. The caller frees every result. */
#ifndef READ_NAMES_H
#define READ_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* A copy in which what is no UTF-8, and control characters other than a newline, are question marks. */
char *names_printable(const char *text, size_t size);

/* The same, with a space for each newline. */
char *names_one_line(const char *text, size_t size);

/* Demangled, without return type or parameters: "ns::scale<float, 4>". */
char *names_demangle(const char *symbol);

/* A demangled name in at most NAMES_SHORT_LENGTH bytes: no namespaces, and the most telling template argument. */
enum {
    NAMES_SHORT_LENGTH = 40
};
char *names_shorten(const char *name);

/* Kernels that mostly wait for other GPUs. */
bool names_is_communication(const char *name);

/* "cuMemFree_v2" becomes "cuMemFree", and "cudaFree". */
char *names_driver_call(const char *callback_name);
char *names_runtime_call(const char *driver_name);

#endif
