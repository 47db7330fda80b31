// RUN: meshcc %s --emit-ir --passes promote | filecheck %s

// A numeric suffix is reserved for the printer, so it is dropped from the name of a value.
// CHECK: func.func @copy(%row: !mesh.ptr{{.*}}, %row_1: !mesh.ptr
// CHECK: %element = mesh.load
__global__ void copy(int *row_7, int *row_2_3) {
    int element_10 = *row_7, _1 = element_10, bb0 = _1;
    *row_2_3 = bb0;
}
