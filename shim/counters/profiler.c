#include "counters/profiler.h"

#include "core/base.h"
#include "core/cupti_search.h"

#include <ccshim/cupti_releases.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/auxv.h>

enum {
    FIRST_DRIVER = 12060 /* PM sampling came with CUDA 12.6 */
};

Profiler profiler;
static void *driver;
static int driver_version;

bool profiler_refuse(Refusal *refusal, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(refusal->text, sizeof refusal->text, format, arguments);
    va_end(arguments);
    return false;
}

static const char *known_reason(CUptiResult error)
{
    switch (error) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return "this user may not read them. Run as root or with CAP_PERFMON (in a container, CAP_SYS_ADMIN), or load "
               "the nvidia module with NVreg_RestrictProfilingToAdminUsers=0.";
    case CUPTI_ERROR_HARDWARE_BUSY:
        return "another profiler holds them, such as DCGM or Nsight. End it, or run: dcgmi profile --pause";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return "this virtual GPU hides them. Have profiling enabled on its host, or use a whole GPU.";
    case CUPTI_ERROR_MIG_DEVICE_NOT_SUPPORTED:
        return "CUPTI cannot sample a MIG instance. Use a whole GPU.";
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
        return "confidential computing hides them. Use a GPU that is not in that mode.";
    case CUPTI_ERROR_WSL_DEVICE_NOT_SUPPORTED:
        return "CUPTI cannot sample under WSL. Record under Linux itself.";
    default:
        return NULL;
    }
}

bool profiler_explain(Refusal *refusal, const char *function, CUptiResult error)
{
    if (known_reason(error))
        return profiler_refuse(refusal, "%s", known_reason(error));
    return profiler_refuse(refusal,
                           "%s gave error %d. Sampling needs a Turing GPU or later, and a CUPTI that knows it: set "
                           "CCSHIM_CUPTI to the libcupti.so of pip's newest %s.",
                           function, error, cupti_package_for(driver_version));
}

static int start_driver(Refusal *refusal)
{
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    CUresult (*get_version)(int *) = driver ? dlsym(driver, "cuDriverGetVersion") : NULL;
    CUresult (*start)(unsigned) = driver ? dlsym(driver, "cuInit") : NULL;
    CUresult (*get_count)(int *) = driver ? dlsym(driver, "cuDeviceGetCount") : NULL;
    int count = 0;
    if (!get_version || get_version(&driver_version) || !start || start(0) || !get_count || get_count(&count) || !count)
        return profiler_refuse(refusal, "no GPU can be used. Check nvidia-smi and CUDA_VISIBLE_DEVICES.");
    return count;
}

static void *open_cupti(const char *program, Refusal *refusal)
{
    const char *chosen = getenv("CCSHIM_CUPTI");
    if (chosen && *chosen) {
        void *library = dlopen(chosen, RTLD_NOW | RTLD_NODELETE);
        if (!library)
            profiler_refuse(refusal, "cannot load CUPTI (%s). Set CCSHIM_CUPTI to the path of libcupti.so.", dlerror());
        return library;
    }
    void *library = cupti_search(&(CuptiHints){"", "", program, driver_version});
    if (!library) /* pip may have put one beside us */
        library = cupti_search(&(CuptiHints){"", "", (const char *)getauxval(AT_EXECFN), driver_version});
    if (!library)
        profiler_refuse(refusal, "found no CUPTI. Install pip's %s, and set CCSHIM_CUPTI to its libcupti.so.",
                        cupti_package_for(driver_version));
    return library;
}

static bool resolve_functions(void *library)
{
#define RESOLVE(name)                             \
    if (!(profiler.name = dlsym(library, #name))) \
        return false;
    PROFILER_FUNCTIONS(RESOLVE)
    CUptiResult (*get_version)(uint32_t *) = dlsym(library, "cuptiGetVersion");
    return get_version && get_version(&profiler.version) == CUPTI_SUCCESS;
}

/* CUPTI asks for these by bare name, and would find none, or another release's. */
static void load_companions(const char *cupti_path)
{
    static const char *const names[] = {"libnvperf_host.so", "libnvperf_target.so"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s", (int)(basename(cupti_path) - cupti_path), cupti_path, names[i]);
        dlopen(path, RTLD_NOW | RTLD_NODELETE);
    }
}

static bool start_cupti(const char *program, Refusal *refusal)
{
    void *library = open_cupti(program, refusal);
    struct link_map *loaded;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &loaded) != 0)
        return false;
    if (!resolve_functions(library))
        return profiler_refuse(refusal,
                               "%s is older than CUDA 12.6. %sInstall pip's newest %s, and set CCSHIM_CUPTI to its "
                               "libcupti.so.",
                               loaded->l_name, driver_version < FIRST_DRIVER ? "So is the driver: upgrade it. " : "",
                               cupti_package_for(driver_version < FIRST_DRIVER ? 0 : driver_version));
    load_companions(loaded->l_name);
    PARAMETERS(CUpti_Profiler_Initialize_Params, start, pPriv, .pPriv = NULL);
    return PROFILER_CALL(refusal, cuptiProfilerInitialize, &start);
}

int profiler_load(const char *program, Refusal *refusal)
{
    int count = start_driver(refusal);
    return count && start_cupti(program, refusal) ? count : 0;
}

void profiler_gpu_uuid(int gpu, char text[UUID_TEXT_SIZE])
{
    CUresult (*get_uuid)(CUuuid *, CUdevice) = dlsym(driver, "cuDeviceGetUuid");
    CUuuid uuid;
    *text = '\0';
    if (get_uuid && get_uuid(&uuid, gpu) == CUDA_SUCCESS)
        for (size_t i = 0; i < sizeof uuid.bytes; i++)
            snprintf(text + 2 * i, 3, "%02x", (uint8_t)uuid.bytes[i]);
}
