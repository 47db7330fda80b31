// Atomic accesses of 16 bytes, where a PE moves 8 at once. See device.cu.
//
// Each address has a version, which is odd while a thread writes. A load repeats until it has seen a single even one.
struct Words { unsigned long long low, high; };

constexpr unsigned VERSIONS = 256;
static __device__ unsigned vector_versions[VERSIONS];
static __device__ unsigned *get_version(const volatile void *p) { return &vector_versions[(unsigned)(size_t)p / 16 % VERSIONS]; }

static __device__ void read_words(void *to, const volatile void *from) {
    ((Words *)to)->low = ((const volatile Words *)from)->low;
    ((Words *)to)->high = ((const volatile Words *)from)->high;
}
static __device__ void write_words(volatile void *to, const void *from) {
    ((volatile Words *)to)->low = ((const Words *)from)->low;
    ((volatile Words *)to)->high = ((const Words *)from)->high;
}
static __device__ void lock_address(const volatile void *p) {
    while (atomicOr(get_version(p), 1) & 1) {}
}
static __device__ void unlock_address(const volatile void *p) {
    __threadfence();
    atomicAdd(get_version(p), 1);
}

DEFINE void __mesh_load_16_bytes(void *result, const volatile void *p) {
    volatile unsigned *version = get_version(p);
    unsigned before;
    do {
        before = *version;
        read_words(result, p);
    } while (*version != (before & ~1u));
}
DEFINE void __mesh_store_16_bytes(volatile void *p, const void *value) {
    lock_address(p);
    write_words(p, value);
    unlock_address(p);
}
// Stores `desired` if `expected` is null, or equals the old value.
DEFINE void __mesh_exchange_16_bytes(void *old, volatile void *p, const void *expected, const void *desired) {
    lock_address(p);
    read_words(old, p);
    const Words *left = (const Words *)old, *right = (const Words *)expected;
    if (!right || (left->low == right->low && left->high == right->high)) write_words(p, desired);
    unlock_address(p);
}
