// Included before every .cu file.
#pragma once
#define __CUDA_RUNTIME_H__
#include <meshcc/base.h>

#ifdef __CUDA__
#include <meshcc/libc.h>
#endif

#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <cuda_runtime_api.h>

enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };

#ifdef __cplusplus
extern "C++" {
#include <math.h>
}
#else
#include <math.h>
#endif

#ifdef __CUDA__
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <limits>
#include <new>
#include <type_traits>
#include <utility>

#include <meshcc/atomics.h>
#include <meshcc/math.h>
#include <meshcc/rounding.h>
#include <meshcc/simd.h>
#include <meshcc/warps.h>
#endif

#ifndef CUDA_VERSION
#define CUDA_VERSION CUDART_VERSION
#endif
