// In CUDA 12, this header also declared thrust::tuple.
#pragma once
#include_next <thrust/iterator/zip_iterator.h>

#include <thrust/tuple.h>
