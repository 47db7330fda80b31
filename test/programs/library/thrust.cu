// ENGINES: differ
// Thrust and CUB, with names of CUDA 12. The blocks of a scan of doubles pass each other 16 bytes at once.
#include <cub/block/block_reduce.cuh>
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/scan.h>

struct Half : thrust::unary_function<int, double> {
    __host__ __device__ double operator()(int i) const { return i / 2.0; }
};

__global__ void greatest(const double *values) {
    using Reduce = cub::BlockReduce<double, 64>;
    __shared__ Reduce::TempStorage room;
    double most = Reduce(room).Reduce(values[threadIdx.x * 37 % 101], cub::Max());
    if (threadIdx.x == 0) printf("%g\n", most);
}

// Its kernels are tuned in a way of their own, which the host's side must get through too.
void never_called(thrust::device_ptr<int> keys) { thrust::inclusive_scan_by_key(keys, keys + 9, keys, keys); }

int main() {
    thrust::device_vector<double> sums(3000);
    auto halves = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), Half());
    thrust::inclusive_scan(halves, halves + 3000, sums.begin());
    thrust::tuple<double, double> ends(sums[1999], sums[2999]);
    std::cout << (long)thrust::get<0>(ends) << " " << (long)thrust::get<1>(ends) << std::endl;
    greatest<<<1, 64>>>(sums.data().get());
    cudaDeviceSynchronize();
}
