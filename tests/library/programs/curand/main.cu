#include <curand.h>
#include <curand_kernel.h>

#include <cstdio>
#include <cstring>
#include <vector>

void* memory;
bool on_host;

template <class Type> std::vector<Type> drawn(size_t count) {
    std::vector<Type> values(count);
    if (on_host) memcpy(values.data(), memory, count * sizeof(Type));
    else cudaMemcpy(values.data(), memory, count * sizeof(Type), cudaMemcpyDeviceToHost);
    return values;
}

template <class Word> void show_bits(const char* name, curandStatus_t status, size_t count) {
    unsigned long long sum = 0;
    for (Word word : drawn<Word>(count)) sum = sum * 1000003 + word;
    printf("  %s: %d %llu\n", name, status, sum);
}

template <class Real> void show_ends(const char* name, curandStatus_t status, size_t count) {
    std::vector<Real> values = drawn<Real>(count);
    printf("  %s: %d %.6e %.6e %.6e\n", name, status, values[0], values[1], values[count - 1]);
}

void draw_all(curandRngType_t type, size_t many) {
    curandGenerator_t generator;
    (on_host ? curandCreateGeneratorHost : curandCreateGenerator)(&generator, type);
    printf("generator %d\n", type);
    show_bits<unsigned>("with no seed", curandGenerate(generator, (unsigned*)memory, 3), 3);
    curandSetPseudoRandomGeneratorSeed(generator, 0x123456789abull);
    curandSetGeneratorOffset(generator, 70003);
    show_bits<unsigned>("floats", curandGenerateUniform(generator, (float*)memory, 4999), 4999);
    show_ends<float>("normal", curandGenerateNormal(generator, (float*)memory, 9002, 3, 2), 9002);
    show_bits<unsigned long long>("doubles", curandGenerateUniformDouble(generator, (double*)memory, 5001), 5001);
    show_ends<double>("log-normal", curandGenerateLogNormalDouble(generator, (double*)memory, 6, 1, 0.5), 6);
    show_bits<unsigned>("more than one round", curandGenerate(generator, (unsigned*)memory, many), many);
    printf("  odd count: %d\n", curandGenerateNormal(generator, (float*)memory, 3, 0, 1));
    curandSetPseudoRandomGeneratorSeed(generator, 7);
    curandSetGeneratorOrdering(generator, CURAND_ORDERING_PSEUDO_LEGACY);
    show_bits<unsigned>("seeded again", curandGenerate(generator, (unsigned*)memory, 5000), 5000);
    curandDestroyGenerator(generator);
}

void draw_points(curandRngType_t type) {
    curandGenerator_t generator;
    (on_host ? curandCreateGeneratorHost : curandCreateGenerator)(&generator, type);
    printf("generator %d: %d\n", type, curandSetPseudoRandomGeneratorSeed(generator, 1));
    show_bits<unsigned>("floats", curandGenerateUniform(generator, (float*)memory, 77), 77);
    curandSetQuasiRandomGeneratorDimensions(generator, 13);
    show_bits<unsigned long long>("more dimensions", curandGenerateUniformDouble(generator, (double*)memory, 130), 130);
    curandSetGeneratorOffset(generator, 0x7654321f);
    show_bits<unsigned>("words", curandGenerate(generator, (unsigned*)memory, 26), 26);
    show_bits<unsigned long long>("long words", curandGenerateLongLong(generator, (unsigned long long*)memory, 26), 26);
    curandGenerateSeeds(generator);
    show_ends<float>("normal", curandGenerateNormal(generator, (float*)memory, 39, 30, 2), 39);
    show_ends<double>("log-normal", curandGenerateLogNormalDouble(generator, (double*)memory, 13, 1, 0.5), 13);
    printf("  part of a point: %d\n", curandGenerateUniform(generator, (float*)memory, 14));
    curandDestroyGenerator(generator);
}

__global__ void draw_counts(curandDiscreteDistribution_t distribution, unsigned* out) {
    curandState plain;
    curandStatePhilox4_32_10_t philox;
    curand_init(7, threadIdx.x, 0, &plain), curand_init(7, threadIdx.x, 1, &philox);
    out[threadIdx.x] = curand_discrete(&plain, distribution);
    out[32 + threadIdx.x] = curand_discrete(&philox, distribution);
    ((uint4*)(out + 64))[threadIdx.x] = curand_discrete4(&philox, distribution);
}

void draw_poisson(double mean) {
    curandDiscreteDistribution_t distribution;
    const curandStatus_t status = curandCreatePoissonDistribution(mean, &distribution);
    printf("mean %g: %d\n", mean, status);
    if (status) return;
    draw_counts<<<1, 32>>>(distribution, (unsigned*)memory);
    show_bits<unsigned>("in a kernel", curandDestroyDistribution(distribution), 192);
    for (auto type : {CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_RNG_PSEUDO_MRG32K3A}) {
        curandGenerator_t generator;
        curandCreateGenerator(&generator, type);
        for (size_t count : {5001, 4000}) show_bits<unsigned>("counts", curandGeneratePoisson(generator, (unsigned*)memory, count, mean), 40);
        curandDestroyGenerator(generator);
    }
}

// Each letter is a call: a seed, another seed, an offset, an ordering, new states, or a draw of that many numbers.
void change_settings(const char* calls) {
    curandGenerator_t generator;
    unsigned numbers[9];
    curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10);
    for (const char* call = calls; *call; ++call) {
        if (*call == 's' || *call == 't') curandSetPseudoRandomGeneratorSeed(generator, *call);
        else if (*call == 'o') curandSetGeneratorOffset(generator, 0);
        else if (*call == 'l') curandSetGeneratorOrdering(generator, CURAND_ORDERING_PSEUDO_LEGACY);
        else if (*call == 'g') curandGenerateSeeds(generator);
        else curandGenerate(generator, numbers, *call - '0');
    }
    printf("%s: %u\n", calls, numbers[0]);
    curandDestroyGenerator(generator);
}

int main(int count, char**) {
    std::vector<unsigned> host_memory(300000);
    on_host = count > 1;
    if (on_host) memory = host_memory.data();
    else cudaMalloc(&memory, 300000 * sizeof(unsigned));
    draw_all(CURAND_RNG_PSEUDO_MRG32K3A, 90001);
    draw_all(CURAND_RNG_PSEUDO_PHILOX4_32_10, 270001);
    draw_points(CURAND_RNG_QUASI_SOBOL32);
    draw_points(CURAND_RNG_QUASI_SOBOL64);
    for (double mean : {0.0, 4.5, 1999.0, 2000.0})
        if (!on_host) draw_poisson(mean);
    on_host = true;
    memory = host_memory.data();
    draw_all(CURAND_RNG_PSEUDO_DEFAULT, 9001);
    for (const char* calls : {"s3t1", "s9s1", "s9t1", "2o1", "l9l1", "9g1"}) change_settings(calls);
}
