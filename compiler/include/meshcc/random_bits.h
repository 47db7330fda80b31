// cuRAND's generators of random bits: Marsaglia's XORWOW (2003), and Philox 4x32-10 of Salmon et al. (2011).
#pragma once
#include <meshcc/xorwow_jumps.h>
#include <vector_types.h>

// Normal numbers come in pairs, and a state keeps the second.
struct __mesh_spare_normals {
    int __has_float, __has_double;
    float __float;
    double __double;
};

typedef struct curandStateXORWOW {
    unsigned d, v[5];
    __mesh_spare_normals __spare;

    static constexpr unsigned __increment = 362437;
    static constexpr int __subsequence_bits = 67;

    __MESH_BOTH void __seed(unsigned long long __number) {
        const unsigned __low = 1099087573u * ((unsigned)__number ^ 0xaad26b49u);
        const unsigned __high = 2591861531u * ((unsigned)(__number >> 32) ^ 0xf7dcefddu);
        *this = {6615241 + __high + __low,
                 {123456789 + __low, 362436069 ^ __low, 521288629 + __high, 88675123 ^ __high, 5783321 + __low}};
    }
    __MESH_BOTH void __shift() {
        const unsigned __oldest = v[0] ^ v[0] >> 2;
        v[0] = v[1], v[1] = v[2], v[2] = v[3], v[3] = v[4];
        v[4] ^= v[4] << 4 ^ __oldest ^ __oldest << 1;
    }
    __MESH_BOTH unsigned __next() {
        __shift();
        d += __increment;
        return v[4] + d;
    }
    __MESH_BOTH void __jump(int __power) {
        curandStateXORWOW __sum = {d, {}, __spare};
#pragma unroll 1
        for (int __word = 0; __word < 5; __word++) {
            unsigned __coefficients = __mesh_xorwow_jumps[5 * __power + __word];
#pragma unroll 1
            for (int __bit = 0; __bit < 32; __bit++, __coefficients >>= 1) {
                if (__coefficients & 1)
                    __sum.v[0] ^= v[0], __sum.v[1] ^= v[1], __sum.v[2] ^= v[2], __sum.v[3] ^= v[3], __sum.v[4] ^= v[4];
                __shift();
            }
        }
        *this = __sum;
    }
    // `__count` times 2^`__power` shifts, on a copy that can stay in registers.
    __MESH_BOTH void __jump(unsigned long long __count, int __power) {
        curandStateXORWOW __moved = *this;
        for (; __count; __count >>= 1, __power++)
            if (__count & 1) __moved.__jump(__power);
        *this = __moved;
    }
    __MESH_BOTH void __skip(unsigned long long __count) {
        __jump(__count, 0);
        d += __increment * (unsigned)__count;
    }
    __MESH_BOTH void __skip_subsequences(unsigned long long __count) { __jump(__count, __subsequence_bits); }
} curandStateXORWOW_t, curandState_t, curandState;

typedef struct curandStatePhilox4_32_10 {
    unsigned long long __block, __subsequence;  // the two halves of the counter
    unsigned __key[2];
    unsigned __waiting[4];  // the rest of the block's numbers, with the next one first
    unsigned __used;
    __mesh_spare_normals __spare;

    __MESH_BOTH void __seed(unsigned long long __number) {
        *this = {0, 0, {(unsigned)__number, (unsigned)(__number >> 32)}};
    }
    __MESH_BOTH void __fill() {
        unsigned __a = __block, __b = __block >> 32, __c = __subsequence, __d = __subsequence >> 32;
        for (unsigned __round = 0; __round < 10; __round++) {
            const unsigned long long __first = 0xD2511F53ull * __a;
            const unsigned long long __second = 0xCD9E8D57ull * __c;
            __a = (unsigned)(__second >> 32) ^ __b ^ (__key[0] + __round * 0x9E3779B9u);
            __b = __second;
            __c = (unsigned)(__first >> 32) ^ __d ^ (__key[1] + __round * 0xBB67AE85u);
            __d = __first;
        }
        __waiting[0] = __a, __waiting[1] = __b, __waiting[2] = __c, __waiting[3] = __d;
    }
    __MESH_BOTH unsigned __take() {
        const unsigned __first = __waiting[0];
        __waiting[0] = __waiting[1], __waiting[1] = __waiting[2], __waiting[2] = __waiting[3];
        return __first;
    }
    __MESH_BOTH unsigned __next() {
        if (__used == 0) __fill();
        __used = (__used + 1) % 4;
        if (__used == 0 && ++__block == 0) __subsequence++;
        return __take();
    }
    // A block that has not been started is filled when its first number is requested.
    __MESH_BOTH void __refill() {
        if (__used) __fill();
        for (unsigned __gone = 0; __gone < __used; __gone++) __take();
    }
    __MESH_BOTH void __skip(unsigned long long __count) {
        const unsigned long long __blocks = __count / 4 + (__used + __count % 4) / 4;
        __used = (__used + __count) % 4;
        __block += __blocks;
        __subsequence += __block < __blocks;
        __refill();
    }
    __MESH_BOTH void __skip_subsequences(unsigned long long __count) {
        __subsequence += __count;
        __refill();
    }
} curandStatePhilox4_32_10_t;
