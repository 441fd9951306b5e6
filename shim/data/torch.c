/* Takes the place of the function through which PyTorch's allocator reports each tensor to its profiler. */
#include "core/base.h"
#include "core/phase.h"
#include "data/objects.h"

#include <dlfcn.h>

#define REPORT_MEMORY "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

enum {
    DEVICE_TYPE_CUDA = 1 /* the low byte of a c10::Device */
};

typedef void ReportMemory(void *address, int64_t size, size_t allocated, size_t reserved, uint16_t device);

/* Python loads libraries locally, where RTLD_NEXT does not look. */
static ReportMemory *original(void)
{
    static ReportMemory *_Atomic found;
    if (!found) {
        void *library = dlopen("libc10.so", RTLD_LAZY | RTLD_NOLOAD);
        found = dlsym(library ? library : RTLD_NEXT, REPORT_MEMORY);
    }
    return found;
}

SHIM_EXPORT ReportMemory torch_report_memory __asm__(REPORT_MEMORY);
void torch_report_memory(void *address, int64_t size, size_t allocated, size_t reserved, uint16_t device)
{
    if ((uint8_t)device == DEVICE_TYPE_CUDA && phase_now() == PHASE_RECORDING) {
        if (size > 0)
            objects_add((uintptr_t)address, (uint64_t)size, CCT_OBJECT_TENSOR);
        else
            objects_remove((uintptr_t)address, true);
    }
    ReportMemory *report = original();
    if (report)
        report(address, size, allocated, reserved, device);
}
