// Scans, reductions and partitions of cooperative groups, and the types that warp functions give.
// ENGINES: differ
#include "../check.h"
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

__global__ void in_a_tile() {
    int t = threadIdx.x, rank = t % 8, same;
    auto tile = cg::tiled_partition<8>(cg::this_thread_block());
    CHECK(cg::inclusive_scan(tile, rank) == rank * (rank + 1) / 2 && cg::exclusive_scan(tile, 2) == 2 * rank);
    CHECK(cg::inclusive_scan(tile, t, [](int first, int) { return first; }) == t - rank);
    CHECK(cg::exclusive_scan(tile, t + 1, cg::greater<int>()) == (rank ? t : 0) && cg::reduce(tile, true, cg::plus<int>()) == 8);
    CHECK(tile.match_any(rank / 4) == (rank < 4 ? 15 : 240) && tile.match_all(t / 8, same) == 255 && same);
    CHECK(cg::invoke_one_broadcast(tile, [=](int more) { return t + more; }, 100) == t - rank + 100);
    cg::coalesced_group odd = cg::binary_partition(tile, t & 1), third = cg::labeled_partition(tile, rank % 3);
    CHECK(odd.size() == 4 && odd.thread_rank() == rank / 2 && odd.meta_group_size() == 2 && odd.meta_group_rank() == (t & 1));
    CHECK(third.size() == (rank % 3 == 2 ? 2 : 3) && third.meta_group_size() == 3 && third.shfl(rank, 0) == rank % 3);
    CHECK(sizeof(__shfl_sync(255, (char)t, 0)) == 4 && sizeof(tile.shfl((char)t, 0)) == 1 && sizeof(__reduce_or_sync(255, true)) == 4);
}

// The lanes 0, 3, 6 and so on to 18 are seven.
__global__ void in_scattered_lanes() {
    if (threadIdx.x % 3) return;
    cg::coalesced_group group = cg::coalesced_threads();
    int rank = group.thread_rank();
    CHECK(group.size() == 7 && cg::reduce(group, rank, cg::plus<int>()) == 21 && cg::exclusive_scan(group, rank) == rank * (rank - 1) / 2);
    CHECK(group.ballot(rank & 1) == 0x2a && group.match_any(rank < 2) == (rank < 2 ? 3 : 0x7c));
    cg::coalesced_group four = cg::tiled_partition(group, 4);
    CHECK(four.size() == (rank < 4 ? 4 : 3) && four.meta_group_rank() == rank / 4 && four.shfl(threadIdx.x, 1) == (rank < 4 ? 3 : 15));
}

__global__ void across_warps(const int *numbers) {
    __shared__ cg::block_tile_memory<128> memory;
    __shared__ int copy[100];
    cg::thread_block block = cg::this_thread_block(memory);
    auto tile = cg::tiled_partition<64>(block);
    int t = threadIdx.x, rank = t % 64;
    CHECK(tile.meta_group_size() == 2 && cg::reduce(tile, t, cg::plus<int>()) == 2016 + t / 64 * 4096 && tile.shfl(t, 40) == t - rank + 40);
    CHECK(cg::exclusive_scan(tile, 3) == 3 * rank && tile.any(t == 37) == (t < 64));
    cg::memcpy_async(block, copy, numbers, sizeof copy);
    cg::wait(block);
    CHECK(copy[99 - t % 100] == (t % 100 ? 0 : 7));
}

int main() {
    int *numbers = managed<int>(100);
    numbers[99] = 7;
    in_a_tile<<<1, 16>>>();
    in_scattered_lanes<<<1, 20>>>();
    across_warps<<<1, 128>>>(numbers);
    return done();
}
