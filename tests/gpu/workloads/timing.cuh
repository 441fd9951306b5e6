// Times the steady state of a workload.
#pragma once

#include <chrono>
#include <cstdio>

// Prints the seconds that `run` takes once it is warm. Returns the exit status.
template <class Run> int measure(Run run)
{
    run();
    cudaDeviceSynchronize();
    auto start = std::chrono::steady_clock::now();
    run();
    cudaError_t error = cudaDeviceSynchronize();
    printf("seconds %.6f\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return error != cudaSuccess;
}
