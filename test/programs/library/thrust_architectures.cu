// Thrust and CUB take other paths for newer GPUs: bulk copies, barriers in shared memory, and reductions of a warp.
// test_nvcc_flags.py builds this for several architectures.
#include <thrust/device_vector.h>
#include <thrust/merge.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>
#include <thrust/transform.h>

struct Combine {
    __host__ __device__ int operator()(int left, int right) const { return 2 * left + right; }
};

int main() {
    constexpr int COUNT = 700;
    thrust::device_vector<int> numbers(COUNT), triples(COUNT), merged(2 * COUNT);
    thrust::sequence(numbers.begin(), numbers.end());
    thrust::transform(numbers.begin(), numbers.end(), numbers.begin(), triples.begin(), ::cuda::proclaim_copyable_arguments(Combine()));
    thrust::merge(numbers.begin(), numbers.end(), triples.begin(), triples.end(), merged.begin());
    thrust::inclusive_scan(numbers.begin(), numbers.end(), numbers.begin());
    printf("%d %d %d\n", thrust::reduce(triples.begin(), triples.end()), (int)merged[COUNT], (int)numbers.back());
}
