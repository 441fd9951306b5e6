#include "cli/common/data_run.h"

#include "cli/common/cli.h"

#include <ccshim/data_run.h>
#include <errno.h>
#include <glob.h>
#include <unistd.h>

/* `folder` is text, and `pattern` is a glob within it. The last match is that of the newest CUDA. */
static bool find_in(const char *folder, size_t length, const char *pattern, char path[PATH_MAX])
{
    char *whole = memory_new(2 * length + strlen(pattern) + sizeof DATA_SANITIZER_FILE, 1), *next = whole;
    for (size_t i = 0; i < length; i++) {
        if (strchr("*?[\\", folder[i]))
            *next++ = '\\';
        *next++ = folder[i];
    }
    stpcpy(stpcpy(next, pattern), DATA_SANITIZER_FILE);
    glob_t found = {0};
    bool is_found = length && glob(whole, 0, NULL, &found) == 0 && realpath(found.gl_pathv[found.gl_pathc - 1], path);
    globfree(&found);
    free(whole);
    return is_found;
}

/* `folders` is a list such as PATH, or NULL. */
static bool find_along(const char *folders, const char *pattern, char path[PATH_MAX])
{
    for (size_t length; folders && *folders; folders += length + (folders[length] == ':'))
        if (find_in(folders, length = strcspn(folders, ":"), pattern, path))
            return true;
    return false;
}

/* pip's copy comes before a toolkit's, since it is mostly newer. */
static bool find_sanitizer(const char *library, char path[PATH_MAX])
{
#define PIP "python3*/*-packages/nvidia/cu*/compute-sanitizer/"
    const struct {
        const char *folders, *pattern;
    } places[] = {
        {getenv("VIRTUAL_ENV"), "/lib/" PIP},
        {getenv("PATH"), "/../lib/" PIP},
        {getenv("HOME"), "/.local/lib/" PIP},
        {getenv("PYTHONPATH"), "/nvidia/cu*/compute-sanitizer/"},
        {getenv("CONDA_PREFIX"), "/compute-sanitizer/"},
        {getenv("CUDA_HOME"), "/compute-sanitizer/"},
        {getenv("PATH"), "/../compute-sanitizer/"},
        {"/usr/local/cuda", "/compute-sanitizer/"},
    };
    bool is_found = find_in(library, (size_t)(basename(library) - library), PIP, path);
    for (size_t i = 0; i < COUNT_OF(places) && !is_found; i++)
        is_found = find_along(places[i].folders, places[i].pattern, path);
    return is_found;
}

char *data_run_find(DataRunFiles *files)
{
    char shim[PATH_MAX] = "";
    cli_find_shim(shim);
    int length = snprintf(files->library, PATH_MAX, "%.*s" DATA_LIBRARY_FILE, (int)(basename(shim) - shim), shim);
    if (!*shim || length >= PATH_MAX || access(files->library, R_OK) != 0)
        return memory_printf("this ccshim was built without " DATA_LIBRARY_FILE ". Install a release, or run make "
                             "sanitizer-headers and then make, with the nvcc of CUDA 12.9 or later.");
    const char *named = getenv(DATA_SANITIZER_VARIABLE);
    if (named && *named)
        return realpath(named, files->sanitizer)
                   ? NULL
                   : memory_printf(DATA_SANITIZER_VARIABLE " is '%s': %s.", named, strerror(errno));
    return find_sanitizer(files->library, files->sanitizer)
               ? NULL
               : memory_printf("NVIDIA's Compute Sanitizer was not found. " DATA_SANITIZER_ADVICE);
}

int data_run_prepare(char library[PATH_MAX])
{
    static const char *const only_timed[][2] = {
        {"CCSHIM_STANDBY", "--standby"}, {"CCSHIM_KEEP_LAST", "--keep-last"}, {"CCSHIM_MAX_SIZE", "--max-size"}};
    for (size_t i = 0; i < COUNT_OF(only_timed); i++) {
        const char *value = getenv(only_timed[i][0]);
        if (value && *value && strcmp(value, "0") != 0)
            return cli_fail("--data does not go with %s (%s). Limit it with --delay, --duration or --profiler-api.",
                            only_timed[i][1], only_timed[i][0]);
    }
    const char *injected = getenv("CUDA_INJECTION64_PATH"), *preloaded = getenv("LD_PRELOAD");
    if (injected && *injected && !strstr(injected, DATA_LIBRARY_FILE))
        return cli_fail("--data needs CUDA to itself, and CUDA_INJECTION64_PATH gives it to %s. Unset %s.", injected,
                        preloaded && strstr(preloaded, "libccshim.so") ? "LD_PRELOAD" : "that");
    DataRunFiles files;
    char *lack = data_run_find(&files);
    if (lack) {
        int status = cli_fail("cannot make a data run: %s", lack);
        free(lack);
        return status;
    }
    memcpy(library, files.library, PATH_MAX);
    setenv(DATA_SANITIZER_VARIABLE, files.sanitizer, 1);
    setenv("CUDA_INJECTION64_PATH", library, 1);
    setenv("NVTX_INJECTION64_PATH", library, 1);
    return 0;
}
