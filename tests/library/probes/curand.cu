#include <curand_kernel.h>
#include "probe.h"

// Small and large seeds, subsequences and offsets.
template <class State> __device__ State started(const unsigned long long* n) {
    unsigned t = threadIdx.x;
    State state;
    curand_init(t == 3 ? 0 : n[t] >> (t % 2 * 40), t < 4 ? t : n[32 + t] >> (t < 12 ? 56 : 13), t < 8 ? t : n[64 + t] >> (t < 14 ? 50 : 3), &state);
    return state;
}

template <class State> __device__ void put_exact(Rows<double>& rows, State& state) {
    for (int i = 0; i < 5; ++i) rows.put(curand(&state));
    rows.put(curand_uniform(&state));
    rows.put(curand_uniform_double(&state));
    skipahead(threadIdx.x * 37ull, &state);
    rows.put(curand(&state));
    skipahead_sequence(threadIdx.x % 3ull, &state);
    rows.put(curand(&state), sizeof(State), alignof(State));
}

template <class State> __device__ void put_floats(Rows<float>& rows, State& state) {
    for (int i = 0; i < 3; ++i) rows.put(curand_normal(&state));
    for (int i = 0; i < 3; ++i) rows.put(curand_log_normal(&state, 0.25f, 0.5f));
    float2 pair = curand_normal2(&state);
    rows.put(pair.x, pair.y);
    pair = curand_log_normal2(&state, -0.25f, 0.125f);
    rows.put(pair.x, pair.y);
}

template <class State> __device__ void put_doubles(Rows<double>& rows, State& state) {
    for (int i = 0; i < 3; ++i) rows.put(curand_normal_double(&state));
    for (int i = 0; i < 3; ++i) rows.put(curand_log_normal_double(&state, 0.25, 0.5));
    double2 pair = curand_normal2_double(&state);
    rows.put(pair.x, pair.y);
    pair = curand_log_normal2_double(&state, -0.25, 0.125);
    rows.put(pair.x, pair.y);
}

template <class State> __device__ void put_counts(Rows<unsigned>& rows, State& state) {
    const double means[] = {0.5, 7, 63.5, 64, 300, 4000, 4001, 100000};
    for (double mean : means) rows.put(curand_poisson(&state, mean));
    rows.put(curand(&state));
}

// launch: block 16
extern "C" __global__ void bits(const unsigned long long* n, double* xorwow, double* mrg, double* philox) {
    Rows<double> first(xorwow), second(mrg), third(philox);
    auto a = started<curandState>(n);
    put_exact(first, a);
    auto b = started<curandStateMRG32k3a>(n);
    put_exact(second, b);
    skipahead_subsequence(threadIdx.x, &b);
    second.put(curand(&b));
    auto c = started<curandStatePhilox4_32_10_t>(n);
    put_exact(third, c);
    uint4 words = curand4(&c);
    float4 floats = curand_uniform4(&c);
    double2 two = curand_uniform2_double(&c);
    auto four = curand_uniform4_double(&c);
    third.put(words.x, words.y, words.z, words.w, floats.x, floats.y, floats.z, floats.w, two.x, two.y, four.x, four.y, four.z, four.w);
    words = curand_Philox4x32_10(words, make_uint2(threadIdx.x, 7));
    third.put(words.x, words.y, words.z, words.w, _curand_uniform(words.x));
}

// launch: block 16, rtol 1e-5, atol 1e-5
extern "C" __global__ void normal_floats(float* out) {
    Rows<float> rows(out);
    curandStateXORWOW_t a;
    curandStateMRG32k3a_t b;
    curandStatePhilox4_32_10 c;
    curand_init(threadIdx.x, 0, 0, &a), curand_init(threadIdx.x, 0, 0, &b), curand_init(threadIdx.x, 0, threadIdx.x, &c);
    put_floats(rows, a), put_floats(rows, b), put_floats(rows, c);
    float4 normal = curand_normal4(&c), logs = curand_log_normal4(&c, 1.0f, 0.25f);
    rows.put(normal.x, normal.y, normal.z, normal.w, logs.x, logs.y, logs.z, logs.w);
}

// launch: block 16, rtol 1e-13, atol 1e-13
extern "C" __global__ void normal_doubles(double* out) {
    Rows<double> rows(out);
    curandState_t a;
    curandStateMRG32k3a b;
    curandStatePhilox4_32_10_t c;
    curand_init(threadIdx.x, 0, 0, &a), curand_init(threadIdx.x, 0, 0, &b), curand_init(threadIdx.x, 0, threadIdx.x, &c);
    put_doubles(rows, a), put_doubles(rows, b), put_doubles(rows, c);
    auto normal = curand_normal4_double(&c);
    auto logs = curand_log_normal4_double(&c, 1.0, 0.25);
    rows.put(normal.x, normal.y, normal.z, normal.w, logs.x, logs.y, logs.z, logs.w);
}

extern "C" __global__ void poisson(unsigned* xorwow, unsigned* mrg, unsigned* philox) {
    Rows<unsigned> first(xorwow), second(mrg), third(philox);
    curandState a;
    curandStateMRG32k3a b;
    curandStatePhilox4_32_10_t c;
    curand_init(threadIdx.x, 0, 0, &a), curand_init(threadIdx.x, 0, 0, &b), curand_init(threadIdx.x, 0, threadIdx.x, &c);
    put_counts(first, a), put_counts(second, b), put_counts(third, c);
}

// launch: rtol 1e-5, atol 1e-5
extern "C" __global__ void sobol(const unsigned* n, const unsigned long long* wide, unsigned long long* out, double* values) {
    Rows<unsigned long long> rows(out);
    Rows<double> reals(values);
    unsigned offset = threadIdx.x * threadIdx.x * 41;
    curandStateSobol32 a;
    curandStateScrambledSobol32 b;
    curandStateSobol64 c;
    curandStateScrambledSobol64 d;
    curand_init((unsigned*)n, offset, &a), curand_init((unsigned*)n + 32, n[99], offset, &b);
    curand_init((unsigned long long*)wide, offset, &c), curand_init((unsigned long long*)wide + 64, wide[200], offset, &d);
    for (int i = 0; i < 3; ++i) rows.put(curand(&a), curand(&b), curand(&c), curand(&d));
    skipahead(77u, &a), skipahead(77u, &b), skipahead(77ull, &c), skipahead(77ull, &d);
    rows.put(curand(&a), curand(&b), curand(&c), curand(&d), sizeof(a), sizeof(b), sizeof(c), sizeof(d));
    reals.put(curand_uniform(&a), curand_uniform(&b), curand_uniform(&c), curand_uniform(&d));
    reals.put(curand_uniform_double(&a), curand_uniform_double(&d));
    reals.put(curand_normal(&a), curand_normal(&d));
    reals.put(curand_normal_double(&b), curand_normal_double(&c));
    reals.put(curand_log_normal(&a, 0.5f, 0.25f), curand_log_normal_double(&c, 0.5, 0.25));
}
