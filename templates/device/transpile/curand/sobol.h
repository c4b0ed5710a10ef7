// Sobol's sequences, in the order of the Gray code, from direction vectors that the caller gives.
#pragma once

typedef unsigned curandDirectionVectors32_t[32];
typedef unsigned long long curandDirectionVectors64_t[64];

namespace transpile {

template <class Word, bool Scrambled> struct sobol_state {
    typedef Word word;
    Word i, x, c, direction_vectors[8 * sizeof(Word)];
};

}

typedef transpile::sobol_state<unsigned, false> curandStateSobol32, curandStateSobol32_t;
typedef transpile::sobol_state<unsigned, true> curandStateScrambledSobol32, curandStateScrambledSobol32_t;
typedef transpile::sobol_state<unsigned long long, false> curandStateSobol64, curandStateSobol64_t;
typedef transpile::sobol_state<unsigned long long, true> curandStateScrambledSobol64, curandStateScrambledSobol64_t;

template <class Word, bool Scrambled> __device__ Word curand(transpile::sobol_state<Word, Scrambled>* state) {
    Word result = state->x;
    state->i += 1;
    state->x ^= state->direction_vectors[(__ffsll(state->i) - 1) & (8 * sizeof(Word) - 1)];
    return result;
}

template <class Count, class Word, bool Scrambled>
__device__ void skipahead(Count count, transpile::sobol_state<Word, Scrambled>* state) {
    state->i += count;
    state->x = state->c;
    Word code = state->i ^ state->i >> 1;
    for (int bit = 0; code != 0; code >>= 1, ++bit)
        if (code % 2) state->x ^= state->direction_vectors[bit];
}

template <class Word, bool Scrambled>
__device__ void curand_init(const Word* directions, unsigned long long scramble, unsigned long long offset,
                            transpile::sobol_state<Word, Scrambled>* state) {
    for (unsigned bit = 0; bit < 8 * sizeof(Word); ++bit) state->direction_vectors[bit] = directions[bit];
    state->i = 0;
    state->c = scramble;
    skipahead(offset, state);
}

template <class Word>
__device__ void curand_init(const Word* directions, unsigned long long offset, transpile::sobol_state<Word, false>* state) {
    curand_init(directions, 0, offset, state);
}
