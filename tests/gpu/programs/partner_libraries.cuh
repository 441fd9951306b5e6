// A piece of work of each kind: one of our kernels, or a call of cuBLAS or cuDNN. `amount` sets its length.
#pragma once
#include "partner_kernels.cuh"

#include <cublas_v2.h>
#include <cudnn.h>

#define REQUIRE(call)                                              \
    do {                                                           \
        if (int status = (call)) {                                 \
            fprintf(stderr, "%s gave status %d\n", #call, status); \
            exit(1);                                               \
        }                                                          \
    } while (0)

struct Lane {
    Memory memory;
    void *workspace;
    cudaStream_t stream;
    cublasHandle_t blas;
    cudnnHandle_t dnn;
};
using Work = std::function<void(const Lane &)>;

static const float one = 1, zero = 0;
static const double long_one = 1, long_zero = 0;

static Lane lane_new()
{
    Lane lane;
    for (float4 **buffer : {&lane.memory.in, &lane.memory.other, &lane.memory.out})
        CHECK(cudaMalloc(buffer, BUFFER_BYTES));
    CHECK(cudaMalloc(&lane.memory.links, LINKS * sizeof(unsigned)));
    CHECK(cudaMalloc(&lane.workspace, BUFFER_BYTES));
    CHECK(cudaStreamCreateWithFlags(&lane.stream, cudaStreamNonBlocking));
    REQUIRE(cublasCreate(&lane.blas));
    REQUIRE(cublasSetStream(lane.blas, lane.stream));
    REQUIRE(cudnnCreate(&lane.dnn));
    REQUIRE(cudnnSetStream(lane.dnn, lane.stream));
    fill<<<1024, 256, 0, lane.stream>>>(lane.memory);
    return lane;
}

// Without a number of blocks, the amount sets that, and each does little, as a framework's elementwise kernels do.
static Work own_work(const std::string &kind, int copy, int blocks, int threads, int knob, long amount)
{
    OwnKernel kernel = own_kinds.at(kind).at(copy);
    return [=](const Lane &lane) {
        static unsigned launches;
        Memory memory = lane.memory;
        memory.offset = ++launches * 0x9e377800U;
        kernel<<<blocks ? blocks : 64 * amount, threads, 0, lane.stream>>>(memory, blocks ? amount : 8, knob);
    };
}

// The amount sets the inner dimension.
static Work product(cudaDataType type, size_t size, cublasComputeType_t compute, int m, int n, long amount)
{
    int k = std::min<long>(64 * amount, BUFFER_BYTES / size / std::max(m, n) / 64 * 64);
    bool is_long = type == CUDA_R_64F;
    return [=](const Lane &lane) {
        REQUIRE(cublasGemmEx(lane.blas, CUBLAS_OP_T, CUBLAS_OP_N, m, n, k, is_long ? (const void *)&long_one : &one,
                             lane.memory.in, type, k, lane.memory.other, type, k,
                             is_long ? (const void *)&long_zero : &zero, lane.memory.out, type, m, compute,
                             CUBLAS_GEMM_DEFAULT));
    };
}

// The amount sets the batch. Half precision has its channels last.
static cudnnTensorDescriptor_t images(bool is_half, int channels, int side, long amount)
{
    cudnnTensorDescriptor_t tensor;
    int batch = std::min<long>(amount, BUFFER_BYTES / (is_half ? 2 : 4) / channels / side / side);
    REQUIRE(cudnnCreateTensorDescriptor(&tensor));
    REQUIRE(cudnnSetTensor4dDescriptor(tensor, is_half ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW,
                                       is_half ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT, batch, channels, side, side));
    return tensor;
}

static Work convolution(bool is_half, int channels, int side, int window, long amount)
{
    cudnnTensorDescriptor_t tensor = images(is_half, channels, side, amount);
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t how;
    REQUIRE(cudnnCreateFilterDescriptor(&filter));
    REQUIRE(cudnnSetFilter4dDescriptor(filter, is_half ? CUDNN_DATA_HALF : CUDNN_DATA_FLOAT,
                                       is_half ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW, channels, channels, window,
                                       window));
    REQUIRE(cudnnCreateConvolutionDescriptor(&how));
    REQUIRE(cudnnSetConvolution2dDescriptor(how, window / 2, window / 2, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                            CUDNN_DATA_FLOAT));
    REQUIRE(cudnnSetConvolutionMathType(how, is_half ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH));
    return [=](const Lane &lane) {
        REQUIRE(cudnnConvolutionForward(lane.dnn, &one, tensor, lane.memory.in, filter, lane.memory.other, how,
                                        CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, lane.workspace, BUFFER_BYTES,
                                        &zero, tensor, lane.memory.out));
    };
}

static Work softmax(int channels, int side, long amount)
{
    cudnnTensorDescriptor_t tensor = images(false, channels, side, amount);
    return [=](const Lane &lane) {
        REQUIRE(cudnnSoftmaxForward(lane.dnn, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_INSTANCE, &one, tensor,
                                    lane.memory.in, &zero, tensor, lane.memory.out));
    };
}

static Work pooling(int channels, int side, int window, long amount)
{
    cudnnTensorDescriptor_t tensor = images(false, channels, side, amount);
    cudnnPoolingDescriptor_t how;
    REQUIRE(cudnnCreatePoolingDescriptor(&how));
    REQUIRE(cudnnSetPooling2dDescriptor(how, CUDNN_POOLING_MAX, CUDNN_NOT_PROPAGATE_NAN, window, window, window / 2,
                                        window / 2, 1, 1));
    return [=](const Lane &lane) {
        REQUIRE(cudnnPoolingForward(lane.dnn, how, &one, tensor, lane.memory.in, &zero, tensor, lane.memory.out));
    };
}

static Work library_work(const std::string &kind, int a, int b, int c, long amount)
{
    const std::map<std::string, std::function<Work()>> makers = {
        {"cublas_bf16", [=] { return product(CUDA_R_16BF, 2, CUBLAS_COMPUTE_32F, a, b, amount); }},
        {"cublas_fp16", [=] { return product(CUDA_R_16F, 2, CUBLAS_COMPUTE_32F, a, b, amount); }},
        {"cublas_tf32", [=] { return product(CUDA_R_32F, 4, CUBLAS_COMPUTE_32F_FAST_TF32, a, b, amount); }},
        {"cublas_fp32", [=] { return product(CUDA_R_32F, 4, CUBLAS_COMPUTE_32F, a, b, amount); }},
        {"cublas_fp64", [=] { return product(CUDA_R_64F, 8, CUBLAS_COMPUTE_64F, a, b, amount); }},
        {"cudnn_fp16", [=] { return convolution(true, a, b, c, amount); }},
        {"cudnn_fp32", [=] { return convolution(false, a, b, c, amount); }},
        {"cudnn_softmax", [=] { return softmax(a, b, amount); }},
        {"cudnn_pooling", [=] { return pooling(a, b, c, amount); }}};
    return makers.at(kind)();
}
