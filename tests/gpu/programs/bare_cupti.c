/* The least that a CUPTI client can cost: kernel activity, thrown away. Load it with CUDA_INJECTION64_PATH. */
#include <cupti.h>
#include <stdlib.h>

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

int InitializeInjection(void);
int InitializeInjection(void)
{
    if (cuptiActivityRegisterCallbacks(give_buffer, drop_buffer) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        abort(); /* or the benchmark would time an untraced run */
    return 1;
}
