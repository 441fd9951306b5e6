// One host thread launches and waits for two tasks in turn. Cure: the same code from two threads.
#include "sample.cuh"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();
    auto run = [&](void (*kernel)(Job), cudaStream_t stream) {
        kernel<<<1, 32, 0, stream>>>(sample.job(10000));
        CHECK(cudaStreamSynchronize(stream));
    };

    if (sample.fixed) {
        std::thread other(run, second, b);
        run(first, a);
        other.join();
    } else {
        run(first, a);
        run(second, b);
    }
    return sample.finish();
}
