// cuRAND's distributions. Each generator takes as many numbers for one as it does in cuRAND, in the same way.
#pragma once
#if __has_include(<transpile/cpp_builtins.h>) && !defined(__CUDACC__)
#include <transpile/cpp_builtins.h>
#endif
#include <transpile/curand/discrete.h>
#include <transpile/curand/mrg32k3a.h>
#include <transpile/curand/philox.h>
#include <transpile/curand/sobol.h>
#include <transpile/curand/xorwow.h>

#define CURAND_2POW32_INV 0x1p-32f
#define CURAND_2POW32_INV_DOUBLE 0x1p-32
#define CURAND_2POW53_INV_DOUBLE 0x1p-53

// Above 0, and up to 1.
__device__ inline float _curand_uniform(unsigned bits) { return bits * 0x1p-32f + 0x1p-33f; }
__device__ inline double _curand_uniform_double(unsigned bits) { return bits * 0x1p-32 + 0x1p-32; }
__device__ inline double _curand_uniform_double(unsigned long long bits) { return (bits >> 11) * 0x1p-53 + 0x1p-54; }

__device__ inline double _curand_uniform_double_hq(unsigned low, unsigned high) {
    return (low ^ (unsigned long long)high << 21) * 0x1p-53 + 0x1p-54;
}

__device__ inline float4 _curand_uniform4(uint4 bits) {
    return make_float4(_curand_uniform(bits.x), _curand_uniform(bits.y), _curand_uniform(bits.z), _curand_uniform(bits.w));
}

namespace transpile {

constexpr double mrg_scale = 2.3283065498378288e-10;

template <class State> __device__ double next_fine_uniform(State* state) {
    unsigned low = curand(state);
    return _curand_uniform_double_hq(low, curand(state));
}

}

template <class State> __device__ float curand_uniform(State* state) { return _curand_uniform(curand(state)); }

template <bool Scrambled> __device__ float curand_uniform(transpile::sobol_state<unsigned long long, Scrambled>* state) {
    return _curand_uniform(curand(state) >> 32);
}

template <class State> __device__ double curand_uniform_double(State* state) { return _curand_uniform_double(curand(state)); }
__device__ inline double curand_uniform_double(curandStateXORWOW* state) { return transpile::next_fine_uniform(state); }

__device__ inline float curand_uniform(curandStateMRG32k3a* state) { return transpile::mrg_next(state) * transpile::mrg_scale; }

__device__ inline double curand_uniform_double(curandStateMRG32k3a* state) {
    return transpile::mrg_next(state) * transpile::mrg_scale;
}

__device__ inline float4 curand_uniform4(curandStatePhilox4_32_10* state) { return _curand_uniform4(curand4(state)); }

__device__ inline double2 curand_uniform2_double(curandStatePhilox4_32_10* state) {
    uint4 bits = curand4(state);
    return make_double2(_curand_uniform_double_hq(bits.x, bits.y), _curand_uniform_double_hq(bits.z, bits.w));
}

__device__ inline double4 curand_uniform4_double(curandStatePhilox4_32_10* state) {
    double2 first = curand_uniform2_double(state), second = curand_uniform2_double(state);
    return make_double4(first.x, first.y, second.x, second.y);
}

namespace transpile {

// Box and Muller's two normal numbers from two uniform ones.
__device__ inline float2 box_muller(float uniform, float turns) {
    float radius = sqrtf(-2.0f * logf(uniform)), angle = turns * 6.2831855f;
    return make_float2(__sinf(angle) * radius, __cosf(angle) * radius);
}

__device__ inline double2 box_muller_double(double uniform, double turns) {
    double radius = sqrt(-2.0 * log(uniform)), sine, cosine;
    sincospi(2.0 * turns, &sine, &cosine);
    return make_double2(sine * radius, cosine * radius);
}

// A quasi-random number must map to one normal number. The nearer tail is the one that has the precision.
template <class Word> __device__ double normal_quantile(Word bits) {
    bool is_upper = bits > (Word)1 << (8 * sizeof(Word) - 1);
    Word tail = is_upper ? ~bits : bits;
    double probability = sizeof(Word) == 4 ? tail * 0x1p-32 + 0x1p-33 : _curand_uniform_double(tail);
    return (is_upper ? 1.4142135623730951 : -1.4142135623730951) * erfcinv(2.0 * probability);
}

__device__ inline float normal_quantile_float(unsigned bits) {
    bool is_upper = bits > 0x80000000u;
    return (is_upper ? 1.4142135f : -1.4142135f) * erfcinvf(2.0f * _curand_uniform(is_upper ? ~bits : bits));
}

// What a state's spare number was drawn for.
enum spare_kind { no_spare, spare_normal, spare_log_normal };

}

__device__ inline float2 _curand_box_muller(unsigned x, unsigned y) { return transpile::box_muller(_curand_uniform(x), _curand_uniform(y)); }

template <class State> __device__ float2 curand_normal2(State* state) {
    float uniform = curand_uniform(state);
    return transpile::box_muller(uniform, curand_uniform(state));
}

template <class State> __device__ double2 curand_normal2_double(State* state) {
    double uniform = curand_uniform_double(state);
    return transpile::box_muller_double(uniform, curand_uniform_double(state));
}

__device__ inline double2 curand_normal2_double(curandStatePhilox4_32_10* state) {
    double2 uniform = curand_uniform2_double(state);
    return transpile::box_muller_double(uniform.x, uniform.y);
}

__device__ inline float4 curand_normal4(curandStatePhilox4_32_10* state) {
    float4 uniform = curand_uniform4(state);
    float2 first = transpile::box_muller(uniform.x, uniform.y), second = transpile::box_muller(uniform.z, uniform.w);
    return make_float4(first.x, first.y, second.x, second.y);
}

__device__ inline double4 curand_normal4_double(curandStatePhilox4_32_10* state) {
    double2 first = curand_normal2_double(state), second = curand_normal2_double(state);
    return make_double4(first.x, first.y, second.x, second.y);
}

template <class State> __device__ float curand_normal(State* state) {
    if (state->boxmuller_flag == transpile::spare_normal) {
        state->boxmuller_flag = transpile::no_spare;
        return state->boxmuller_extra;
    }
    float2 pair = curand_normal2(state);
    state->boxmuller_flag = transpile::spare_normal;
    state->boxmuller_extra = pair.y;
    return pair.x;
}

template <class State> __device__ double curand_normal_double(State* state) {
    if (state->boxmuller_flag_double == transpile::spare_normal) {
        state->boxmuller_flag_double = transpile::no_spare;
        return state->boxmuller_extra_double;
    }
    double2 pair = curand_normal2_double(state);
    state->boxmuller_flag_double = transpile::spare_normal;
    state->boxmuller_extra_double = pair.y;
    return pair.x;
}

template <class Word, bool Scrambled> __device__ float curand_normal(transpile::sobol_state<Word, Scrambled>* state) {
    return transpile::normal_quantile_float(curand(state) >> (8 * sizeof(Word) - 32));
}

template <class Word, bool Scrambled> __device__ double curand_normal_double(transpile::sobol_state<Word, Scrambled>* state) {
    return transpile::normal_quantile(curand(state));
}

template <class State> __device__ float2 curand_log_normal2(State* state, float mean, float deviation) {
    float2 normal = curand_normal2(state);
    return make_float2(expf(mean + deviation * normal.x), expf(mean + deviation * normal.y));
}

template <class State> __device__ double2 curand_log_normal2_double(State* state, double mean, double deviation) {
    double2 normal = curand_normal2_double(state);
    return make_double2(exp(mean + deviation * normal.x), exp(mean + deviation * normal.y));
}

__device__ inline float4 curand_log_normal4(curandStatePhilox4_32_10* state, float mean, float deviation) {
    float2 first = curand_log_normal2(state, mean, deviation), second = curand_log_normal2(state, mean, deviation);
    return make_float4(first.x, first.y, second.x, second.y);
}

__device__ inline double4 curand_log_normal4_double(curandStatePhilox4_32_10* state, double mean, double deviation) {
    double2 first = curand_log_normal2_double(state, mean, deviation), second = curand_log_normal2_double(state, mean, deviation);
    return make_double4(first.x, first.y, second.x, second.y);
}

template <class State> __device__ float curand_log_normal(State* state, float mean, float deviation) {
    if (state->boxmuller_flag == transpile::spare_log_normal) {
        state->boxmuller_flag = transpile::no_spare;
        return state->boxmuller_extra;
    }
    float2 pair = curand_log_normal2(state, mean, deviation);
    state->boxmuller_flag = transpile::spare_log_normal;
    state->boxmuller_extra = pair.y;
    return pair.x;
}

template <class State> __device__ double curand_log_normal_double(State* state, double mean, double deviation) {
    if (state->boxmuller_flag_double == transpile::spare_log_normal) {
        state->boxmuller_flag_double = transpile::no_spare;
        return state->boxmuller_extra_double;
    }
    double2 pair = curand_log_normal2_double(state, mean, deviation);
    state->boxmuller_flag_double = transpile::spare_log_normal;
    state->boxmuller_extra_double = pair.y;
    return pair.x;
}

template <class Word, bool Scrambled>
__device__ float curand_log_normal(transpile::sobol_state<Word, Scrambled>* state, float mean, float deviation) {
    return expf(mean + deviation * curand_normal(state));
}

template <class Word, bool Scrambled>
__device__ double curand_log_normal_double(transpile::sobol_state<Word, Scrambled>* state, double mean, double deviation) {
    return exp(mean + deviation * curand_normal_double(state));
}

namespace transpile {

// Knuth's method: how many uniform numbers it takes for their product to fall below e^-mean.
template <class State> __device__ unsigned poisson_by_product(State* state, float mean) {
    unsigned count = 0;
    for (float product = expf(mean) * curand_uniform(state); product > 1.0f; product *= curand_uniform(state)) ++count;
    return count;
}

// Draws from a squared logistic curve that lies close to the distribution function, and rejects the excess.
template <class State> __device__ unsigned poisson_by_rejection(State* state, float mean) {
    float slope = 1.4324803f * rsqrtf(mean - 0.12400979f) + 0.00025361075f;
    float shift = 0.21096735f * rsqrtf(mean - 1.9738116f) + 0.94201734f;
    auto curve = [&](float count) {
        float root = 1.0f + expf(slope * (mean - count) - shift);
        return 1.0f / (root * root);
    };
    while (true) {
        float count = floorf(mean - (shift + logf(rsqrtf(curand_uniform(state)) - 1.0f)) / slope);
        float envelope = (curve(count + 1.0f) - curve(count)) * 1.3f;
        float probability = expf(count * logf(mean) - mean - lgammaf(count + 1.0f));
        if (curand_uniform(state) * envelope < probability && envelope >= 1e-20f) return __float2uint_rz(count);
    }
}

}

template <class State> __device__ unsigned curand_poisson(State* state, double mean) {
    if (mean < 64) return transpile::poisson_by_product(state, (float)mean);
    if (mean > 4000) return __double2uint_rz(sqrt(mean) * curand_normal_double(state) + mean + 0.5);
    return transpile::poisson_by_rejection(state, (float)mean);
}

__device__ inline uint4 curand_poisson4(curandStatePhilox4_32_10* state, double mean) {
    unsigned counts[4];
    if (mean > 4000) {
        double4 four = curand_normal4_double(state);
        double normals[4] = {four.x, four.y, four.z, four.w};
        for (int i = 0; i < 4; ++i) counts[i] = __double2uint_rz(sqrt(mean) * normals[i] + mean + 0.5);
    } else {
        for (int i = 0; i < 4; ++i) counts[i] = curand_poisson(state, mean);
    }
    return make_uint4(counts[0], counts[1], counts[2], counts[3]);
}

template <class State> __device__ unsigned curand_discrete(State* state, curandDiscreteDistribution_t distribution) {
    if (distribution->columns) return transpile::from_histogram(distribution, _curand_uniform_double(curand(state)));
    return transpile::from_normal(distribution, curand_normal_double(state));
}

__device__ inline uint4 curand_discrete4(curandStatePhilox4_32_10* state, curandDiscreteDistribution_t distribution) {
    if (distribution->columns) {
        const auto drawn = [distribution](unsigned bits) { return transpile::from_histogram(distribution, _curand_uniform_double(bits)); };
        const uint4 bits = curand4(state);
        return make_uint4(drawn(bits.x), drawn(bits.y), drawn(bits.z), drawn(bits.w));
    }
    const double4 normals = curand_normal4_double(state);
    const auto drawn = [distribution](double normal) { return transpile::from_normal(distribution, normal); };
    return make_uint4(drawn(normals.x), drawn(normals.y), drawn(normals.z), drawn(normals.w));
}
