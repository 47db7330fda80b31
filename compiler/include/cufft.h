// cuFFT: Fourier transforms in one to three dimensions. library/cufft defines it.
#pragma once
#define _CUFFT_H_
#include <cuComplex.h>
#include <cuda_runtime_api.h>
#include <library_types.h>

#define CUFFT_VERSION 11000
#define CUFFT_FORWARD (-1)
#define CUFFT_INVERSE 1

typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;
typedef enum cufftResult_t {
    CUFFT_SUCCESS, CUFFT_INVALID_PLAN, CUFFT_ALLOC_FAILED, CUFFT_INVALID_TYPE, CUFFT_INVALID_VALUE,
    CUFFT_INTERNAL_ERROR, CUFFT_EXEC_FAILED, CUFFT_SETUP_FAILED, CUFFT_INVALID_SIZE, CUFFT_UNALIGNED_DATA,
    CUFFT_INCOMPLETE_PARAMETER_LIST, CUFFT_INVALID_DEVICE, CUFFT_PARSE_ERROR, CUFFT_NO_WORKSPACE, CUFFT_NOT_IMPLEMENTED,
    CUFFT_LICENSE_ERROR, CUFFT_NOT_SUPPORTED, CUFFT_MISSING_DEPENDENCY, CUFFT_NVRTC_FAILURE, CUFFT_NVJITLINK_FAILURE,
    CUFFT_NVSHMEM_FAILURE
} cufftResult, cufftResult_t;
typedef enum cufftType_t {
    CUFFT_C2C = 0x29, CUFFT_R2C = 0x2a, CUFFT_C2R = 0x2c, CUFFT_Z2Z = 0x69, CUFFT_D2Z = 0x6a, CUFFT_Z2D = 0x6c
} cufftType, cufftType_t;

#define __MESH_FFT_MANY                                                                                                \
    int __rank, int *__sizes, int *__in_sizes, int __in_stride, int __in_distance, int *__out_sizes, int __out_stride, \
        int __out_distance, cufftType __type, int __batch

__MESH_BEGIN_C
cufftResult cufftPlan1d(cufftHandle *__result, int __n, cufftType, int __batch);
cufftResult cufftPlan2d(cufftHandle *__result, int __outer, int __inner, cufftType);
cufftResult cufftPlan3d(cufftHandle *__result, int __outer, int __middle, int __inner, cufftType);
cufftResult cufftPlanMany(cufftHandle *__result, __MESH_FFT_MANY);

cufftResult cufftCreate(cufftHandle *__result);
cufftResult cufftMakePlan1d(cufftHandle, int __n, cufftType, int __batch, size_t *__work);
cufftResult cufftMakePlan2d(cufftHandle, int __outer, int __inner, cufftType, size_t *__work);
cufftResult cufftMakePlan3d(cufftHandle, int __outer, int __middle, int __inner, cufftType, size_t *__work);
cufftResult cufftMakePlanMany(cufftHandle, __MESH_FFT_MANY, size_t *__work);
cufftResult cufftMakePlanMany64(cufftHandle, int __rank, long long *__sizes, long long *__in_sizes,
                                long long __in_stride, long long __in_distance, long long *__out_sizes,
                                long long __out_stride, long long __out_distance, cufftType, long long __batch,
                                size_t *__work);

cufftResult cufftDestroy(cufftHandle);
cufftResult cufftSetStream(cufftHandle, cudaStream_t);
cufftResult cufftGetSize(cufftHandle, size_t *__work);
cufftResult cufftSetAutoAllocation(cufftHandle, int __allocates);
cufftResult cufftSetWorkArea(cufftHandle, void *__work);
cufftResult cufftGetVersion(int *__result);

cufftResult cufftExecC2C(cufftHandle, cufftComplex *__in, cufftComplex *__out, int __direction);
cufftResult cufftExecR2C(cufftHandle, cufftReal *__in, cufftComplex *__out);
cufftResult cufftExecC2R(cufftHandle, cufftComplex *__in, cufftReal *__out);
cufftResult cufftExecZ2Z(cufftHandle, cufftDoubleComplex *__in, cufftDoubleComplex *__out, int __direction);
cufftResult cufftExecD2Z(cufftHandle, cufftDoubleReal *__in, cufftDoubleComplex *__out);
cufftResult cufftExecZ2D(cufftHandle, cufftDoubleComplex *__in, cufftDoubleReal *__out);
__MESH_END_C
