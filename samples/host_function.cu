// A host function holds up its stream. Cure: queue it after the kernel that does not need it.
#include "sample.cuh"

static void write_log(void *)
{
    host_work(4000);
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    cudaStream_t a = sample.stream(), b = sample.stream();

    first<<<1, 32, 0, a>>>(sample.job(3000));
    if (!sample.fixed)
        CHECK(cudaLaunchHostFunc(b, write_log, nullptr));
    second<<<1, 32, 0, b>>>(sample.job(3000));
    if (sample.fixed)
        CHECK(cudaLaunchHostFunc(b, write_log, nullptr));
    return sample.finish();
}
