// Two host threads launch on the default stream, which is one stream. Cure: per-thread default streams.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t stream = sample.fixed ? cudaStreamPerThread : cudaStreamLegacy;
    std::atomic<int> turn{0};
    auto run = [&](void (*kernel)(Job), int my_turn) {
        CHECK(cudaStreamSynchronize(stream));
        for (turn++; turn < my_turn;)
            continue;
        kernel<<<1, 32, 0, stream>>>(sample.job(3000));
        turn++;
        CHECK(cudaStreamSynchronize(stream));
    };

    std::thread other(run, second, 3);
    run(first, 2);
    other.join();
    return sample.finish();
}
