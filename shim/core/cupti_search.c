#include "core/cupti_search.h"

#include "core/base.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

const char *cupti_search_release(const char *runtime)
{
    const char *version = strstr(runtime, "libcudart.so.");
    return version ? version + strlen("libcudart.so.") : "";
}

/* `subfolder` may be a pattern. An empty `folder` leaves the search to the loader. */
static void *open_in(const char *folder, const char *subfolder, const char *major, int driver)
{
    static const struct {
        const char *version;
        int oldest_driver;
    } releases[] = {{"13", 13000}, {"12", 12000}, {"11.8", 11000}};

    void *library = NULL;
    for (size_t i = 0; folder && !library && i < COUNT_OF(releases); i++) {
        if ((driver && driver < releases[i].oldest_driver) || (*major && strncmp(major, releases[i].version, 2) != 0))
            continue;
        char path[PATH_MAX + 128];
        snprintf(path, sizeof path, "%s%slibcupti.so.%s", folder, subfolder, releases[i].version);
        glob_t found = {0};
        bool matched = strchr(subfolder, '*') && glob(path, 0, NULL, &found) == 0;
        library = dlopen(matched ? found.gl_pathv[0] : path, RTLD_NOW | RTLD_NODELETE);
        globfree(&found);
    }
    return library;
}

/* Cuts `path` at the last `part`. NULL if it has none. */
static const char *cut_at(char *path, const char *part)
{
    char *last = NULL;
    for (char *next = path; (next = strstr(next, part)); next++)
        last = next;
    if (last)
        *last = '\0';
    return last ? path : NULL;
}

/* The first copy loaded serves every later request for its soname, so the application's own must come first: also
 * one that it will load only later, with a framework. */
void *cupti_search(const CuptiHints *hints)
{
    char runtime[PATH_MAX], package[PATH_MAX], program[PATH_MAX], major[8];
    snprintf(runtime, sizeof runtime, "%s", hints->runtime);
    snprintf(package, sizeof package, "%s", hints->package);
    snprintf(program, sizeof program, "%s", hints->program);
    snprintf(major, sizeof major, "%.2s", cupti_search_release(runtime));
    const char *runtime_folder = cut_at(runtime, "/"), *program_folder = cut_at(program, "/");
    const struct {
        const char *folder, *subfolder;
    } places[] = {
        {runtime_folder, "/"},
        {runtime_folder, "/../../cuda_cupti/lib/"}, /* pip's layout before CUDA 13 */
        {cut_at(package, "-packages/"), "-packages/nvidia/cu*/lib/"},
        {program_folder, "/../lib/python3*/site-packages/nvidia/cu*/lib/"},
        {"", ""},
        {getenv("VIRTUAL_ENV"), "/lib/python3*/site-packages/nvidia/cu*/lib/"},
        {getenv("CONDA_PREFIX"), "/lib/python3*/site-packages/nvidia/cu*/lib/"},
        {getenv("CONDA_PREFIX"), "/lib/"},
        {getenv("CUDA_HOME"), "/lib64/"},
        {getenv("CUDA_HOME"), "/extras/CUPTI/lib64/"},
        {"/usr/local/cuda", "/lib64/"},
        {"/usr/local/cuda", "/extras/CUPTI/lib64/"},
    };
    /* A CUPTI of another release may not know the calls that this runtime makes, so it is the last resort. */
    void *library = NULL;
    for (int any_release = !*major; !library && any_release < 2; any_release++)
        for (size_t i = 0; !library && i < COUNT_OF(places); i++)
            library = open_in(places[i].folder, places[i].subfolder, any_release ? "" : major, hints->driver);
    return library;
}
