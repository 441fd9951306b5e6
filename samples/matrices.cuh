// Two independent matrix products, on one stream or, with --fixed, on two.
#pragma once

#include "sample.cuh"

constexpr int TILE = 16;

// c (size x size) = a (size x depth) * b (depth x size)
__global__ void multiply(Job job, const unsigned *a, const unsigned *b, unsigned *c, int size, int depth)
{
    begin_block(job);
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    unsigned sum = 0;
    for (int k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[k * size + column];
    c[row * size + column] = sum;
    end_block(job);
}

inline bool multiply_twice(Sample &sample, int size, int depth)
{
    cudaStream_t a = sample.stream(), b = sample.fixed ? sample.stream() : a;
    constexpr unsigned ELEMENT = 0x01010101;
    size_t bytes = size * depth * sizeof(unsigned);
    unsigned *input, *products, corners[2];
    CHECK(cudaMalloc(&input, bytes));
    CHECK(cudaMalloc(&products, 2 * size * size * sizeof(unsigned)));
    CHECK(cudaMemset(input, 1, bytes));
    CHECK(cudaDeviceSynchronize());

    dim3 grid(size / TILE, size / TILE), block(TILE, TILE);
    multiply<<<grid, block, 0, a>>>(sample.job(), input, input, products, size, depth);
    multiply<<<grid, block, 0, b>>>(sample.job(), input, input, products + size * size, size, depth);
    CHECK(cudaDeviceSynchronize());

    // The last element of one product, and the first of the other.
    CHECK(cudaMemcpy(corners, products + size * size - 1, sizeof corners, cudaMemcpyDeviceToHost));
    return corners[0] == depth * ELEMENT * ELEMENT && corners[1] == corners[0];
}
