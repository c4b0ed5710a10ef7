// Salmon and others' Philox4x32-10. The seed is the key, and the subsequence is the upper half of the counter.
#pragma once

struct curandStatePhilox4_32_10 {
    uint4 ctr, output;
    uint2 key;
    unsigned used;  // of the words of `output`
    int boxmuller_flag, boxmuller_flag_double;
    float boxmuller_extra;
    double boxmuller_extra_double;
};
typedef curandStatePhilox4_32_10 curandStatePhilox4_32_10_t;

__device__ inline uint4 curand_Philox4x32_10(uint4 counter, uint2 key) {
#pragma unroll
    for (int pass = 0; pass < 10; ++pass) {
        unsigned long long first = 0xd2511f53ull * counter.x, second = 0xcd9e8d57ull * counter.z;
        counter = make_uint4((unsigned)(second >> 32) ^ counter.y ^ key.x, (unsigned)second,
                             (unsigned)(first >> 32) ^ counter.w ^ key.y, (unsigned)first);
        key.x += 0x9e3779b9u;
        key.y += 0xbb67ae85u;
    }
    return counter;
}

namespace transpile {

// Adds 128 bits to the counter.
__device__ inline void philox_advance(curandStatePhilox4_32_10* state, unsigned long long low, unsigned long long high) {
    unsigned long long sum = ((unsigned long long)state->ctr.y << 32 | state->ctr.x) + low;
    high += ((unsigned long long)state->ctr.w << 32 | state->ctr.z) + (sum < low);
    state->ctr = make_uint4((unsigned)sum, (unsigned)(sum >> 32), (unsigned)high, (unsigned)(high >> 32));
    state->output = curand_Philox4x32_10(state->ctr, state->key);
}

}

__device__ inline unsigned curand(curandStatePhilox4_32_10* state) {
    uint4 words = state->output;
    unsigned used = state->used;
    state->used = (used + 1) % 4;
    if (used == 3) transpile::philox_advance(state, 1, 0);
    return used == 0 ? words.x : used == 1 ? words.y : used == 2 ? words.z : words.w;
}

__device__ inline uint4 curand4(curandStatePhilox4_32_10* state) {
    uint4 words = state->output;
    transpile::philox_advance(state, 1, 0);
    uint4 next = state->output;
    if (state->used == 0) return words;
    if (state->used == 1) return make_uint4(words.y, words.z, words.w, next.x);
    if (state->used == 2) return make_uint4(words.z, words.w, next.x, next.y);
    return make_uint4(words.w, next.x, next.y, next.z);
}

__device__ inline void skipahead(unsigned long long count, curandStatePhilox4_32_10* state) {
    unsigned used = state->used + count % 4;
    state->used = used % 4;
    transpile::philox_advance(state, count / 4 + used / 4, 0);
}

__device__ inline void skipahead_sequence(unsigned long long count, curandStatePhilox4_32_10* state) {
    transpile::philox_advance(state, 0, count);
}

__device__ inline void curand_init(unsigned long long seed, unsigned long long subsequence, unsigned long long offset,
                                   curandStatePhilox4_32_10* state) {
    state->ctr = make_uint4(0, 0, 0, 0);
    state->key = make_uint2((unsigned)seed, (unsigned)(seed >> 32));
    state->used = offset % 4;
    state->boxmuller_flag = 0;
    state->boxmuller_flag_double = 0;
    state->boxmuller_extra = 0;
    state->boxmuller_extra_double = 0;
    transpile::philox_advance(state, offset / 4, subsequence);
}
