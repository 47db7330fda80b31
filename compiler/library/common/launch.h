// The interface from a library's host code to the mesh. runtime/host/calls/libraries.py is the server.
#pragma once
#define __MESH_LIBRARY
#include <cuda_runtime_api.h>
#include <library_types.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/operands.h"
#include "kernels.inc"  // the text of each NAME.cu of the library, as NAME_cu

namespace meshlib {

constexpr int square_side = 16;  // block side for kernels that need no particular block shape

constexpr long ceil_div(long total, long part) { return (total + part - 1) / part; }
template <class T> constexpr T min_value(T a, T b) { return a < b ? a : b; }
template <class T> constexpr T max_value(T a, T b) { return a < b ? b : a; }

struct Mesh {
    int width, height, sram_bytes;
    int hop_cycles, stream_setup_cycles, double_cycles;

    cudaError_t query_properties() { return __mesh_describe_mesh(this); }
    dim3 square_block() const { return dim3(min_value(width, square_side), min_value(height, square_side)); }
    long count_block_regions(dim3 block) const { return (long)(width / block.x) * (height / block.y); }
    // Returns the number of square blocks that gives one thread per item, limited to the number that fit the mesh.
    int count_square_blocks(long items) const {
        return min_value(ceil_div(items, square_block().x * square_block().y), count_block_regions(square_block()));
    }
};

// Returns the C++ name of `type`, or null if no kernel supports it.
constexpr const char *get_type_name(cudaDataType type) {
    switch (type) {
    case CUDA_R_32F: return "float";
    case CUDA_R_64F: return "double";
    case CUDA_R_16F: return "__half";
    case CUDA_R_16BF: return "__nv_bfloat16";
    case CUDA_R_8I: return "signed char";
    case CUDA_R_32I: return "int";
    default: return nullptr;
    }
}

constexpr int get_type_size(cudaDataType type) {
    if (type == CUDA_R_16F || type == CUDA_R_16BF) return 2;
    return type == CUDA_R_64F ? 8 : type == CUDA_R_8I ? 1 : 4;
}

inline double decode_half(unsigned short bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    double size = (exponent ? (1024.0 + fraction) * (1u << (exponent - 1)) : fraction) / (1 << 24);
    if (exponent == 31) size = fraction ? __builtin_nan("") : __builtin_inf();
    return bits >> 15 ? -size : size;
}

// A factor in host memory is read immediately. A factor in device memory is read by the kernel.
inline Factor make_factor(const void *address, cudaDataType type, bool is_on_device) {
    if (is_on_device) return {0, address, type == CUDA_R_16F ? Factor::half_on_device : Factor::on_device};
    switch (type) {
    case CUDA_R_64F: return {*(const double *)address};
    case CUDA_R_32I: return {(double)*(const int *)address};
    case CUDA_R_16F: return {decode_half(*(const unsigned short *)address)};
    default: return {*(const float *)address};
    }
}

// An instance of a kernel template. Its arguments must have exactly the types of its parameters.
class Kernel {
  public:
    template <size_t Size, class... Values>
    Kernel(const char (&files)[Size], const char *format, Values... values) : files(files), size(Size) {
        length = snprintf(name, sizeof name, format, values...);
    }

    template <class... Arguments>
    cudaError_t launch(dim3 grid, dim3 block, cudaStream_t stream, Arguments... arguments) const {
        const void *handle;
        if (cudaError_t error = __mesh_instantiate(&handle, name, length, files, size)) return error;
        void *addresses[] = {&arguments...};
        return cudaLaunchKernel(handle, grid, block, addresses, 0, stream);
    }

  private:
    const char *files;
    size_t size;
    char name[200];
    size_t length;
};

// Prints the reason for a failure and returns `status`, since many programs never check it.
template <class Status> Status report_error(Status status, const char *library, const char *reason) {
    constexpr int max_messages = 10;
    static int message_count;
    if (message_count++ < max_messages)
        fprintf(stderr, "meshrun: error: %s: %s (status %d)\n", library, reason, status);
    return status;
}

}  // namespace meshlib
