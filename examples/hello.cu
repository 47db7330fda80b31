#include <mesh.h>
#include <stdio.h>

__global__ void hello() {
    int mine = threadIdx.x + threadIdx.y;
    int east = mesh_shift(mine, 1, 0, 0);                    // from the next PE
    int total = mesh_allreduce(east, MESH_SUM, MESH_BLOCK);  // over all of them
    if (mine == 0) printf("%d PEs agree on %d\n", blockDim.x * blockDim.y, total);
}
int main() { hello<<<1, dim3(750, 994)>>>(); return cudaDeviceSynchronize(); }
