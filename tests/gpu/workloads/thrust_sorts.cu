// Independent sorts on four streams. Thrust allocates and frees scratch memory inside each.
// --fixed follows the report: stream-ordered allocation, and no wait inside the algorithm.
#include "timing.cuh"

#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

struct StreamAllocator {
    using value_type = char;
    cudaStream_t stream;

    char *allocate(size_t bytes)
    {
        char *memory = nullptr;
        cudaMallocAsync(&memory, bytes, stream);
        return memory;
    }
    void deallocate(char *memory, size_t)
    {
        cudaFreeAsync(memory, stream);
    }
};

int main(int argc, char **)
{
    constexpr int STREAMS = 4, KEYS = 1 << 18;
    bool fixed = argc > 1;
    thrust::device_vector<int> keys(STREAMS * KEYS);
    thrust::sequence(keys.begin(), keys.end(), 0, -7);
    StreamAllocator allocators[STREAMS];
    for (StreamAllocator &allocator : allocators)
        cudaStreamCreateWithFlags(&allocator.stream, cudaStreamNonBlocking);

    return measure([&] {
        for (int i = 0; i < 200; i++) {
            StreamAllocator &allocator = allocators[i % STREAMS];
            auto part = keys.begin() + i % STREAMS * KEYS;
            if (fixed)
                thrust::sort(thrust::cuda::par_nosync(allocator).on(allocator.stream), part, part + KEYS);
            else
                thrust::sort(thrust::cuda::par.on(allocator.stream), part, part + KEYS);
        }
    });
}
