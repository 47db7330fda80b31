// malloc and free on the device.
//
// The fast paths take no lock. free pushes a block on the stack for its size, or on the stack of large blocks. malloc
// pops a block of exactly its size, or else advances the start of the *arena*, which is one contiguous free range.
//
// If neither has a block, one thread takes the lock and refills the arena. It empties all stacks into a list that is
// sorted by address, coalesces adjacent blocks, and makes the first block of sufficient size the arena. So malloc returns
// null only if no contiguous free range is large enough.
//
// Sizes and positions are in units of HEAP_UNIT bytes. A position is an offset from the start of the Heap, and 0 is
// null.

constexpr unsigned HEAP_UNIT = 16;
constexpr unsigned HEAP_STACK_COUNT = 106;
constexpr unsigned HEAP_LARGE_STACK = 0;  // for blocks of HEAP_STACK_COUNT units or more
constexpr unsigned HEAP_POSITION_BITS = 28;

struct alignas(HEAP_UNIT) Block {
    unsigned size;  // including this header
    unsigned next;
};

// runtime/context.py has the size of this struct, and zeroes all fields but the first.
struct alignas(HEAP_UNIT) Heap {
    unsigned long long capacity_bytes;  // bytes that follow this struct
    unsigned long long arena;           // the number of units before it in the low word, and after it in the high word
    unsigned version;                   // odd while a thread holds the lock
    unsigned is_coalesced;              // no block has been freed since the last refill
    unsigned sorted_blocks;             // the first block of the sorted list
    unsigned max_free_size;             // an upper bound, valid while is_coalesced
    unsigned long long stacks[HEAP_STACK_COUNT];  // the top block in the low word; the high word is an ABA counter
};
static_assert(sizeof(Heap) == 880, "HEAP_HEADER_BYTES in runtime/context.py must be sizeof(Heap)");
__device__ Heap __mesh_heap;

constexpr unsigned HEAP_START = sizeof(Heap) / HEAP_UNIT;

template <class T> static __device__ T load_volatile(T &source) { return *(volatile T *)&source; }
template <class T> static __device__ void store_volatile(T &target, T value) { *(volatile T *)&target = value; }

static __device__ Block &get_block(unsigned position) { return ((Block *)&__mesh_heap)[position]; }
static __device__ unsigned get_heap_capacity() { return __mesh_heap.capacity_bytes / HEAP_UNIT; }

// The stacks.

// On failure, `observed` becomes the current value.
static __device__ bool replace_top(unsigned stack, unsigned long long &observed, unsigned top) {
    unsigned long long expected = observed;
    observed = atomicCAS(&__mesh_heap.stacks[stack], expected, ((expected >> 32) + 1) << 32 | top);
    return observed == expected;
}

static __device__ void push_block(unsigned stack, unsigned position) {
    unsigned long long observed = load_volatile(__mesh_heap.stacks[stack]);
    do {
        store_volatile(get_block(position).next, (unsigned)observed);
        __threadfence();
    } while (!replace_top(stack, observed, position));
}

static __device__ unsigned pop_block(unsigned stack) {
    unsigned long long observed = load_volatile(__mesh_heap.stacks[stack]);
    while (unsigned top = observed)
        if (replace_top(stack, observed, load_volatile(get_block(top).next))) return top;
    return 0;
}

// The next push changes the ABA counter.
static __device__ unsigned pop_all_blocks(unsigned stack) { return atomicAnd(&__mesh_heap.stacks[stack], ~0ull << 32); }

// The arena.

static __device__ unsigned get_arena_start(unsigned long long arena) { return HEAP_START + (unsigned)arena; }
static __device__ unsigned get_arena_size(unsigned long long arena) {
    return get_heap_capacity() - (unsigned)arena - (unsigned)(arena >> 32);
}
static __device__ unsigned long long encode_arena(unsigned start, unsigned size) {
    unsigned units_before = start - HEAP_START;
    return (unsigned long long)(get_heap_capacity() - units_before - size) << 32 | units_before;
}

static __device__ unsigned allocate_from_arena(unsigned size) {
    unsigned long long observed = load_volatile(__mesh_heap.arena);
    while (get_arena_size(observed) >= size) {
        unsigned long long expected = observed;
        observed = atomicCAS(&__mesh_heap.arena, expected, expected + size);
        if (observed == expected) {
            get_block(get_arena_start(expected)).size = size;
            return get_arena_start(expected);
        }
    }
    return 0;
}

// The sorted list, which only the holder of the lock uses.

// Merges two lists that are sorted by position, and coalesces adjacent blocks.
static __device__ unsigned merge_blocks(unsigned left, unsigned right) {
    if (!left || !right) return left | right;
    unsigned head = 0;
    unsigned tail = 0;
    unsigned tail_end = 0;
    while (left || right) {
        bool takes_left = left && (!right || left < right);
        unsigned position = takes_left ? left : right;
        unsigned next = get_block(position).next;
        left = takes_left ? next : left;
        right = takes_left ? right : next;
        bool is_adjacent = position == tail_end;
        if (!is_adjacent) {
            if (tail) get_block(tail).next = position;
            else head = position;
            tail = position;
        }
        tail_end = position + get_block(position).size;
        if (is_adjacent) get_block(tail).size = tail_end - tail;
    }
    get_block(tail).next = 0;
    return head;
}

// Empties the arena, and returns its range as a list of at most one block.
static __device__ unsigned release_arena() {
    unsigned long long arena = atomicExch(&__mesh_heap.arena, encode_arena(HEAP_START, 0));
    if (!get_arena_size(arena)) return 0;
    unsigned position = get_arena_start(arena);
    get_block(position).size = get_arena_size(arena);
    get_block(position).next = 0;
    return position;
}

// Returns all free blocks as one sorted list, by a bottom-up merge sort. `runs[level]` is merged from 2^level blocks.
static __device__ unsigned collect_free_blocks() {
    unsigned runs[HEAP_POSITION_BITS + 1];
#pragma nounroll
    for (unsigned &run : runs) run = 0;
    runs[0] = release_arena();
    runs[HEAP_POSITION_BITS] = __mesh_heap.sorted_blocks;
    unsigned stack = atomicExch(&__mesh_heap.is_coalesced, 1u) ? HEAP_STACK_COUNT : 0;
    for (unsigned position = 0;;) {
        while (!position && stack < HEAP_STACK_COUNT) position = pop_all_blocks(stack++);
        bool is_final_merge = !position;
        unsigned run = position;
        if (run) {
            position = get_block(run).next;
            get_block(run).next = 0;
        }
        unsigned level = 0;
        for (; level <= HEAP_POSITION_BITS && (is_final_merge || runs[level]); level++) {
            run = merge_blocks(run, runs[level]);
            runs[level] = 0;
        }
        if (is_final_merge) return run;
        runs[level] = run;
    }
}

// Returns a block of `size` units or null. The rest of the free block that had it becomes the arena.
static __device__ unsigned refill_arena(unsigned size) {
    unsigned free_blocks = collect_free_blocks();
    unsigned previous = 0;
    unsigned position = free_blocks;
    unsigned max_size = 0;
    for (; position; previous = position, position = get_block(position).next) {
        unsigned block_size = get_block(position).size;
        max_size = max_size > block_size ? max_size : block_size;
        if (block_size >= size) break;
    }
    if (position) {
        if (previous) get_block(previous).next = get_block(position).next;
        else free_blocks = get_block(position).next;
        get_block(position).size = size;
        atomicExch(&__mesh_heap.arena, encode_arena(position + size, max_size - size));
    }
    __mesh_heap.sorted_blocks = free_blocks;
    store_volatile(__mesh_heap.max_free_size, position ? get_heap_capacity() : max_size);
    return position;
}

static __device__ bool is_exhausted(unsigned size) {
    return load_volatile(__mesh_heap.is_coalesced) && load_volatile(__mesh_heap.max_free_size) < size;
}

// The prefix __mesh_apart_ prevents inlining.
static __device__ unsigned __mesh_apart_allocate(unsigned size) {
    for (;;) {
        unsigned position = size < HEAP_STACK_COUNT ? pop_block(size) : 0;
        if (!position) position = allocate_from_arena(size);
        if (position) return position;

        unsigned version = load_volatile(__mesh_heap.version);
        if (version % 2) {
            while (load_volatile(__mesh_heap.version) == version) {}
        } else if (is_exhausted(size)) {
            if (load_volatile(__mesh_heap.version) == version) return 0;
        } else if (atomicCAS(&__mesh_heap.version, version, version + 1) == version) {
            __threadfence();
            position = refill_arena(size);
            __threadfence();
            store_volatile(__mesh_heap.version, version + 2);
            return position;
        }
    }
}

DEFINE void *malloc(size_t size) {
    if (size > __mesh_heap.capacity_bytes) return nullptr;
    unsigned position = __mesh_apart_allocate(1 + ((unsigned)size + HEAP_UNIT - 1) / HEAP_UNIT);
    return position ? (void *)&get_block(position + 1) : nullptr;
}

DEFINE void free(void *memory) {
    if (!memory) return;
    Block *block = (Block *)memory - 1;
    push_block(block->size < HEAP_STACK_COUNT ? block->size : HEAP_LARGE_STACK, block - (Block *)&__mesh_heap);
    store_volatile(__mesh_heap.is_coalesced, 0u);
}

// Every form of new and delete uses malloc and free. As in CUDA, `new` returns null when the heap is full.
__device__ void *operator new(size_t size) { return malloc(size); }
__device__ void *operator new[](size_t size) { return malloc(size); }
__device__ void operator delete(void *memory) noexcept { free(memory); }
__device__ void operator delete[](void *memory) noexcept { free(memory); }
__device__ void operator delete(void *memory, size_t) noexcept { free(memory); }
__device__ void operator delete[](void *memory, size_t) noexcept { free(memory); }
