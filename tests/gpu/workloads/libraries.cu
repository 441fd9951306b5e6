// cuBLAS products and cuFFT transforms, on four streams.
#include "timing.cuh"

#include <cublas_v2.h>
#include <cufft.h>

constexpr int STREAMS = 4, SIZE = 2048, POINTS = 1 << 20;

struct Lane {
    cublasHandle_t blas;
    cufftHandle fft;
    float *matrices;
    cufftComplex *signal;
};

static bool prepare(Lane &lane)
{
    cudaStream_t stream;
    return !cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) && !cublasCreate(&lane.blas) &&
           !cublasSetStream(lane.blas, stream) && !cufftPlan1d(&lane.fft, POINTS, CUFFT_C2C, 4) &&
           !cufftSetStream(lane.fft, stream) && !cudaMalloc(&lane.matrices, 2 * SIZE * SIZE * sizeof(float)) &&
           !cudaMalloc(&lane.signal, 4 * POINTS * sizeof(cufftComplex));
}

int main()
{
    Lane lanes[STREAMS];
    for (Lane &lane : lanes)
        if (!prepare(lane))
            return 1;
    const float one = 1, zero = 0;
    bool failed = false;
    int status = measure([&] {
        for (int i = 0; i < 200; i++) {
            Lane &lane = lanes[i % STREAMS];
            failed |= cublasSgemm(lane.blas, CUBLAS_OP_N, CUBLAS_OP_N, SIZE, SIZE, SIZE, &one, lane.matrices, SIZE,
                                  lane.matrices, SIZE, &zero, lane.matrices + SIZE * SIZE, SIZE) ||
                      cufftExecC2C(lane.fft, lane.signal, lane.signal, CUFFT_FORWARD);
        }
    });
    return status || failed;
}
