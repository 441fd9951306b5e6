// Kernels that each lean on another part of the GPU. `steps` sets how long a thread works, and `knob` how hard.
#pragma once
#include "../../../samples/sample.cuh"

#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

constexpr int LANES = 3;
constexpr int COPIES = 16;                // of each kernel, so that a trace tells unlike work apart by its name
constexpr size_t BUFFER_BYTES = 1U << 30; // far beyond any cache
constexpr unsigned QUADS = BUFFER_BYTES / sizeof(float4), LINKS = 1U << 26;

struct Memory {
    float4 *in, *other, *out; // the first two hold noise
    unsigned *links;          // each power of two from the start is one cycle of them, under that mask
    unsigned offset;          // differs from launch to launch, so that none finds what the last left in a cache
};

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define FIRST (THREAD + memory.offset)
#define THREADS (gridDim.x * blockDim.x)
#define KERNEL(name) template <int Copy> __global__ void name(Memory memory, int steps, int knob)

// Keeps the compiler from dropping the work. The number is whole, so that a sum of integers can equal it.
__device__ inline void keep(Memory memory, float value)
{
    if (value == 12345)
        memory.out->x = value;
}

__device__ inline unsigned scramble(unsigned value)
{
    value = (value ^ value >> 16) * 0x45d9f3bU;
    value = (value ^ value >> 16) * 0x45d9f3bU;
    return value ^ value >> 16;
}

// Every 16 bits are a modest number in each floating-point format.
__global__ void fill(Memory memory)
{
    for (unsigned i = THREAD; i < 4 * QUADS; i += THREADS) {
        ((unsigned *)memory.in)[i] = ((unsigned *)memory.other)[i] = (scramble(i) & 0x80ff80ffU) | 0x3c003c00U;
        if (i < LINKS)
            memory.links[i] = i * 1664525U + 1013904223U;
    }
}

// Reads 2^knob bytes over and over: from DRAM, or if they are few from L2.
KERNEL(reads)
{
    float sum = 0;
#pragma unroll 4
    for (unsigned step = 0, i = FIRST; step < steps; step++, i += THREADS + 32) {
        float4 value = __ldcg(&memory.in[i & ((1U << (knob - 4)) - 1)]);
        sum += value.x + value.y + value.z + value.w;
    }
    keep(memory, sum);
}

KERNEL(writes)
{
    for (unsigned step = 0, i = FIRST; step < steps; step++, i += THREADS)
        memory.out[i & ((1U << (knob - 4)) - 1)] = make_float4(step, 1, 2, 3);
}

// Copies, with `knob` rounds of arithmetic on the way.
KERNEL(maps)
{
    for (unsigned step = 0, i = FIRST; step < steps; step++, i += THREADS) {
        float4 v = memory.in[i % QUADS];
        for (int round = 0; round < knob; round++)
            v = make_float4(v.x * v.x + 0.1f, v.y * v.y + 0.1f, v.z * v.z + 0.1f, v.w * v.w + 0.1f);
        memory.out[i % QUADS] = v;
    }
}

template <int Chains, typename Value, typename Step> __device__ float chains(int steps, Step next)
{
    Value values[Chains], sum = 0;
    for (int i = 0; i < Chains; i++)
        values[i] = threadIdx.x + i;
    for (int step = 0; step < steps; step++)
#pragma unroll
        for (int i = 0; i < 32; i++)
            values[i % Chains] = next(values[i % Chains]);
    for (Value value : values)
        sum += value;
    return sum;
}

// With a knob, four independent chains; without, each operation waits for the last.
#define ARITHMETIC(name, Value, formula)                                                    \
    KERNEL(name)                                                                            \
    {                                                                                       \
        auto next = [](Value x) { return formula; };                                        \
        keep(memory, knob ? chains<4, Value>(steps, next) : chains<1, Value>(steps, next)); \
    }
ARITHMETIC(floats, float, x * 0.999f + 0.5f)
ARITHMETIC(doubles, double, x * 0.999 + 0.5)
ARITHMETIC(sines, float, __sinf(x))
ARITHMETIC(hashes, unsigned, (x ^ x >> 7) + 12345U)

// Reads shared memory, with `knob` threads on each bank.
KERNEL(banks)
{
    __shared__ volatile float tile[1024];
    for (int i = threadIdx.x; i < 1024; i += blockDim.x)
        tile[i] = i;
    __syncthreads();
    float sum = 0;
    for (int step = 0; step < steps; step++)
#pragma unroll
        for (int i = 0; i < 8; i++)
            sum += tile[threadIdx.x * knob % 512 + 32 * i];
    keep(memory, sum);
}

// One thread of each warp follows links through 2^knob bytes.
KERNEL(chases)
{
    unsigned at = scramble(FIRST);
    for (int step = 0; step < steps && threadIdx.x % 32 == 0; step++)
        at = __ldcg(&memory.links[at & ((1U << (knob - 2)) - 1)]);
    keep(memory, __uint_as_float(at));
}

KERNEL(gathers)
{
    float sum = 0;
    for (int step = 0; step < steps; step++)
        sum += memory.in[scramble(FIRST + step * THREADS) & ((1U << (knob - 4)) - 1)].x;
    keep(memory, sum);
}

// Waits on the clock; with a knob, asleep for that many nanoseconds at a time.
KERNEL(spins)
{
    for (long long until = clock64() + 100LL * steps; clock64() < until;)
        if (knob)
            __nanosleep(knob);
}

// Five points of rows that are 2^knob numbers long.
KERNEL(stencils)
{
    const float *in = (const float *)memory.in;
    for (unsigned step = 0, i = FIRST, row = 1U << knob; step < steps; step++, i += THREADS) {
        unsigned at = row + i % (2 * QUADS);
        ((float *)memory.out)[at] = in[at] - 0.25f * (in[at - 1] + in[at + 1] + in[at - row] + in[at + row]);
    }
}

// Counts into 2^knob bins.
KERNEL(counts)
{
    for (unsigned step = 0, i = FIRST; step < steps; step++, i += THREADS)
        atomicAdd((unsigned *)memory.out + (scramble(i) & ((1U << knob) - 1)), 1);
}

// Sums each block's part of a stream, `knob` times, with shuffles and barriers.
KERNEL(reduces)
{
    __shared__ float sums[32];
    float sum = 0;
    for (unsigned step = 0, i = FIRST; step < steps; step++, i += THREADS) {
        sum += ((const float *)memory.in)[i % (4 * QUADS)];
        for (int round = 0; round < knob; round++) {
            for (int distance = 16; distance; distance /= 2)
                sum += __shfl_xor_sync(~0U, sum, distance);
            sums[threadIdx.x / 32] = sum;
            __syncthreads();
            sum = sums[threadIdx.x % (blockDim.x / 32)] * 0.01f;
            __syncthreads();
        }
    }
    keep(memory, sum);
}

using OwnKernel = void (*)(Memory, int, int);

template <int... Copy> static auto list_own_kinds(std::integer_sequence<int, Copy...>)
{
#define KIND(name)        \
    {                     \
        #name,            \
        {                 \
            name<Copy>... \
        }                 \
    }
    return std::map<std::string, std::vector<OwnKernel>>{
        KIND(reads), KIND(writes), KIND(maps),    KIND(floats), KIND(doubles),  KIND(sines),  KIND(hashes),
        KIND(banks), KIND(chases), KIND(gathers), KIND(spins),  KIND(stencils), KIND(counts), KIND(reduces)};
}
static const auto own_kinds = list_own_kinds(std::make_integer_sequence<int, COPIES>());
