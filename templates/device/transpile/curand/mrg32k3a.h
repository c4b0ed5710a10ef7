// L'Ecuyer's MRG32k3a, with cuRAND's seeding, its subsequences of 2^76 numbers and its sequences of 2^127.
#pragma once

struct curandStateMRG32k3a {
    unsigned s1[3], s2[3];
    int boxmuller_flag, boxmuller_flag_double;
    float boxmuller_extra;
    double boxmuller_extra_double;
};
typedef curandStateMRG32k3a curandStateMRG32k3a_t;

namespace transpile {

constexpr unsigned long long mrg_first_modulus = 4294967087;
constexpr unsigned long long mrg_second_modulus = 4294944443;

template <unsigned long long Modulus> __device__ unsigned mrg_dot(const unsigned* row, const unsigned* column, int stride) {
    unsigned long long sum = 0;
    for (int i = 0; i < 3; ++i) sum += (unsigned long long)row[i] * column[i * stride] % Modulus;
    return sum % Modulus;
}

// Applies a 3 by 3 matrix `count` times.
template <unsigned long long Modulus>
__device__ void mrg_jump(unsigned (&state)[3], unsigned (&matrix)[9], unsigned long long count) {
    for (; count != 0; count >>= 1) {
        unsigned product[9];
        if (count % 2) {
            for (int i = 0; i < 3; ++i) product[i] = mrg_dot<Modulus>(matrix + 3 * i, state, 1);
            for (int i = 0; i < 3; ++i) state[i] = product[i];
        }
        for (int i = 0; i < 9; ++i) product[i] = mrg_dot<Modulus>(matrix + i / 3 * 3, matrix + i % 3, 3);
        for (int i = 0; i < 9; ++i) matrix[i] = product[i];
    }
}

// From 1 to the first modulus.
__device__ inline unsigned mrg_next(curandStateMRG32k3a* state) {
    unsigned first = (1403580ull * state->s1[1] + 810728 * (mrg_first_modulus - state->s1[0])) % mrg_first_modulus;
    unsigned second = (527612ull * state->s2[2] + 1370589 * (mrg_second_modulus - state->s2[0])) % mrg_second_modulus;
    for (int i = 0; i < 2; ++i) {
        state->s1[i] = state->s1[i + 1];
        state->s2[i] = state->s2[i + 1];
    }
    state->s1[2] = first;
    state->s2[2] = second;
    return first > second ? first - second : first - second + (unsigned)mrg_first_modulus;
}

}

__device__ inline unsigned curand(curandStateMRG32k3a* state) {
    return __double2uint_rz(transpile::mrg_next(state) * 1.000000048662);
}

__device__ inline void skipahead(unsigned long long count, curandStateMRG32k3a* state) {
    unsigned first[9] = {0u, 1u, 0u, 0u, 0u, 1u, 4294156359u, 1403580u, 0u};
    unsigned second[9] = {0u, 1u, 0u, 0u, 0u, 1u, 4293573854u, 0u, 527612u};
    transpile::mrg_jump<transpile::mrg_first_modulus>(state->s1, first, count);
    transpile::mrg_jump<transpile::mrg_second_modulus>(state->s2, second, count);
}

__device__ inline void skipahead_subsequence(unsigned long long count, curandStateMRG32k3a* state) {
    unsigned first[9] = {82758667u, 1871391091u, 4127413238u, 3672831523u, 69195019u, 1871391091u, 3672091415u, 3528743235u, 69195019u};
    unsigned second[9] = {1511326704u, 3759209742u, 1610795712u, 4292754251u, 1511326704u, 3889917532u, 3859662829u, 4292754251u, 3708466080u};
    transpile::mrg_jump<transpile::mrg_first_modulus>(state->s1, first, count);
    transpile::mrg_jump<transpile::mrg_second_modulus>(state->s2, second, count);
}

__device__ inline void skipahead_sequence(unsigned long long count, curandStateMRG32k3a* state) {
    unsigned first[9] = {2427906178u, 3580155704u, 949770784u, 226153695u, 1230515664u, 3580155704u, 1988835001u, 986791581u, 1230515664u};
    unsigned second[9] = {1464411153u, 277697599u, 1610723613u, 32183930u, 1464411153u, 1022607788u, 2824425944u, 32183930u, 2093834863u};
    transpile::mrg_jump<transpile::mrg_first_modulus>(state->s1, first, count);
    transpile::mrg_jump<transpile::mrg_second_modulus>(state->s2, second, count);
}

__device__ inline void curand_init(unsigned long long seed, unsigned long long subsequence, unsigned long long offset,
                                   curandStateMRG32k3a* state) {
    unsigned long long low = seed ? (unsigned)seed ^ 0x55555555u : 1, high = seed ? (unsigned)(seed >> 32) ^ 0xaaaaaaaau : 1;
    for (int i = 0; i < 3; ++i) {
        state->s1[i] = 12345 * (i == 1 ? high : low) % transpile::mrg_first_modulus;
        state->s2[i] = 12345 * (i == 1 ? low : high) % transpile::mrg_second_modulus;
    }
    state->boxmuller_flag = 0;
    state->boxmuller_flag_double = 0;
    state->boxmuller_extra = 0;
    state->boxmuller_extra_double = 0;
    skipahead_subsequence(subsequence, state);
    skipahead(offset, state);
}
