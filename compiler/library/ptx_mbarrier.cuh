// PTX's `mbarrier`, and the copies that signal one. See ptx.cu.
//
// A barrier is a 64-bit word, which each operation changes by one atomic addition. From its lowest bit it has the
// pending arrivals, the pending bytes, the expected arrivals and the phase. The count of bytes may be negative
// temporarily.
constexpr u64 ARRIVAL_UNIT = 1;
constexpr u64 BYTE_UNIT = 1ull << 21;
constexpr u64 EXPECTED_UNIT = 1ull << 42;
constexpr u64 PHASE_UNIT = 1ull << 63;

// Returns the state before the change. The thread that leaves nothing pending starts the next phase.
static __device__ u64 update_barrier(u64 *barrier, u64 change) {
    __threadfence_block();
    u64 old_state = atomicAdd(barrier, change);
    u64 new_state = old_state + change;
    if (new_state % EXPECTED_UNIT == 0) atomicAdd(barrier, PHASE_UNIT + new_state % PHASE_UNIT / EXPECTED_UNIT * ARRIVAL_UNIT);
    return old_state;
}

PTX void ptx_mbarrier_init_u64(u64 *barrier, u32 count) { *(volatile u64 *)barrier = count * (EXPECTED_UNIT + ARRIVAL_UNIT); }
PTX void ptx_mbarrier_inval_u64(u64 *barrier) {}
PTX void ptx_mbarrier_expect_tx_u64(u64 *barrier, u32 bytes) { update_barrier(barrier, bytes * BYTE_UNIT); }
PTX void ptx_mbarrier_complete_tx_u64(u64 *barrier, u32 bytes) { update_barrier(barrier, -(bytes * BYTE_UNIT)); }
PTX u32 ptx_mbarrier_pending_count_u64(u64 state) { return state % BYTE_UNIT; }

#define ARRIVALS(name, unit) \
    PTX u64 ptx_mbarrier_##name##_u64(u64 *barrier) { return update_barrier(barrier, -(unit)); } \
    PTX u64 ptx_mbarrier_##name##_u64(u64 *barrier, u32 count) { return update_barrier(barrier, -(count * (unit))); } \
    PTX u64 ptx_mbarrier_##name##_noComplete_u64(u64 *barrier, u32 count) { return ptx_mbarrier_##name##_u64(barrier, count); } \
    PTX u64 ptx_mbarrier_##name##_expect_tx_u64(u64 *barrier, u32 bytes) { return update_barrier(barrier, bytes * BYTE_UNIT - (unit)); }
ARRIVALS(arrive, ARRIVAL_UNIT)
ARRIVALS(arrive_drop, ARRIVAL_UNIT + EXPECTED_UNIT)

static __device__ pred is_phase_complete(const volatile u64 *barrier, u32 parity) {
    pred is_complete = *barrier / PHASE_UNIT != parity % 2;
    __threadfence_block();
    return is_complete;
}
#define WAITS(name, ...) \
    PTX pred ptx_mbarrier_##name##_u64(u64 *barrier, u64 state, ##__VA_ARGS__) { return is_phase_complete(barrier, state / PHASE_UNIT); } \
    PTX pred ptx_mbarrier_##name##_parity_u64(u64 *barrier, u32 parity, ##__VA_ARGS__) { return is_phase_complete(barrier, parity); }
WAITS(test_wait) WAITS(try_wait) WAITS(try_wait, u32 timeout)

// A copy is complete when its instruction ends. Without `noinc`, this arrival also adds one to the pending count.
PTX void ptx_cp_async_mbarrier_arrive_u64(u64 *barrier) {}
PTX void ptx_cp_async_mbarrier_arrive_noinc_u64(u64 *barrier) { ptx_mbarrier_arrive_u64(barrier); }

PTX void ptx_cp_async_bulk_bulk_group(uint4 *to, const uint4 *from, u32 size) {
    for (u32 index = 0; index < size / sizeof(uint4); index++) to[index] = from[index];
}
PTX void ptx_cp_async_bulk_mbarrier_complete_tx_bytes(uint4 *to, const uint4 *from, u32 size, u64 *barrier) {
    ptx_cp_async_bulk_bulk_group(to, from, size);
    ptx_mbarrier_complete_tx_u64(barrier, size);
}
PTX void ptx_cp_async_bulk_prefetch(const void *p, u32 size) {}
PTX void ptx_cp_async_bulk_commit_group() {}
PTX void ptx_cp_async_bulk_wait_group(u32 pending) {}
PTX void ptx_cp_async_bulk_wait_group_read(u32 pending) {}
