#include "core/libraries.h"

#include "core/base.h"
#include "core/cupti_search.h"
#include "core/say.h"
#include "core/unseen.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

Cupti cupti;

typedef struct {
    const char *part;
    char *path;
} Search;

static int match_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    const Search *search = context;
    if (!library->dlpi_name || !strstr(library->dlpi_name, search->part))
        return 0;
    if (search->path)
        snprintf(search->path, PATH_MAX, "%s", library->dlpi_name);
    return 1;
}

bool libraries_find_loaded(const char *part, char *path)
{
    return dl_iterate_phdr(match_library, &(Search){part, path}) != 0;
}

void *libraries_driver_function(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return driver ? dlsym(driver, name) : NULL;
}

int libraries_driver_version(void)
{
    CUresult (*get_version)(int *) = libraries_driver_function("cuDriverGetVersion");
    int version = 0;
    return get_version && get_version(&version) == CUDA_SUCCESS ? version : 0;
}

const char *libraries_cupti_package(void)
{
    enum {
        PER_MAJOR = 1000 /* CUDA numbers 12.4 as 12040 */
    };
    char runtime[PATH_MAX] = "";
    libraries_find_loaded("/libcudart.so", runtime);
    int driver = libraries_driver_version(), own = PER_MAJOR * (int)strtol(cupti_search_release(runtime), NULL, 10);
    return cupti_package_for(own && (!driver || own < driver) ? own : driver);
}

static void *search_for_cupti(void)
{
    char runtime[PATH_MAX] = "", package[PATH_MAX] = "";
    libraries_find_loaded("/libcudart.so", runtime);
    libraries_find_loaded("-packages/", package);
    const char *program = (const char *)getauxval(AT_EXECFN);
    return cupti_search(&(CuptiHints){runtime, package, program ? program : "", libraries_driver_version()});
}

static void *open_cupti(void)
{
    char loaded[PATH_MAX];
    const char *path = libraries_find_loaded("/libcupti.so", loaded) ? loaded : getenv("CCSHIM_CUPTI");
    if (path && *path) {
        void *library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
        if (!library)
            say("not recording: cannot load CUPTI (%s). Set CCSHIM_CUPTI to the path of libcupti.so.", dlerror());
        return library;
    }
    void *library = search_for_cupti();
    if (!library)
        say("not recording: found no CUPTI that suits this driver. Install the CUDA toolkit's, or pip's %s, and set "
            "CCSHIM_CUPTI to the path of libcupti.so.",
            libraries_cupti_package());
    return library;
}

static CUptiResult not_supported(void)
{
    return CUPTI_ERROR_NOT_SUPPORTED;
}

/* Returns the name of a needed function that is missing, or NULL. */
static const char *resolve_functions(void *library)
{
#define RESOLVE_NEEDED(name)                   \
    if (!(cupti.name = dlsym(library, #name))) \
        return #name;
#define RESOLVE_OPTIONAL(name)                 \
    if (!(cupti.name = dlsym(library, #name))) \
        cupti.name = (void *)not_supported;
    CUPTI_NEEDED_FUNCTIONS(RESOLVE_NEEDED)
    CUPTI_OPTIONAL_FUNCTIONS(RESOLVE_OPTIONAL)
    if ((void *)cupti.cuptiGetStreamIdEx == not_supported)
        unseen_note(CCT_UNSEEN_STREAMS_OF_CALLS, NULL);
    if ((void *)cupti.cuptiGetGraphNodeId == not_supported)
        unseen_note(CCT_UNSEEN_GRAPH_EDGES, NULL);
    if ((void *)cupti.cuptiActivityGetNumDroppedRecords == not_supported)
        unseen_note(CCT_UNSEEN_DROPPED_RECORDS, NULL);
    return NULL;
}

bool libraries_load_cupti(void)
{
    void *library = open_cupti();
    if (!library)
        return false;
    const char *missing = resolve_functions(library);
    if (missing) {
        say("not recording: this CUPTI lacks %s. Set CCSHIM_CUPTI to a libcupti.so of CUDA 11.8 or later.", missing);
        return false;
    }
    /* Without a driver, or with the toolkit's stub of one, the first call into CUPTI 13.2 overflows the stack. */
    if (!libraries_driver_version()) {
        say("not recording: no NVIDIA driver is loaded.");
        return false;
    }
    CUptiResult result = cupti.cuptiGetVersion(&cupti.version);
    if (result != CUPTI_SUCCESS || !cupti.version) {
        say("not recording: this CUPTI does not start with this driver (error %d). Check nvidia-smi, or set "
            "CCSHIM_CUPTI to the libcupti.so of pip's %s.",
            result, libraries_cupti_package());
        return false;
    }
    if (cupti.version < CUPTI_11_8) {
        say("not recording: this CUPTI (API version %u) is too old. Set CCSHIM_CUPTI to a libcupti.so of CUDA "
            "11.8 or later.",
            cupti.version);
        return false;
    }
    if (cupti.version > CUPTI_LAST_KNOWN || (cupti.version > CUPTI_LAST_12 && cupti.version < CUPTI_13_0))
        say("warning: CUPTI's API version %u is not one that this ccshim knows. It records anyway; if shapes or "
            "times look wrong, upgrade ccshim.",
            cupti.version);
    cupti.library = library;
    return true;
}
