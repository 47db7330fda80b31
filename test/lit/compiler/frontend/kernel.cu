// RUN: meshcc %s --emit-ir | filecheck %s
#include <mesh.h>

// CHECK: mesh.kernel @scale <name = "scale"
// CHECK-NEXT: {name = "data", c_type = "float *", kind = "*f4", offset = 0, size = 8}
// CHECK-NEXT: {name = "by", c_type = "char", kind = "i1", offset = 8, size = 1}
// CHECK: func.func @scale
__global__ void scale(float *data, char by) {
    // CHECK: mesh.index "thread.x" loc("{{.*}}kernel.cu":10:
    float mine = data[threadIdx.x];
    // CHECK: mesh.barrier
    __syncthreads();
    // CHECK: func.call @mesh_shift
    // CHECK: arith.extsi {{.*}} : i8 to i32
    data[threadIdx.x] = mesh_shift(mine, 1, 0, 0.0f) * by;
}

// The headers' functions have no lines of their own.
// CHECK: mesh.shift {{.*}} : f32 loc(unknown)
int main() { scale<<<1, 8>>>(nullptr, 2); }
