/* Takes the place of the function through which PyTorch's allocator reports each tensor to its profiler. */
#include "capture/unwind.h"
#include "core/base.h"
#include "core/phase.h"
#include "data/objects.h"

#include <dlfcn.h>
#include <link.h>

#define REPORT_MEMORY "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

enum {
    LEAST_WORKSPACE = 1 << 20, /* bytes: cuBLASLt's. Smaller tensors are not worth a look at the stack */
    DEVICE_TYPE_CUDA = 1       /* the low byte of a c10::Device */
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

/* at::cuda::getCurrentCUDABlasHandle, in two versions, and getCUDABlasLtWorkspace. They allocate nothing else. */
static const char *const workspace_makers[] = {"_ZN2at4cuda24getCurrentCUDABlasHandleEv",
                                               "_ZN2at4cuda24getCurrentCUDABlasHandleEb",
                                               "_ZN2at4cuda22getCUDABlasLtWorkspaceEv"};
static _Atomic uintptr_t maker_starts[COUNT_OF(workspace_makers)], maker_sizes[COUNT_OF(workspace_makers)];

static void find_workspace_makers(void)
{
    static _Atomic bool has_looked;
    void *library = has_looked ? NULL : dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
    for (size_t i = 0; library && i < COUNT_OF(workspace_makers); i++) {
        void *function = dlsym(library, workspace_makers[i]);
        const ElfW(Sym) *symbol = NULL;
        if (function && dladdr1(function, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT) && symbol) {
            maker_starts[i] = (uintptr_t)function;
            maker_sizes[i] = symbol->st_size;
        }
    }
    has_looked = true;
}

static bool is_for_a_workspace(void)
{
    uint64_t stack[UNWIND_MAX_FRAMES];
    find_workspace_makers();
    for (uint32_t depth = unwind_own_stack(0, true, stack); depth-- > 0;)
        for (size_t i = 0; i < COUNT_OF(workspace_makers); i++)
            if (stack[depth] - maker_starts[i] < maker_sizes[i])
                return true;
    return false;
}

SHIM_EXPORT ReportMemory torch_report_memory __asm__(REPORT_MEMORY);
void torch_report_memory(void *address, int64_t size, size_t allocated, size_t reserved, uint16_t device)
{
    if ((uint8_t)device == DEVICE_TYPE_CUDA && phase_now() == PHASE_RECORDING) {
        if (size > 0)
            objects_add((uintptr_t)address, (uint64_t)size,
                        size >= LEAST_WORKSPACE && is_for_a_workspace() ? CCT_OBJECT_WORKSPACE : CCT_OBJECT_TENSOR);
        else
            objects_remove((uintptr_t)address, true);
    }
    ReportMemory *report = original();
    if (report)
        report(address, size, allocated, reserved, device);
}
