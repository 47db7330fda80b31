// As under nvcc, a shared variable may be of a class with a constructor, which does not run.
template <class T> struct Point {
    T x = 7, y = 7;
    __device__ Point() { printf("constructed\n"); }
};

__shared__ Point<short> outside;

template <class T, int COUNT> __global__ void swap_ends() {
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ __align__(16) Point<T> first[COUNT],  // two in one declaration; on two lines
        second[COUNT];
    int t = threadIdx.x;
    auto write = [=] { first[t].x = t, second[t].y = 10 * t; };
    write();
    if (t == 1) outside.x = sizeof first;
    __syncthreads();
    if (t == 0) printf("%g %g %d, line %d\n", (double)first[COUNT - 1].x, (double)second[COUNT - 1].y, outside.x, __LINE__);
}

int main() {
    swap_ends<float, 4><<<1, 4>>>();
    swap_ends<double, 3><<<1, 3>>>();
    cudaDeviceSynchronize();
}
