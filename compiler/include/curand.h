// cuRAND for host code. library/curand defines it.
#pragma once
#define CURAND_H_
#ifndef __MESH_LIBRARY
#include <cuda_runtime.h>
#endif

#define CURAND_VERSION 10301

typedef struct curandGenerator_st *curandGenerator_t;
typedef enum curandStatus {
    CURAND_STATUS_SUCCESS = 0, CURAND_STATUS_VERSION_MISMATCH = 100, CURAND_STATUS_NOT_INITIALIZED,
    CURAND_STATUS_ALLOCATION_FAILED, CURAND_STATUS_TYPE_ERROR, CURAND_STATUS_OUT_OF_RANGE,
    CURAND_STATUS_LENGTH_NOT_MULTIPLE, CURAND_STATUS_DOUBLE_PRECISION_REQUIRED, CURAND_STATUS_LAUNCH_FAILURE = 201,
    CURAND_STATUS_PREEXISTING_FAILURE, CURAND_STATUS_INITIALIZATION_FAILED, CURAND_STATUS_ARCH_MISMATCH,
    CURAND_STATUS_INTERNAL_ERROR = 999
} curandStatus_t;
typedef enum curandRngType {
    CURAND_RNG_PSEUDO_DEFAULT = 100, CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_PHILOX4_32_10 = 161
} curandRngType_t;
typedef enum curandOrdering {
    CURAND_ORDERING_PSEUDO_BEST = 100, CURAND_ORDERING_PSEUDO_DEFAULT, CURAND_ORDERING_PSEUDO_SEEDED,
    CURAND_ORDERING_PSEUDO_LEGACY, CURAND_ORDERING_PSEUDO_DYNAMIC
} curandOrdering_t;

__MESH_BEGIN_C
curandStatus_t curandCreateGenerator(curandGenerator_t *__result, curandRngType_t);
curandStatus_t curandCreateGeneratorHost(curandGenerator_t *__result, curandRngType_t);
curandStatus_t curandDestroyGenerator(curandGenerator_t);
curandStatus_t curandGetVersion(int *__result);
curandStatus_t curandSetStream(curandGenerator_t, cudaStream_t);
curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t, unsigned long long __seed);
curandStatus_t curandSetGeneratorOffset(curandGenerator_t, unsigned long long __offset);
curandStatus_t curandSetGeneratorOrdering(curandGenerator_t, curandOrdering_t);
curandStatus_t curandGenerateSeeds(curandGenerator_t);

curandStatus_t curandGenerate(curandGenerator_t, unsigned *__out, size_t __n);
curandStatus_t curandGenerateUniform(curandGenerator_t, float *__out, size_t __n);
curandStatus_t curandGenerateUniformDouble(curandGenerator_t, double *__out, size_t __n);
curandStatus_t curandGenerateNormal(curandGenerator_t, float *__out, size_t __n, float __mean, float __deviation);
curandStatus_t curandGenerateNormalDouble(curandGenerator_t, double *__out, size_t __n, double __mean,
                                          double __deviation);
curandStatus_t curandGenerateLogNormal(curandGenerator_t, float *__out, size_t __n, float __mean, float __deviation);
curandStatus_t curandGenerateLogNormalDouble(curandGenerator_t, double *__out, size_t __n, double __mean,
                                             double __deviation);
__MESH_END_C
