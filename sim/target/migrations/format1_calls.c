// The functions that a host program of image format 1 imports, defined over the CUDA runtime API.
#include <cuda_runtime_api.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PAGES(size) (((size) / 65536 + 1) * 65536)
#define PAGE_ALIGNED __attribute__((aligned(65536)))

struct variable { const char *name; char *shadow; size_t size; };
struct kernel { const char *name; int parameter_count; const int *parameter_offsets; };
#include <format1_tables.inc>

enum { VARIABLE_COUNT = sizeof variables / sizeof *variables - 1, KERNEL_COUNT = sizeof kernels / sizeof *kernels - 1 };

extern char __mesh_kernels[];  // the handle of kernel k is the address of byte k
char *__mesh_variable_addresses[VARIABLE_COUNT + 1];
int __mesh_main(int argument_count, char **arguments);
void __cudaRegisterFunction(const char *unit, const void *stub, const char *name);
void __cudaRegisterVar(const char *unit, const void *shadow, const char *name);

int main(int argument_count, char **arguments) {
    for (int index = 0; index < KERNEL_COUNT; index++) __cudaRegisterFunction("", __mesh_kernels + index, kernels[index].name);
    for (int index = 0; index < VARIABLE_COUNT; index++) __cudaRegisterVar("", variables[index].shadow, variables[index].name);
    for (int index = 0; index < VARIABLE_COUNT; index++)
        cudaGetSymbolAddress((void **)&__mesh_variable_addresses[index], variables[index].shadow);
    return __mesh_main(argument_count, arguments);
}

void __mesh_at_exit(void (*function)(void)) { atexit(function); }

// Errors. The program can set the last error itself, so it is kept here.

static cudaError_t last_error;

static cudaError_t record_error(cudaError_t code) {
    if (code) last_error = code;
    return code;
}

static cudaError_t get_device_fault(void) {
    cudaGetLastError();  // clears every error but a device fault
    return cudaPeekAtLastError();
}

cudaError_t __mesh_error(int clear) {
    cudaError_t code = get_device_fault() ?: last_error;
    if (clear) last_error = cudaSuccess;
    return code;
}

cudaError_t __mesh_fail(int code) { return record_error(get_device_fault() ?: code); }
const char *__mesh_error_text(int code, int as_name) { return as_name ? cudaGetErrorName(code) : cudaGetErrorString(code); }

// Memory.

static const struct variable *find_variable(const char *address) {
    for (int index = 0; index < VARIABLE_COUNT; index++)
        if ((size_t)(address - __mesh_variable_addresses[index]) < variables[index].size) return &variables[index];
    return NULL;
}

cudaError_t __mesh_allocate(void **result, size_t size, int kind) {
    enum { DEVICE, MANAGED, PINNED };
    if (result) *result = NULL;
    if (!size) return __mesh_fail(result ? cudaSuccess : cudaErrorInvalidValue);
    if (kind == MANAGED) return record_error(cudaMallocManaged(result, size, cudaMemAttachGlobal));
    return record_error(kind == PINNED ? cudaMallocHost(result, size) : cudaMalloc(result, size));
}

cudaError_t __mesh_free(void *address, int is_pinned) { return record_error(is_pinned ? cudaFreeHost(address) : cudaFree(address)); }

cudaError_t __mesh_register(void *address, size_t size) {
    return record_error(size ? cudaHostRegister(address, size, cudaHostRegisterMapped) : cudaHostUnregister(address));
}

cudaError_t __mesh_device_pointer(void **result, void *address) { return record_error(cudaHostGetDevicePointer(result, address, 0)); }

cudaMemoryType __mesh_memory_kind(const void *address) {
    cudaPointerAttributes attributes;
    if (find_variable(address)) return cudaMemoryTypeDevice;
    return cudaPointerGetAttributes(&attributes, address) ? cudaMemoryTypeUnregistered : attributes.type;
}

cudaError_t __mesh_symbol_size(size_t *result, const void *address) {
    const struct variable *variable = find_variable(address);
    if (variable && result) *result = variable->size;
    return __mesh_fail(!variable ? cudaErrorInvalidSymbol : result ? cudaSuccess : cudaErrorInvalidValue);
}

// A capacity is the size of the host object at that address, or SIZE_MAX if the compiler did not know it.
cudaError_t __mesh_copy(void *target, size_t target_pitch, size_t target_capacity, const void *source, size_t source_pitch,
                        size_t source_capacity, size_t width, size_t height, cudaMemcpyKind direction) {
    if (height == 1 && (width > target_capacity || width > source_capacity)) return __mesh_fail(cudaErrorInvalidValue);
    if (height == 1) return record_error(cudaMemcpy(target, source, width, direction));
    return record_error(cudaMemcpy2D(target, target_pitch, source, source_pitch, width, height, direction));
}

cudaError_t __mesh_fill(void *target, size_t pitch, int value, size_t width, size_t height) {
    return record_error(height == 1 ? cudaMemset(target, value, width) : cudaMemset2D(target, pitch, value, width, height));
}

// Launches.

static const struct kernel *find_kernel(const char *handle) {
    size_t index = handle - __mesh_kernels;
    return index < KERNEL_COUNT ? &kernels[index] : NULL;
}

cudaError_t __mesh_launch_indirect(const char *handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                                   unsigned block_y, unsigned block_z, size_t shared_bytes, void **arguments) {
    dim3 grid = {grid_x, grid_y, grid_z}, block = {block_x, block_y, block_z};
    return record_error(cudaLaunchKernel(handle, grid, block, arguments, shared_bytes, NULL));
}

cudaError_t __mesh_launch(const char *handle, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                          unsigned block_y, unsigned block_z, size_t shared_bytes, char *packed_arguments) {
    const struct kernel *kernel = find_kernel(handle);
    if (!kernel) return __mesh_fail(cudaErrorInvalidDeviceFunction);
    void *arguments[kernel->parameter_count + 1];
    for (int index = 0; index < kernel->parameter_count; index++) arguments[index] = packed_arguments + kernel->parameter_offsets[index];
    return __mesh_launch_indirect(handle, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, arguments);
}

// The device.

static cudaEvent_t previous_event;

cudaError_t __mesh_synchronize(void) { return record_error(cudaDeviceSynchronize()); }

cudaError_t __mesh_reset(void) {
    last_error = cudaSuccess;
    previous_event = NULL;
    return cudaDeviceReset();
}

// The simulated time since the first call. Summing intervals keeps the precision that one float would lose.
double __mesh_seconds(void) {
    static double seconds;
    cudaEvent_t event;
    float milliseconds;
    if (cudaEventCreate(&event)) return seconds;
    cudaEventRecord(event, NULL);
    cudaEventSynchronize(event);
    if (previous_event) {
        if (!cudaEventElapsedTime(&milliseconds, previous_event, event)) seconds += milliseconds / 1e3;
        cudaEventDestroy(previous_event);
    }
    previous_event = event;
    return seconds;
}

// The blocks that fit on the mesh if each takes `row_count` rows of PEs.
static size_t count_blocks(size_t thread_count, size_t row_count) {
    return WIDTH / ((thread_count + row_count - 1) / row_count) * (HEIGHT / row_count);
}

// Format 1 tried full rectangles with sides in a ratio of at most 2, then a square, then the fewest rows.
static size_t count_resident_blocks(size_t thread_count) {
    if (!thread_count || thread_count > (size_t)WIDTH * HEIGHT) return 0;
    size_t side = 1;
    while ((side + 1) * (side + 1) <= thread_count) side++;
    for (size_t row_count = side; 2 * row_count * row_count >= thread_count; row_count--)
        if (thread_count % row_count == 0 && count_blocks(thread_count, row_count)) return count_blocks(thread_count, row_count);
    return count_blocks(thread_count, side) ?: count_blocks(thread_count, (thread_count + WIDTH - 1) / WIDTH);
}

size_t __mesh_query(const char *key, size_t argument) {
    static cudaDeviceProp properties;
    size_t free_bytes = 0, total_bytes = 0;
    if (!properties.name[0]) cudaGetDeviceProperties(&properties, 0);
    if (!strcmp(key, "name")) return (uintptr_t)properties.name;
    if (!strcmp(key, "capacity")) return properties.totalGlobalMem;
    if (!strcmp(key, "clock_khz")) return properties.clockRate;
    if (!strcmp(key, "pes")) return (size_t)WIDTH * HEIGHT;
    if (!strcmp(key, "resident_blocks")) return count_resident_blocks(argument);
    cudaMemGetInfo(&free_bytes, &total_bytes);
    return total_bytes - free_bytes;  // the key is "used"
}
