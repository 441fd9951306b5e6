#include "libraries.h"

#include "state.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* An empty `folder` leaves the search to the loader. */
static void *open_in(const char *folder, const char *subfolder)
{
    static const struct {
        const char *soname;
        int oldest_driver;
    } releases[] = {{"libcupti.so.13", 13000}, {"libcupti.so.12", 12000}, {"libcupti.so.11.8", 11000}};

    int driver = libraries_driver_version();
    for (size_t i = 0; folder && i < COUNT_OF(releases); i++) {
        char path[PATH_MAX + 64];
        snprintf(path, sizeof path, "%s%s%s", folder, subfolder, releases[i].soname);
        void *library = driver && driver < releases[i].oldest_driver ? NULL : dlopen(path, RTLD_NOW | RTLD_NODELETE);
        if (library)
            return library;
    }
    return NULL;
}

/* The first copy loaded serves every later request for its soname, so the application's own must come first. */
static void *search_for_cupti(void)
{
    char runtime_folder[PATH_MAX] = "";
    char *slash = libraries_find_loaded("/libcudart.so", runtime_folder) ? strrchr(runtime_folder, '/') : NULL;
    if (slash)
        *slash = '\0';
    const char *runtime = slash ? runtime_folder : NULL;
    const struct {
        const char *folder, *subfolder;
    } places[] = {
        {runtime, "/"},
        {runtime, "/../../cuda_cupti/lib/"}, /* pip's layout for CUDA 12 */
        {"", ""},
        {getenv("CUDA_HOME"), "/lib64/"},
        {getenv("CUDA_HOME"), "/extras/CUPTI/lib64/"},
        {"/usr/local/cuda", "/lib64/"},
        {"/usr/local/cuda", "/extras/CUPTI/lib64/"},
    };
    void *library = NULL;
    for (size_t i = 0; !library && i < COUNT_OF(places); i++)
        library = open_in(places[i].folder, places[i].subfolder);
    return library;
}

static void *open_cupti(void)
{
    char loaded[PATH_MAX];
    const char *path = libraries_find_loaded("/libcupti.so", loaded) ? loaded : getenv("CCSHIM_CUPTI");
    if (path && *path) {
        void *library = dlopen(path, RTLD_NOW | RTLD_NODELETE);
        if (!library)
            state_say("not recording: cannot load CUPTI (%s). Set CCSHIM_CUPTI to the path of libcupti.so.", dlerror());
        return library;
    }
    void *library = search_for_cupti();
    if (!library)
        state_say("not recording: found no CUPTI. Install it (it is in the CUDA toolkit, and in pip's "
                  "nvidia-cuda-cupti) and set CCSHIM_CUPTI to the path of libcupti.so.");
    return library;
}

bool libraries_load_cupti(void)
{
    void *library = open_cupti();
    if (!library)
        return false;
    const char *missing = NULL;
#define RESOLVE(name)                          \
    if (!(cupti.name = dlsym(library, #name))) \
        missing = #name;
    CUPTI_FUNCTIONS(RESOLVE)
    if (missing) {
        state_say("not recording: this CUPTI lacks %s. Set CCSHIM_CUPTI to a libcupti.so of CUDA 11.8 or later.",
                  missing);
        return false;
    }
    cupti.cuptiGetVersion(&cupti.version);
    return true;
}
