// PTX's special registers, barriers and warp operations. See ptx.cu.

#define SPECIAL(name, value) PTX u32 ptx_special_##name() { return value; }
#define AXES(name, variable) SPECIAL(name##_x, variable.x) SPECIAL(name##_y, variable.y) SPECIAL(name##_z, variable.z)
AXES(tid, threadIdx) AXES(ntid, blockDim) AXES(ctaid, blockIdx) AXES(nctaid, gridDim)
SPECIAL(laneid, __mesh_lane())
SPECIAL(warpid, __mesh_thread_rank() / 32)
SPECIAL(nwarpid, (blockDim.x * blockDim.y * blockDim.z + 31) / 32)
SPECIAL(lanemask_eq, 1u << __mesh_lane())
SPECIAL(lanemask_lt, (1u << __mesh_lane()) - 1)
SPECIAL(lanemask_le, (2u << __mesh_lane()) - 1)
SPECIAL(lanemask_gt, ~1u << __mesh_lane())
SPECIAL(lanemask_ge, ~0u << __mesh_lane())
// Blocks share no state through their multiprocessor, so all report multiprocessor 0.
SPECIAL(smid, 0)
SPECIAL(nsmid, 1)
__device__ u32 __mesh_shared_bytes();
SPECIAL(dynamic_smem_size, __mesh_shared_bytes())

// The timer counts cycles too, each of which is about a nanosecond.
SPECIAL(clock, clock64()) SPECIAL(clock_hi, clock64() >> 32)
SPECIAL(globaltimer_lo, clock64()) SPECIAL(globaltimer_hi, clock64() >> 32)
PTX u64 ptx_special_clock64() { return clock64(); }
PTX u64 ptx_special_globaltimer() { return clock64(); }

__device__ void __mesh_exit();
PTX void ptx_exit() { __mesh_exit(); }
PTX void ptx_trap() { __trap(); }
PTX void ptx_brkpt() { __brkpt(); }
PTX void ptx_nanosleep_u32(u32 time) { __nanosleep(time); }

// When all the threads of a block take part, it does not matter which of its barriers they name.
#define BARRIERS(name) \
    PTX void ptx_##name##_sync(u32 which) { __syncthreads(); } \
    PTX u32 ptx_##name##_red_popc_u32(u32 which, pred vote) { return __syncthreads_count(vote); } \
    PTX pred ptx_##name##_red_and_pred(u32 which, pred vote) { return __syncthreads_and(vote); } \
    PTX pred ptx_##name##_red_or_pred(u32 which, pred vote) { return __syncthreads_or(vote); }
BARRIERS(bar) BARRIERS(barrier)
PTX void ptx_bar_warp_sync(u32 mask) { __syncwarp(mask); }

// A launch starts only after the one before it has ended.
PTX void ptx_griddepcontrol_wait() {}
PTX void ptx_griddepcontrol_launch_dependents() {}

PTX u32 ptx_elect_sync(u32 mask, bool *second) {
    int leader = __ffs(__ballot_sync(mask, true)) - 1;
    *second = __mesh_lane() == leader;
    return leader;
}
PTX u32 ptx_activemask_u32() { return __activemask(); }
PTX u32 ptx_vote_sync_ballot_u32(pred vote, u32 mask) { return __ballot_sync(mask, vote); }
PTX pred ptx_vote_sync_all_pred(pred vote, u32 mask) { return __all_sync(mask, vote); }
PTX pred ptx_vote_sync_any_pred(pred vote, u32 mask) { return __any_sync(mask, vote); }
PTX pred ptx_vote_sync_uni_pred(pred vote, u32 mask) { return __uni_sync(mask, vote); }

// Bits 8 to 12 of `bounds` are the mask of the lane index bits that select its segment. Bits 0 to 4 give the farthest
// lane of a segment that may be read. A lane whose source is beyond that keeps its own value.
#define SHUFFLE(mode, source, is_within) \
    PTX u32 ptx_shfl_sync_##mode##_u32(u32 value, u32 distance, u32 bounds, u32 mask, bool *second) { \
        int lane = __mesh_lane(); \
        int n = distance & 31; \
        int segment_bits = bounds >> 8 & 31; \
        int first = lane & segment_bits; \
        int farthest = first + (bounds & 31 & ~segment_bits); \
        int from = source; \
        *second = is_within; \
        return __mesh_shuffle(mask, value, *second ? from : lane); \
    }
SHUFFLE(up, lane - n, from >= farthest)
SHUFFLE(down, lane + n, from <= farthest)
SHUFFLE(bfly, lane ^ n, from <= farthest)
SHUFFLE(idx, first + (n & ~segment_bits), from <= farthest)

#define MATCHES(T) \
    PTX u32 ptx_match_any_sync_##T(T value, u32 mask) { return __match_any_sync(mask, value); } \
    PTX u32 ptx_match_all_sync_##T(T value, u32 mask, bool *second) { \
        int are_same; \
        u32 lanes = __match_all_sync(mask, value, &are_same); \
        *second = are_same; \
        return lanes; \
    }
MATCHES(u32) MATCHES(u64)

#define REDUCTION(name, T) \
    PTX T ptx_redux_sync_##name##_##T(T value, u32 mask) { return __reduce_##name##_sync(mask, value); }
REDUCTION(add, s32) REDUCTION(min, s32) REDUCTION(max, s32) REDUCTION(add, u32) REDUCTION(min, u32) REDUCTION(max, u32)
REDUCTION(and, u32) REDUCTION(or, u32) REDUCTION(xor, u32)
