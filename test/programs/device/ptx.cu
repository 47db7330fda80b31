// ENGINES: differ
// Inline PTX that uses memory, other threads or other statements. test/test_ptx.py has the arithmetic.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

__device__ int wrong;
#define EXPECT(holds) if (!(holds) && !atomicAdd(&wrong, 1)) printf("line %d, thread %d\n", __LINE__, threadIdx.x)

// No kernel reaches it, so it may have anything.
__device__ void unreached() { asm volatile("wgmma.fence.sync.aligned;"); }

__device__ unsigned add_cc(unsigned a, unsigned b) {
    asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}
__device__ unsigned addc(unsigned a, unsigned b) {
    asm volatile("addc.u32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}
__device__ unsigned long long sum(unsigned long long a, unsigned long long b) {
    unsigned low = add_cc(a, b);
    return (unsigned long long)addc(a >> 32, b >> 32) << 32 | low;
}

__device__ void leave_if(bool leaves) {
    if (leaves) asm volatile("exit;");
}

__global__ void statements() {
    unsigned t = threadIdx.x, steps, chosen;
    unsigned long long large = 0x7000000ull * t;
    EXPECT(sum(large, 0x1f0000000) == large + 0x1f0000000);
    asm("{\n .reg .pred more; .reg .u32 left; // a loop\n mov.u32 left, %1; mov.u32 %0, 0;\n"
        "AGAIN_%=: shr.u32 left, left, 1; add.u32 %0, %0, 1; setp.ne.u32 more, left, 0; @more bra.uni AGAIN_%=; }"
        : "=r"(steps) : "r"(t + 1));
    EXPECT(steps == 32 - __clz(t + 1));
    asm volatile("{ .reg .pred %odd;");
    asm volatile("setp.eq.u32 %%odd, %0, %1;" ::"r"(t % 2), "n"(1));
    asm volatile("selp.u32 %0, WARP_SZ, -1, %%odd; }" : "=r"(chosen));
    EXPECT(chosen == (t % 2 ? 32 : ~0u));
    asm volatile("" ::: "memory");

    float real = t;
    double wide;
    unsigned pair;
    asm("fma.rn.f32 %0, %0, 0.5, 0f40000000; cvt.f64.f32 %1, %0; ex2.approx.ftz.f32 %0, 3.0;" : "+f"(real), "=d"(wide));
    EXPECT(real == 8 && wide == t / 2.0 + 2);
    asm("cvt.rn.f16x2.f32 %0, %1, 1.5; add.f16x2 %0, %0, %0;" : "=r"(pair) : "f"((float)t));
    EXPECT(__low2float((half2 &)pair) == 3 && __high2float((half2 &)pair) == 2 * t);
    leave_if(t > 9);
    EXPECT(t <= 9);
}

__global__ void threads() {
    unsigned t = threadIdx.x, lane = t % 32, got, other, bytes;
    asm("mov.u32 %0, %%lanemask_le; mov.u32 %1, %%ntid.x;" : "=r"(got), "=r"(other));
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    EXPECT(got == ~0u >> (31 - lane) && other == 64 && bytes == 40);
    asm volatile("{ .reg .pred p; shfl.sync.up.b32 %0|p, %2, 3, 0x1800, -1; selp.u32 %1, 1, 0, p; }" : "=r"(got), "=r"(other) : "r"(t));
    EXPECT(other == (t % 8 >= 3) && got == t - 3 * other);
    asm volatile("shfl.sync.idx.b32 %0, %2, 21, 0x101f, -1; shfl.sync.bfly.b32 %1, %2, 5, 31, -1;" : "=&r"(got), "=r"(other) : "r"(t));
    EXPECT(got == t / 16 * 16 + 5 && other == (t ^ 5));
    asm volatile("{ .reg .pred p; setp.lt.u32 p, %2, 35; vote.sync.ballot.b32 %0, !p, -1; bar.red.popc.u32 %1, 0, p; }"
                 : "=r"(got), "=r"(other) : "r"(t));
    EXPECT(got == (t < 32 ? 0 : ~7u) && other == 35);
    asm volatile("match.any.sync.b32 %0, %2, -1; redux.sync.add.u32 %1, %2, -1;" : "=&r"(got), "=r"(other) : "r"(t % 2));
    EXPECT(got == 0x55555555u << t % 2 && other == 16);
}

__global__ void spaces(int4 *data, unsigned *count) {
    __shared__ int4 tile[64];
    int t = threadIdx.x, a, b, c, d;
    asm volatile("st.global.cs.v4.s32 [%0], {%1, -2, 3, 4};" ::"l"(data + t), "r"(t) : "memory");
    unsigned place = __cvta_generic_to_shared(tile + t);
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(place), "l"(data + t), "r"(t % 2 ? 16 : 8));
    asm volatile("cp.async.commit_group; cp.async.wait_group 0; bar.sync 0;" ::: "memory");
    EXPECT(tile[63 - t].x == 63 - t && tile[t].y == -2 && tile[t].w == (t % 2 ? 4 : 0));
    asm volatile("{ .reg .u64 wide; .reg .u32 low; cvta.to.shared.u64 wide, %3; cvt.u32.u64 low, wide;"
                 "ld.volatile.shared.v2.u32 {%0, %1}, [low + 16]; ld.shared.s8 %2, [low + %4]; }"
                 : "=r"(a), "=r"(b), "=r"(c) : "l"(tile), "n"(4) : "memory");
    asm volatile("ld.global.nc.L1::no_allocate.u8 %0, [%1 + -12];" : "=r"(d) : "l"(data + t + 1) : "memory");
    EXPECT(a == 1 && b == -2 && c == -2 && d == 254);
    asm volatile("barrier.sync 1; red.shared.add.u32 [%0], 2; membar.gl; bar.sync 0;" ::"r"(place - 16 * t) : "memory");
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], 9; fence.sc.gpu;" : "=r"(a) : "l"(count) : "memory");
    EXPECT(tile[0].x == 128 && a < 10);
    __syncthreads();
    __pipeline_memcpy_async(tile + t, data + 63 - t, 16, t % 2 * 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    EXPECT(tile[t].x == 63 - t && tile[t].z == 3 && tile[t].w == (t % 2 ? 0 : 4));
}

// One block stores pairs of equal numbers, and the others never see half of a store.
__global__ void whole_vectors(ulonglong2 *message) {
    unsigned long long first = 0, second;
    while (first < 20) {
        if (blockIdx.x == 0) {
            asm volatile("st.release.gpu.v2.u64 [%0], {%1, %1};" ::"l"(message), "l"(++first) : "memory");
        } else {
            asm volatile("ld.relaxed.gpu.v2.u64 {%0, %1}, [%2];" : "=l"(first), "=l"(second) : "l"(message) : "memory");
            EXPECT(first == second);
        }
    }
}

int main() {
    int4 *data;
    unsigned *count;
    ulonglong2 *message;
    cudaMalloc(&data, 64 * sizeof *data), cudaMallocManaged(&count, 4), cudaMalloc(&message, 16);
    cudaMemset(count, 0, 4), cudaMemset(message, 0, 16);
    statements<<<1, 64>>>();
    threads<<<1, 64, 40>>>();
    spaces<<<1, 64>>>(data, count);
    whole_vectors<<<6, 1>>>(message);
    int failures = -1;
    cudaMemcpyFromSymbol(&failures, wrong, sizeof failures);
    printf("%d wrong, count %u\n", failures, *count);
}
