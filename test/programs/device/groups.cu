// Cooperative groups.
#include "../check.h"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

__device__ int sum_over(cg::thread_group group, int *scratch, int v) {
    int rank = group.thread_rank();
    for (int half = group.size() / 2; half; half /= 2) {
        scratch[rank] = v;
        group.sync();
        if (rank < half) v += scratch[rank + half];
        group.sync();
    }
    return v;
}

__global__ void groups(int *parts) {
    __shared__ int scratch[64];
    cg::thread_block block = cg::this_thread_block();
    int t = block.thread_rank(), whole = sum_over(block, scratch, t);
    CHECK(t || (whole == 2016 && block.size() == 64 && block.group_index().x == blockIdx.x));
    cg::sync(block);
    cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
    int part = sum_over(tile, scratch + t - tile.thread_rank(), t);
    CHECK(tile.thread_rank() || part == 16 * t + 120);
    CHECK(tile.meta_group_rank() == t / 16 && tile.shfl(t, 1) == t / 16 * 16 + 1 && tile.ballot(t % 16 < 2) == 3);
    auto quad = cg::tiled_partition<4>(tile);
    CHECK(cg::reduce(quad, t, cg::plus<int>()) == t / 4 * 16 + 6 && quad.shfl_down(t, 1) == (t % 4 == 3 ? t : t + 1));
    if (t % 8 == 0) CHECK(cg::coalesced_threads().size() == 4);

    cg::grid_group grid = cg::this_grid();
    if (t == 0) parts[blockIdx.x] = grid.thread_rank();
    grid.sync();
    CHECK(parts[(blockIdx.x + 1) % 3] == (blockIdx.x + 1) % 3 * 64);
}

int main() {
    int *parts = managed<int>(3);
    void *arguments[] = {&parts};
    cudaLaunchCooperativeKernel((void *)groups, 3, dim3(16, 4), arguments);
    return done();
}
