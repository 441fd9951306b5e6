// Two processes seem to overlap, and in truth take turns on the GPU. Cure: one process with two streams, or MPS.
#include "sample.cuh"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// Counts steps, because a clock would run on through the other process's turns.
__global__ void count(Job job)
{
    begin_block(job);
    for (int i = 0; i < 400; i++)
        for (Nanoseconds until = gpu_clock() + 10000; gpu_clock() < until;)
            continue;
    end_block(job);
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    int sockets[2], status = 0;
    char ready = 1;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0)
        return 1;
    bool child = !sample.fixed && fork() == 0;
    cudaStream_t a = sample.stream(), b = sample.stream();
    if (!sample.fixed && (write(sockets[child], &ready, 1) != 1 || read(sockets[child], &ready, 1) != 1))
        return 1;

    for (int i = 0; i < 5; i++) {
        count<<<1, 32, 0, a>>>(sample.job());
        if (sample.fixed)
            count<<<1, 32, 0, b>>>(sample.job());
    }
    wait(&status);
    return sample.finish(status == 0);
}
