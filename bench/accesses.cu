// 1,024 threads that each make ACCESSES loads, for the memory that `--check` takes.
__global__ void gather(int *words) {
    int sum = 0;
    for (int i = 0; i < ACCESSES; i++) sum += words[(threadIdx.x + i * 37) % 1024];
    words[1024 + threadIdx.x] = sum;
}

int main() {
    int *words;
    cudaMalloc(&words, 2048 * sizeof(int));
    cudaMemset(words, 0, 2048 * sizeof(int));
    gather<<<1, 1024>>>(words);
    return cudaDeviceSynchronize();
}
