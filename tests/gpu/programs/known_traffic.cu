// Kernels and copies that move known numbers of bytes, with the GPU idle between them. Prints "bytes READ WRITTEN" for
// each kernel. With an argument, it repeats a step that keeps the GPU busy for that many seconds instead.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

constexpr size_t BYTES = size_t(1) << 30; // far more than the L2 holds
constexpr size_t COUNT = BYTES / sizeof(float4);
constexpr int PASSES = 32, BLOCK = 256, IDLE_US = 30000;

#define FOR_EACH_ITEM(passes)                 \
    for (int pass = 0; pass < passes; pass++) \
        for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < COUNT; i += gridDim.x * blockDim.x)

__global__ void read_all(const float4 *from, float4 *never, int passes)
{
    float sum = 0;
    FOR_EACH_ITEM(passes)
    {
        float4 item = __ldcv(from + i);
        sum += item.x + item.y + item.z + item.w;
    }
    if (sum < 0)
        never->x = sum;
}

__global__ void write_all(float4 *to, int passes)
{
    FOR_EACH_ITEM(passes) __stwt(to + i, make_float4(i, pass, threadIdx.x, i ^ pass));
}

__global__ void copy_all(const float4 *from, float4 *to, int passes)
{
    FOR_EACH_ITEM(passes) __stwt(to + i, __ldcv(from + i));
}

__global__ void multiply(float *never, int rounds)
{
    float a = threadIdx.x, b = blockIdx.x;
    for (int round = 0; round < rounds; round++) {
        a = a * 0.5f + b;
        b = b * 0.5f + 1;
    }
    if (a < 0)
        *never = a;
}

static void rest()
{
    cudaDeviceSynchronize();
    usleep(IDLE_US);
}

static void repeat_step(float4 *a, float4 *b, int grid, double seconds)
{
    using Clock = std::chrono::steady_clock;
    auto start = Clock::now();
    double elapsed = 0;
    int steps = 0;
    for (; elapsed < seconds; steps++) {
        for (int i = 0; i < 8; i++) {
            copy_all<<<grid, BLOCK>>>(a, b, 1);
            multiply<<<grid, BLOCK>>>(&b->x, 20000);
        }
        cudaDeviceSynchronize();
        elapsed = std::chrono::duration<double>(Clock::now() - start).count();
    }
    printf("seconds %.9f\n", elapsed / steps);
}

int main(int argc, char **argv)
{
    float4 *a, *b, *host;
    int sms;
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
    cudaMalloc(&a, BYTES);
    cudaMalloc(&b, BYTES);
    int grid = 8 * sms;
    write_all<<<grid, BLOCK>>>(a, PASSES);
    rest();
    if (argc > 1) {
        repeat_step(a, b, grid, atof(argv[1]));
        return cudaGetLastError() != cudaSuccess;
    }
    read_all<<<grid, BLOCK>>>(a, b, PASSES);
    rest();
    copy_all<<<grid, BLOCK>>>(a, b, PASSES);
    rest();
    read_all<<<sms, BLOCK>>>(a, b, PASSES);
    rest();
    size_t moved = PASSES * BYTES;
    printf("bytes 0 %zu\nbytes %zu 0\nbytes %zu %zu\nbytes %zu 0\n", moved, moved, moved, moved, moved);

    cudaMallocHost(&host, BYTES / 2);
    cudaMemcpy(host, a, BYTES / 2, cudaMemcpyDeviceToHost);
    rest();
    cudaMemcpy(b, host, BYTES / 2, cudaMemcpyHostToDevice);
    rest();
    multiply<<<grid, BLOCK>>>(&b->x, 2000000); // beside which only the sampler uses the bus
    return cudaDeviceSynchronize() != cudaSuccess;
}
