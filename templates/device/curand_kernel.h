// Only HIP has cuRAND's device API. It is declared so that the rest of a kernel that uses it is understood.
#pragma once

#define TRANSPILE_GENERATOR(name, words) typedef struct name { unsigned state[words]; } name##_t;
TRANSPILE_GENERATOR(curandStateXORWOW, 12)
TRANSPILE_GENERATOR(curandStateMRG32k3a, 12)
TRANSPILE_GENERATOR(curandStatePhilox4_32_10, 16)
TRANSPILE_GENERATOR(curandStateSobol32, 35)
TRANSPILE_GENERATOR(curandStateSobol64, 134)
#undef TRANSPILE_GENERATOR
typedef curandStateXORWOW curandState, curandState_t;
typedef unsigned curandDirectionVectors32_t[32];
typedef unsigned long long curandDirectionVectors64_t[64];

template <class... Arguments> __device__ void curand_init(Arguments...);
template <class State> __device__ void skipahead(unsigned long long, State *);
template <class State> __device__ unsigned curand(State *);
template <class State> __device__ uint4 curand4(State *);
template <class State> __device__ unsigned curand_poisson(State *, double);
template <class State> __device__ float curand_uniform(State *);
template <class State> __device__ float4 curand_uniform4(State *);
template <class State> __device__ double curand_uniform_double(State *);
template <class State> __device__ float curand_normal(State *);
template <class State> __device__ float2 curand_normal2(State *);
template <class State> __device__ float4 curand_normal4(State *);
template <class State> __device__ double curand_normal_double(State *);
template <class State> __device__ float curand_log_normal(State *, float, float);
