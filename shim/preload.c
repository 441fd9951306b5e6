/* Under LD_PRELOAD, asks CUDA and NVTX to call us when they start. This runs in every child process, shells
 * included, so it does little else. */
#include "core/base.h"
#include "core/libraries.h"
#include "core/say.h"
#include "recording.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static char rival[PATH_MAX];

/* Returns the library that another tool has put in the variable, which we leave alone; else NULL. */
static const char *claim(const char *variable, const char *own_path)
{
    const char *current = getenv(variable);
    if (current && *current)
        return strstr(current, "libccshim") ? NULL : current;
    setenv(variable, own_path, 1);
    return NULL;
}

__attribute__((constructor)) static void on_load(void)
{
    /* Loaded by the driver instead, the process may have threads, and setenv would race with them. */
    const char *preloaded = getenv("LD_PRELOAD");
    Dl_info self;
    char path[PATH_MAX];
    if (!preloaded || !dladdr(rival, &self) || !strstr(preloaded, basename(self.dli_fname)) ||
        !realpath(self.dli_fname, path) || variable_is_on("CCSHIM_DISABLE"))
        return;
    const char *other = claim("CUDA_INJECTION64_PATH", path);
    if (other && strcmp(other, path) != 0)
        strncpy(rival, other, sizeof rival - 1);
    else
        claim("NVTX_INJECTION64_PATH", path);
    if (variable_is_on("CCSHIM_STANDBY")) /* CUDA may start on another thread */
        recording_watch_for_exit();
}

/* Only now is it known whether this process had anything to record. */
__attribute__((destructor)) static void on_unload(void)
{
    if (*rival && libraries_find_loaded("/libcuda.so", NULL))
        say("recorded nothing: CUDA_INJECTION64_PATH is set to %s. Unset it, or run without that tool.", rival);
}
