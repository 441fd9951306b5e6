/* Looks for a libcupti.so where toolkits, pip and conda put one. */
#ifndef SHIM_CORE_CUPTI_SEARCH_H
#define SHIM_CORE_CUPTI_SEARCH_H

/* Each path may be empty. */
typedef struct {
    const char *runtime; /* the program's libcudart.so */
    const char *package; /* any library of one of its Python packages */
    const char *program; /* not resolved: a venv's Python is a link */
    int driver;          /* such as 13000; 0 if not known */
} CuptiHints;

/* The handle of the first that suits, or NULL. It is never unloaded. */
void *cupti_search(const CuptiHints *hints);

/* The release that a runtime is of, such as "13"; "" if the path is no libcudart.so's. */
const char *cupti_search_release(const char *runtime);

#endif
