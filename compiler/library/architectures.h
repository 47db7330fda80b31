// The GPU architectures that the program's files were compiled for. frontend/architectures.py writes the records.
#pragma once

// A file has one record for each kernel, and one with a null `stub`.
struct architecture_record { const void *stub; int virtual_architecture, real_architecture; };
extern const struct architecture_record __start_meshcc_architectures[] __attribute__((weak, visibility("hidden")));
extern const struct architecture_record __stop_meshcc_architectures[] __attribute__((weak, visibility("hidden")));
#define FOR_EACH_ARCHITECTURE_RECORD(record) \
    for (const struct architecture_record *record = __start_meshcc_architectures; record != __stop_meshcc_architectures; record++)

// The device must be able to run every file, so it has the newest of their architectures.
static int __mesh_get_compute_capability(void) {
    int newest = 0;
    FOR_EACH_ARCHITECTURE_RECORD(record) {
        if (record->real_architecture > newest) newest = record->real_architecture;
    }
    return newest ? newest : __MESH_DEFAULT_ARCHITECTURE;
}

static void set_kernel_versions(cudaFuncAttributes *attributes, const void *stub) {
    attributes->binaryVersion = __mesh_get_compute_capability();
    FOR_EACH_ARCHITECTURE_RECORD(record) {
        if (record->stub == stub) attributes->ptxVersion = record->virtual_architecture;
    }
}
