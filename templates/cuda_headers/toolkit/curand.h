// cuRAND's host API, for C and C++. runtime/libraries/curand.cu defines it, and is linked into a program that calls it.
#pragma once
#define CURAND_H_
#include <cuda_runtime.h>
#include <transpile/curand/host_types.h>

#ifdef __cplusplus
extern "C" {
#endif

curandStatus_t curandCreateGenerator(curandGenerator_t* generator, curandRngType_t type);
curandStatus_t curandCreateGeneratorHost(curandGenerator_t* generator, curandRngType_t type);
curandStatus_t curandDestroyGenerator(curandGenerator_t generator);
curandStatus_t curandGetVersion(int* version);
curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream);
curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed);
curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset);
curandStatus_t curandSetGeneratorOrdering(curandGenerator_t generator, curandOrdering_t ordering);
curandStatus_t curandSetQuasiRandomGeneratorDimensions(curandGenerator_t generator, unsigned dimensions);
curandStatus_t curandGenerateSeeds(curandGenerator_t generator);
curandStatus_t curandGenerate(curandGenerator_t generator, unsigned* out, size_t count);
curandStatus_t curandGenerateLongLong(curandGenerator_t generator, unsigned long long* out, size_t count);
curandStatus_t curandGenerateUniform(curandGenerator_t generator, float* out, size_t count);
curandStatus_t curandGenerateUniformDouble(curandGenerator_t generator, double* out, size_t count);
curandStatus_t curandGenerateNormal(curandGenerator_t generator, float* out, size_t count, float mean, float deviation);
curandStatus_t curandGenerateNormalDouble(curandGenerator_t generator, double* out, size_t count, double mean, double deviation);
curandStatus_t curandGenerateLogNormal(curandGenerator_t generator, float* out, size_t count, float mean, float deviation);
curandStatus_t curandGenerateLogNormalDouble(curandGenerator_t generator, double* out, size_t count, double mean, double deviation);
curandStatus_t curandGeneratePoisson(curandGenerator_t generator, unsigned* out, size_t count, double mean);
curandStatus_t curandCreatePoissonDistribution(double mean, curandDiscreteDistribution_t* distribution);
curandStatus_t curandDestroyDistribution(curandDiscreteDistribution_t distribution);

#ifdef __cplusplus
}
#endif

// Unsupported. They let the host code around a launch be understood.
#ifdef __CUDA_ARCH__
constexpr curandRngType CURAND_RNG_PSEUDO_MTGP32{}, CURAND_RNG_PSEUDO_MT19937{}, CURAND_RNG_QUASI_SCRAMBLED_SOBOL32{},
    CURAND_RNG_QUASI_SCRAMBLED_SOBOL64{};
enum curandDirectionVectorSet_t { CURAND_DIRECTION_VECTORS_32_JOEKUO6, CURAND_DIRECTION_VECTORS_64_JOEKUO6 };
curandStatus_t curandGetDirectionVectors32(unsigned (**vectors)[32], curandDirectionVectorSet_t set);
curandStatus_t curandGetDirectionVectors64(unsigned long long (**vectors)[64], curandDirectionVectorSet_t set);
#endif
