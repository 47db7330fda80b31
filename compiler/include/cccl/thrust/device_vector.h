// See host_vector.h.
#pragma once
#include_next <thrust/device_vector.h>

#include <thrust/host_vector.h>
