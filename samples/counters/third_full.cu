// Two kernels that each hold a third of the warps. `scale` is bound by memory bandwidth, and `walk` by latency.
// Each runs twice in a row. --fixed gives the second a stream of its own, which wins only for `walk`.
#include "../sample.cuh"

constexpr size_t COUNT = 32 << 20; // elements for each launch: far more than a cache holds

__global__ void scale(Job job, float4 *data)
{
    constexpr int PASSES = 10, AT_ONCE = 4;
    begin_block(job);
    size_t threads = gridDim.x * blockDim.x;
    for (int pass = 0; pass < PASSES; pass++) {
        for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i + (AT_ONCE - 1) * threads < COUNT;
             i += AT_ONCE * threads) {
            float4 v[AT_ONCE];
            for (int k = 0; k < AT_ONCE; k++)
                v[k] = data[i + k * threads];
            for (int k = 0; k < AT_ONCE; k++)
                data[i + k * threads] = {v[k].x * 2, v[k].y * 2, v[k].z * 2, v[k].w * 2};
        }
    }
    end_block(job);
}

// Each warp follows a list: it cannot ask for an element before it has the last.
__global__ void walk(Job job, float4 *data)
{
    constexpr int STEPS = 8000;
    begin_block(job);
    unsigned at = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize;
    for (int step = 0; step < STEPS; step++)
        at = (at * 1664525 + 1013904223 + unsigned(data[at].x)) % COUNT;
    data[at].y = 0;
    end_block(job);
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.fixed ? sample.stream() : a;
    int threads = sample.gpu(cudaDevAttrMaxThreadsPerMultiProcessor) / 3 / 32 * 32;
    float4 *data;
    CHECK(cudaMalloc(&data, 2 * COUNT * sizeof *data));
    CHECK(cudaMemset(data, 0, 2 * COUNT * sizeof *data));
    CHECK(cudaDeviceSynchronize());

    for (auto kernel : {scale, walk}) {
        kernel<<<sample.sms(), threads, 0, a>>>(sample.job(), data);
        kernel<<<sample.sms(), threads, 0, b>>>(sample.job(), data + COUNT);
        CHECK(cudaDeviceSynchronize());
    }
    return sample.finish();
}
