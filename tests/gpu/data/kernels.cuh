// Kernels that reach memory in every way that is hard to see.
#pragma once

#include <cuda.h>
#include <cuda_pipeline.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                                     \
    do {                                                                                \
        if (int error = (int)(call)) {                                                  \
            fprintf(stderr, "%s:%d: error %d: %s\n", __FILE__, __LINE__, error, #call); \
            exit(1);                                                                    \
        }                                                                               \
    } while (0)

constexpr int SIDE = 64, WORDS = SIDE * SIDE, BYTES = WORDS * sizeof(int); // of a buffer, which is one tile for TMA
constexpr int THREADS = 256;

#define EACH(i, count) for (int i = threadIdx.x; i < (count); i += blockDim.x)

__device__ int variable[WORDS];
__constant__ int *constant_pointer;
__constant__ int constant_value;

struct __attribute__((packed)) Packed {
    int padding;
    int *pointer;
};

__global__ void fill(int *to, int count, int value)
{
    EACH(i, count) to[i] = value + i;
}
__global__ void copy(int *to, const int *from, int count)
{
    EACH(i, count) to[i] = from[i] + 1;
}
__global__ void fill_columns(int *to, int first, int count)
{
    EACH(i, SIDE * count) to[i / count * SIDE + first + i % count] = i;
}
__global__ void fill_one_byte(char *to)
{
    *to = 1;
}
__global__ void fill_unless(int *to, int *unused, bool uses)
{
    EACH(i, WORDS)(uses ? unused : to)[i] = i;
}
__global__ void fill_through_table(int *const *table, int entry)
{
    EACH(i, WORDS) table[entry][i] = i;
}
__global__ void fill_variable()
{
    EACH(i, WORDS) variable[i] = i;
}
__global__ void read_variable(int *to)
{
    EACH(i, WORDS) to[i] = variable[i];
}
__global__ void fill_through_constant()
{
    EACH(i, WORDS) constant_pointer[i] = i;
}
__global__ void read_constant(int *to)
{
    EACH(i, WORDS) to[i] = constant_value;
}
__global__ void fill_from_end(int *end)
{
    EACH(i, WORDS) end[-1 - i] = i;
}
__global__ void fill_packed(Packed packed)
{
    EACH(i, WORDS) packed.pointer[i] = i;
}
__global__ void fill_const(const int *to)
{
    EACH(i, WORDS) const_cast<int *>(to)[i] = i;
}
__global__ void add_atomically(int *to)
{
    EACH(i, WORDS) atomicAdd(to + i, 1);
}
__global__ void exchange(int *to)
{
    EACH(i, WORDS) atomicExch(to + i, 1);
}
__global__ void read_texture(int *to, cudaTextureObject_t texture)
{
    EACH(i, WORDS) to[i] = tex1Dfetch<int>(texture, i);
}
__global__ void read_array(int *to, cudaTextureObject_t texture)
{
    EACH(i, WORDS) to[i] = tex2D<int>(texture, i % SIDE, i / SIDE);
}
__global__ void fill_surface(cudaSurfaceObject_t surface)
{
    EACH(i, WORDS) surf2Dwrite(i, surface, i % SIDE * 4, i / SIDE);
}
__global__ void read_surface(int *to, cudaSurfaceObject_t surface)
{
    EACH(i, WORDS) to[i] = surf2Dread<int>(surface, i % SIDE * 4, i / SIDE);
}

__global__ void fill_in_last_thread(int *to)
{
    if (blockIdx.x + 1 < gridDim.x || threadIdx.x + 1 < blockDim.x)
        return;
    to[WORDS - 1] = 1;
}

__device__ __noinline__ void store_anywhere(int *to, int value)
{
    *to = value;
}

__global__ void fill_generically(int *to, bool is_global)
{
    __shared__ int tile[WORDS];
    EACH(i, WORDS) store_anywhere((is_global ? to : tile) + i, i);
}

__global__ void copy_asynchronously(int *to, const int *from)
{
    __shared__ alignas(16) int tile[WORDS];
    EACH(i, WORDS / 4) __pipeline_memcpy_async(tile + 4 * i, from + 4 * i, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    EACH(i, WORDS) to[i] = tile[i];
}

// One end of a move through shared memory: plain accesses, a bulk copy, or a tensor map.
enum Way {
    NONE,
    PLAIN,
    BULK,
    REDUCE,
    MAP
};

__device__ void move_tile(Way in, const void *from, Way out, const void *to, bool changes)
{
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) int tile[WORDS];
    __shared__ uint64_t arrival;
    unsigned place = __cvta_generic_to_shared(tile), barrier = __cvta_generic_to_shared(&arrival);
    if (in != NONE && threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier));
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(BYTES));
        if (in == MAP)
            asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0, "
                         "0}], [%2];" ::"r"(place),
                         "l"(from), "r"(barrier)
                         : "memory");
        else
            asm volatile(
                "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %3, [%2];" ::"r"(place),
                "l"(from), "r"(barrier), "r"(BYTES)
                : "memory");
        asm volatile(
            "{ .reg .pred done; again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra again; }" ::"r"(
                barrier)
            : "memory");
    }
    __syncthreads();
    EACH(i, out == PLAIN ? WORDS : 0)((int *)to)[i] = tile[i];
    if (changes) {
        EACH(i, WORDS) tile[i] = in == NONE ? i : tile[i] + 1;
        asm volatile("fence.proxy.async;" ::: "memory");
    }
    __syncthreads();
    if (threadIdx.x || out == PLAIN)
        return;
    if (out == MAP)
        asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];" ::"l"(to), "r"(place)
                     : "memory");
    else if (out == BULK)
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(place), "r"(BYTES)
                     : "memory");
    else
        asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.s32 [%0], [%1], %2;" ::"l"(to), "r"(place),
                     "r"(BYTES)
                     : "memory");
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
#endif
}

#define MAP_PARAMETER const __grid_constant__ CUtensorMap

__global__ void relay(Way in, const void *from, Way out, const void *to)
{
    move_tile(in, from, out, to, true);
}
__global__ void load_by_map(int *to, MAP_PARAMETER from)
{
    move_tile(MAP, &from, PLAIN, to, false);
}
__global__ void store_by_map(MAP_PARAMETER to)
{
    move_tile(NONE, nullptr, MAP, &to, true);
}
__global__ void update_by_map(MAP_PARAMETER both)
{
    move_tile(MAP, &both, MAP, &both, true);
}
__global__ void copy_by_maps(MAP_PARAMETER to, MAP_PARAMETER from)
{
    move_tile(MAP, &from, MAP, &to, false);
}

// Points a copy of the map at another buffer, as grouped GEMMs do, and stores through that.
__global__ void store_by_changed_map(MAP_PARAMETER model, CUtensorMap *scratch, int *to)
{
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    if (threadIdx.x == 0) {
        *scratch = model;
        asm volatile("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;" ::"l"(scratch), "l"(to)
                     : "memory");
        asm volatile(
            "fence.proxy.tensormap::generic.release.gpu; fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(
                scratch)
            : "memory");
    }
    move_tile(NONE, nullptr, MAP, scratch, true);
#else
    EACH(i, WORDS) to[i] = i;
#endif
}
