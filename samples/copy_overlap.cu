// Upload, compute and download run in turn on one stream. Cure: a stream for each chunk, so that copies overlap
// compute.
#include "sample.cuh"

__global__ void increment(Job job, int *data, int count)
{
    begin_block(job);
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        data[i]++;
    work(job);
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    constexpr int CHUNKS = 4, COUNT = 8 << 20;
    cudaStream_t streams[CHUNKS];
    for (int i = 0; i < CHUNKS; i++)
        streams[i] = sample.fixed || i == 0 ? sample.stream() : streams[0];
    int *host, *device, blocks = sample.wave(increment, 512);
    CHECK(cudaMallocHost(&host, CHUNKS * COUNT * sizeof(int)));
    CHECK(cudaMalloc(&device, CHUNKS * COUNT * sizeof(int)));
    std::fill_n(host, CHUNKS * COUNT, 41);

    for (int i = 0; i < CHUNKS; i++) {
        int *on_host = host + i * COUNT, *on_device = device + i * COUNT;
        CHECK(cudaMemcpyAsync(on_device, on_host, COUNT * sizeof(int), cudaMemcpyHostToDevice, streams[i]));
        increment<<<blocks, 512, 0, streams[i]>>>(sample.job(600), on_device, COUNT);
        CHECK(cudaMemcpyAsync(on_host, on_device, COUNT * sizeof(int), cudaMemcpyDeviceToHost, streams[i]));
    }
    CHECK(cudaDeviceSynchronize());
    int status = sample.finish();
    return status || std::count(host, host + CHUNKS * COUNT, 42) != CHUNKS * COUNT;
}
