// cuFFT's calls that take their types as values. Several devices, callbacks and halves are left out.
#pragma once
#include <cufft.h>

__MESH_BEGIN_C
cufftResult cufftXtMakePlanMany(cufftHandle, int __rank, long long *__sizes, long long *__in_sizes,
                                long long __in_stride, long long __in_distance, cudaDataType __in_type,
                                long long *__out_sizes, long long __out_stride, long long __out_distance,
                                cudaDataType __out_type, long long __batch, size_t *__work, cudaDataType __working_type);
cufftResult cufftXtExec(cufftHandle, void *__in, void *__out, int __direction);
__MESH_END_C
