/* The least that a CUPTI client can cost: kernel activity, thrown away. With BARE_CALLBACK set, it also reads
 * the clock at both ends of each launch; with BARE_COPIES, it also takes copies and sets; with BARE_WHOLE_GRAPHS, a
 * graph's launch is one record. Load it with CUDA_INJECTION64_PATH. */
#include <cupti.h>
#include <stdlib.h>
#include <time.h>

enum {
    BUFFER_SIZE = 1 << 20
};

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = BUFFER_SIZE;
    *max_records = 0;
}

static void CUPTIAPI drop_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(buffer);
}

static void CUPTIAPI read_clock(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused, (void)domain, (void)id, (void)data;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
}

static int watch_launches(void)
{
    CUpti_SubscriberHandle subscriber;
    return cuptiSubscribe(&subscriber, read_clock, NULL) ||
           cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) ||
           cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx);
}

static int take_copies(void)
{
    return cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) || cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET);
}

int InitializeInjection(void);
int InitializeInjection(void)
{
    if ((getenv("BARE_CALLBACK") && watch_launches()) || cuptiActivityRegisterCallbacks(give_buffer, drop_buffer) ||
        (getenv("BARE_WHOLE_GRAPHS") && cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE)) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) || (getenv("BARE_COPIES") && take_copies()))
        abort(); /* or the benchmark would time an untraced run */
    return 1;
}
