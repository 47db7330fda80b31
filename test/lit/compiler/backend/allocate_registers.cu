// RUN: meshcc %s -DLIVE=20 --block 1 --print-ir-after allocate-registers -o %t.pe 2>&1 | filecheck %s
// RUN: meshcc %s -DLIVE=40 --block 1 --print-ir-after allocate-registers -o %t.pe 2>&1 | filecheck %s --check-prefix SPILL

// CHECK: pe.func @k frame 0
// CHECK-NOT: !pe.reg{{[,)]}}
// CHECK-NOT: pe.st.local

// SPILL: pe.func @k frame {{[1-9]}}
// SPILL: pe.st.local
// SPILL: pe.ld.local
#define FOUR(n) int a##n = *p, b##n = *p, c##n = *p, d##n = *p;
#define BACK(n) *p = a##n, *p = b##n, *p = c##n, *p = d##n;
#define FIVE(each, n) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5)

__global__ void k(volatile int *p) {
    FIVE(FOUR, 1)
#if LIVE > 20
    FIVE(FOUR, 2) FIVE(BACK, 2)
#endif
    FIVE(BACK, 1)
}
