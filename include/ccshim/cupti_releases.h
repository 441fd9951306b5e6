/* CUPTI's releases, as the shim meets them and a trace names them. */
#ifndef CCSHIM_CUPTI_RELEASES_H
#define CCSHIM_CUPTI_RELEASES_H

/* CUPTI's API versions. */
enum {
    CUPTI_11_8 = 18, /* 12.1 says the same */
    CUPTI_12_2 = 20,
    CUPTI_12_3 = 21,
    CUPTI_12_4 = 22,
    CUPTI_12_5 = 23,
    CUPTI_12_8 = 26,
    CUPTI_12_9 = 27,
    CUPTI_LAST_12 = 28,
    CUPTI_13_0 = 130000,
    CUPTI_13_2 = 130200,
    CUPTI_13_3 = 130300,
    CUPTI_13_4_UPDATE_1 = 130401,
    CUPTI_LAST_KNOWN = 130599
};

/* The pip package whose CUPTI suits a CUDA version such as 12040, or 0 if that is not known. */
static inline const char *cupti_package_for(int cuda_version)
{
    enum {
        CUDA_12 = 12000,
        CUDA_13 = 13000
    };
    if (!cuda_version)
        return "nvidia-cuda-cupti for CUDA 13, or nvidia-cuda-cupti-cu12 for CUDA 12";
    return cuda_version >= CUDA_13   ? "nvidia-cuda-cupti"
           : cuda_version >= CUDA_12 ? "nvidia-cuda-cupti-cu12"
                                     : "nvidia-cuda-cupti-cu11";
}

#endif
