#include "counters/tenants.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>

enum {
    MAX_LISTED = 256,
    WORDS_PER_PROCESS = 4, /* no less than any version of nvmlProcessInfo_t, which is not read */
    NVML_TOO_MANY = 7,     /* NVML_ERROR_INSUFFICIENT_SIZE, which gives the count too */
};

static int (*find_device)(const char *, void **);
static int (*list_processes)(void *, unsigned *, void *);

static bool load(void)
{
    static bool was_tried;
    if (!was_tried) {
        was_tried = true;
        void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
        int (*start)(void) = library ? dlsym(library, "nvmlInit_v2") : NULL;
        if (start && start() == 0) {
            find_device = dlsym(library, "nvmlDeviceGetHandleByUUID");
            list_processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3");
        }
    }
    return find_device && list_processes;
}

uint32_t tenants_count(const char *uuid)
{
    char name[sizeof "GPU-01234567-0123-0123-0123-0123456789ab"];
    snprintf(name, sizeof name, "GPU-%.8s-%.4s-%.4s-%.4s-%.12s", uuid, uuid + 8, uuid + 12, uuid + 16, uuid + 20);
    void *device;
    if (!load() || find_device(name, &device) != 0)
        return 0;
    uint64_t processes[MAX_LISTED][WORDS_PER_PROCESS];
    unsigned count = MAX_LISTED;
    int result = list_processes(device, &count, processes);
    return result == 0 || result == NVML_TOO_MANY ? count : 0;
}
