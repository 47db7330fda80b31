// RUN: meshcc %s --emit-ir --passes promote,inline,promote,fold | filecheck %s

// An access keeps its pointer, so that it can be mapped. Its order becomes fences.
// CHECK-LABEL: func.func @accesses
// CHECK: %[[NEXT:.*]] = mesh.offset %data
// CHECK-NEXT: %word = mesh.load generic volatile %[[NEXT]]
// CHECK-NEXT: mesh.fence
// CHECK-NEXT: mesh.store generic %data, %word
// CHECK-NEXT: func.return
__global__ void accesses(unsigned *data) {
    unsigned word;
    __builtin_assume_aligned(data, 8);
    asm volatile("ld.acquire.gpu.u32 %0, [%1 + 4]; st.global.wb.u32 [%1], %0;" : "=r"(word) : "l"(data));
}

// The carry goes from one function to another, and constants fold.
// CHECK-LABEL: func.func @carries
// CHECK-NEXT: arith.constant 8 : i32
// CHECK-NEXT: mesh.store
__device__ void overflow() { asm volatile("add.cc.u32 _, -1, 1;"); }
__global__ void carries(unsigned *sum) {
    overflow();
    asm volatile("addc.u32 %0, 3, 4;" : "=r"(*sum));
}
