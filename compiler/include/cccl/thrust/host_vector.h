// Adds the headers that the vector headers included in CUDA 12. Programs depend on them implicitly.
#pragma once
#include_next <thrust/host_vector.h>

#include <iostream>
#include <thrust/advance.h>
#include <thrust/distance.h>
#include <thrust/functional.h>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/reverse_iterator.h>
#include <thrust/swap.h>
