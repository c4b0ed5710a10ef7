// cuRAND's host generators. Each is a row of subsequences, its lanes, which take turns to draw one group of numbers.
#include <curand.h>
#include <curand_kernel.h>
#include <transpile/curand/host_types.h>

#include <math.h>
#include <stdio.h>
#include <type_traits>
#include <vector>

struct curandGenerator_st {
    curandRngType_t type;
    bool writes_to_host;
    curandOrdering_t ordering = CURAND_ORDERING_PSEUDO_DEFAULT;
    bool is_seeded = false;
    cudaStream_t stream = 0;
    unsigned long long seed = 0;
    unsigned long long offset = 0;  // where seeding starts; drawing moves it on
    unsigned lane = 0, used = 0;    // whose turn it is, and how much of its group was given out
    unsigned dimensions = 1;
    void* states = nullptr;
};

namespace transpile {

template <class State> constexpr bool is_philox = std::is_same<State, curandStatePhilox4_32_10>::value;
template <class State> constexpr bool is_sobol = std::is_same<State, curandStateSobol32>::value || std::is_same<State, curandStateSobol64>::value;

template <class Value> struct uniform_numbers {
    template <class State> static constexpr int group = is_philox<State> ? 4 : 1;

    template <class State> __device__ void draw(State* state, Value* values) const {
        if constexpr (std::is_same<Value, double>::value && is_philox<State>) {
            double4 four = curand_uniform4_double(state);
            values[0] = four.x, values[1] = four.y, values[2] = four.z, values[3] = four.w;
        } else if constexpr (is_philox<State>) {
            uint4 four = curand4(state);
            unsigned bits[4] = {four.x, four.y, four.z, four.w};
            for (int i = 0; i < 4; ++i) values[i] = std::is_same<Value, float>::value ? (Value)_curand_uniform(bits[i]) : (Value)bits[i];
        } else if constexpr (std::is_same<Value, double>::value) {
            values[0] = curand_uniform_double(state);
        } else if constexpr (std::is_same<Value, float>::value) {
            values[0] = curand_uniform(state);
        } else {
            values[0] = curand(state);
        }
    }
};

template <class Value> struct normal_numbers {
    template <class State> static constexpr int group = is_philox<State> ? 4 : 2;
    Value mean, deviation;
    bool is_logarithm;

    __device__ Value scaled(Value normal) const {
        Value value = fma(normal, deviation, mean);
        return is_logarithm ? exp(value) : value;
    }
    template <class State> __device__ void draw(State* state, Value* values) const {
        for (int i = 0; i < group<State>; i += 2) {
            if constexpr (is_sobol<State>) {
                values[i] = scaled(std::is_same<Value, double>::value ? curand_normal_double(state) : curand_normal(state));
            } else if constexpr (std::is_same<Value, double>::value) {
                double2 pair = curand_normal2_double(state);
                values[i] = scaled(pair.x), values[i + 1] = scaled(pair.y);
            } else {
                float2 pair = curand_normal2(state);
                values[i] = scaled(pair.x), values[i + 1] = scaled(pair.y);
            }
        }
    }
};

// Unlike `curand_discrete`, the normal numbers that it rounds are floats.
struct discrete_numbers {
    template <class State> static constexpr int group = is_philox<State> ? 4 : 1;
    curandDiscreteDistribution_t distribution;

    template <class State> __device__ void draw(State* state, unsigned* values) const {
        if (distribution->columns) {
            uniform_numbers<unsigned>().draw(state, values);
            for (int i = 0; i < group<State>; ++i) values[i] = from_histogram(distribution, _curand_uniform_double(values[i]));
        } else {
            for (int i = 0; i < group<State>; ++i) values[i] = from_normal(distribution, curand_normal(state));
        }
    }
};

// Sweep after sweep, each column that is short is filled from the last that is too tall.
inline std::vector<histogram_column> squared(std::vector<double> chances) {
    const unsigned count = chances.size();
    const double height = 1.0 / count;
    std::vector<histogram_column> columns;
    std::vector<unsigned> tall;
    for (unsigned own = 0; own < count; ++own) {
        columns.push_back({(own + 1) * height, own});
        if (chances[own] > height) tall.push_back(own);
    }
    for (unsigned own = 0, idle = 0; !tall.empty() && idle < count; own = (own + 1) % count, ++idle) {
        if (columns[own].other != own || chances[own] > height) continue;
        columns[own] = {own * height + chances[own], tall.back()};
        if ((chances[tall.back()] -= height - chances[own]) <= height) tall.pop_back();
        idle = 0;
    }
    return columns;
}

// `turns` groups have been drawn in all.
template <class State> __global__ void seed_lanes(State* states, unsigned long long seed, unsigned long long turns) {
    unsigned lane = blockIdx.x * blockDim.x + threadIdx.x, lanes = gridDim.x * blockDim.x;
    State state;
    curand_init(seed, lane, (turns / lanes + (lane < turns % lanes)) * (is_philox<State> ? 4 : 1), &state);
    states[lane] = state;
}

// A lane moves on only when all of its group has been given out.
template <class State, class Value, class Numbers>
__global__ void draw_in_turn(State* states, unsigned lanes, unsigned first_lane, unsigned used, Numbers numbers, Value* out, long long count) {
    constexpr int group = Numbers::template group<State>;
    unsigned turn = blockIdx.x * blockDim.x + threadIdx.x, lane = (first_lane + turn) % lanes;
    State state = states[lane], kept = state;
    for (long long first = (long long)turn * group - used; first < count; first += (long long)lanes * group) {
        Value values[group];
        numbers.draw(&state, values);
        for (int i = 0; i < group; ++i)
            if (first + i >= 0 && first + i < count) out[first + i] = values[i];
        if (first + group <= count) kept = state;
    }
    states[lane] = kept;
}

constexpr unsigned lanes_per_block = 64, most_lanes = 81920;

inline unsigned lane_count(curandGenerator_t generator) {
    if (generator->type == CURAND_RNG_PSEUDO_PHILOX4_32_10) return 65536;
    return generator->type == CURAND_RNG_PSEUDO_MRG32K3A && generator->ordering != CURAND_ORDERING_PSEUDO_LEGACY ? most_lanes : 4096;
}

// Philox counts its offset in numbers, and the others count theirs in groups. At offset 0 it stays where it was in its group.
template <class State> curandStatus_t seed_generator(curandGenerator_t generator) {
    if (generator->is_seeded) return CURAND_STATUS_SUCCESS;
    if (!generator->states && cudaMalloc(&generator->states, most_lanes * sizeof(State)) != cudaSuccess) return CURAND_STATUS_ALLOCATION_FAILED;
    unsigned lanes = lane_count(generator), unit = is_philox<State> ? 4 : 1;
    unsigned long long turns = generator->offset / unit;
    seed_lanes<<<lanes / lanes_per_block, lanes_per_block, 0, generator->stream>>>((State*)generator->states, generator->seed, turns);
    generator->lane = turns % lanes;
    if (generator->offset != 0) generator->used = generator->offset % unit;
    generator->is_seeded = true;
    return CURAND_STATUS_SUCCESS;
}

template <class State, class Value, class Numbers> curandStatus_t generate_with(curandGenerator_t generator, Value* out, size_t count, Numbers numbers) {
    constexpr int group = Numbers::template group<State>;
    if (!is_philox<State> && count % group != 0) return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
    if (curandStatus_t status = seed_generator<State>(generator)) return status;
    if (count == 0) return CURAND_STATUS_SUCCESS;
    unsigned lanes = lane_count(generator);
    size_t end = generator->used + count, blocks = (end / group < lanes ? end / group : lanes - 1) / lanes_per_block + 1;
    draw_in_turn<<<blocks, lanes_per_block, 0, generator->stream>>>((State*)generator->states, lanes, generator->lane, generator->used, numbers,
                                                                     out, count);
    generator->lane = (generator->lane + end / group) % lanes;
    generator->used = end % group;
    generator->offset += end / group;
    return CURAND_STATUS_SUCCESS;
}

// Joe and Kuo's primitive polynomial and first direction numbers for each dimension after the first.
constexpr struct {
    unsigned polynomial, numbers[5];
} sobol_starts[] = {
    {3, {1}}, {7, {1, 3}}, {11, {1, 3, 1}}, {13, {1, 1, 1}}, {19, {1, 1, 3, 3}}, {25, {1, 3, 5, 13}},
    {37, {1, 1, 5, 5, 17}}, {41, {1, 1, 5, 5, 5}}, {47, {1, 1, 7, 11, 19}}, {55, {1, 1, 5, 1, 1}}, {59, {1, 1, 1, 3, 11}}, {61, {1, 3, 5, 5, 31}},
};
constexpr unsigned most_dimensions = sizeof(sobol_starts) / sizeof(*sobol_starts) + 1;

template <class Word> sobol_state<Word, false> first_of_dimension(unsigned dimension) {
    constexpr int bits = 8 * sizeof(Word);
    sobol_state<Word, false> state = {};
    Word* vectors = state.direction_vectors;
    unsigned polynomial = dimension ? sobol_starts[dimension - 1].polynomial : 0;
    int degree = dimension ? 31 - __builtin_clz(polynomial) : bits;
    for (int i = 0; i < bits; ++i) {
        if (i < degree) vectors[i] = (Word)(dimension ? sobol_starts[dimension - 1].numbers[i] : 1) << (bits - 1 - i);
        else vectors[i] = vectors[i - degree] >> degree;
        for (int back = 1; i >= degree && back <= degree; ++back)
            if (polynomial >> (degree - back) & 1) vectors[i] ^= vectors[i - back];
    }
    return state;
}

template <class Word, class Value, class Numbers>
__global__ void draw_points(sobol_state<Word, false> state, unsigned long long offset, Numbers numbers, Value* out, size_t count) {
    size_t point = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (point >= count) return;
    skipahead(offset + point, &state);
    numbers.draw(&state, out + point);
}

// All the points of one dimension come before those of the next.
template <class Word, class Value, class Numbers> curandStatus_t generate_points(curandGenerator_t generator, Value* out, size_t count, Numbers numbers) {
    if (std::is_integral<Value>::value && sizeof(Value) != sizeof(Word)) return CURAND_STATUS_TYPE_ERROR;
    if (generator->dimensions > most_dimensions) return CURAND_STATUS_OUT_OF_RANGE;
    if (count % generator->dimensions != 0) return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
    size_t points = count / generator->dimensions;
    for (unsigned dimension = 0; points != 0 && dimension < generator->dimensions; ++dimension)
        draw_points<<<(points - 1) / lanes_per_block + 1, lanes_per_block, 0, generator->stream>>>(
            first_of_dimension<Word>(dimension), generator->offset, numbers, out + dimension * points, points);
    generator->offset += points;
    return CURAND_STATUS_SUCCESS;
}

inline bool is_quasi(curandGenerator_t generator) { return generator->type >= CURAND_RNG_QUASI_DEFAULT; }

template <class Value, class Numbers> curandStatus_t generate_on_device(curandGenerator_t generator, Value* out, size_t count, Numbers numbers) {
    if (generator->type == CURAND_RNG_QUASI_SOBOL64) return generate_points<unsigned long long>(generator, out, count, numbers);
    if constexpr (std::is_same<Value, unsigned long long>::value) {
        return CURAND_STATUS_TYPE_ERROR;
    } else {
        if (is_quasi(generator)) return generate_points<unsigned>(generator, out, count, numbers);
        if (generator->type == CURAND_RNG_PSEUDO_PHILOX4_32_10) return generate_with<curandStatePhilox4_32_10>(generator, out, count, numbers);
        if (generator->type == CURAND_RNG_PSEUDO_MRG32K3A) return generate_with<curandStateMRG32k3a>(generator, out, count, numbers);
        return generate_with<curandStateXORWOW>(generator, out, count, numbers);
    }
}

template <class Value, class Numbers> curandStatus_t generate_numbers(curandGenerator_t generator, Value* out, size_t count, Numbers numbers) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    Value* on_device = out;
    bool is_staged = generator->writes_to_host && count != 0;
    if (is_staged && cudaMalloc(&on_device, count * sizeof(Value)) != cudaSuccess) return CURAND_STATUS_ALLOCATION_FAILED;
    curandStatus_t status = generate_on_device(generator, on_device, count, numbers);
    if (is_staged) {
        cudaStreamSynchronize(generator->stream);
        if (status == CURAND_STATUS_SUCCESS) cudaMemcpy(out, on_device, count * sizeof(Value), cudaMemcpyDeviceToHost);
        cudaFree(on_device);
    }
    return cudaPeekAtLastError() == cudaErrorLaunchFailure ? CURAND_STATUS_LAUNCH_FAILURE : status;
}

// A setting that it already has changes nothing.
template <class Setting> curandStatus_t change_generator(curandGenerator_t generator, Setting curandGenerator_st::*setting, Setting value) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    if (generator->*setting != value) generator->is_seeded = false;
    generator->*setting = value;
    return CURAND_STATUS_SUCCESS;
}

inline curandStatus_t create_generator(curandGenerator_t* generator, curandRngType_t type, bool writes_to_host) {
    bool is_known = type == CURAND_RNG_PSEUDO_DEFAULT || type == CURAND_RNG_PSEUDO_XORWOW || type == CURAND_RNG_PSEUDO_MRG32K3A ||
                    type == CURAND_RNG_PSEUDO_PHILOX4_32_10 || type == CURAND_RNG_QUASI_DEFAULT || type == CURAND_RNG_QUASI_SOBOL32 ||
                    type == CURAND_RNG_QUASI_SOBOL64;
    *generator = is_known ? new curandGenerator_st{type, writes_to_host} : nullptr;
    return is_known ? CURAND_STATUS_SUCCESS : CURAND_STATUS_TYPE_ERROR;
}

}

curandStatus_t curandCreateGenerator(curandGenerator_t* generator, curandRngType_t type) {
    return transpile::create_generator(generator, type, false);
}

curandStatus_t curandCreateGeneratorHost(curandGenerator_t* generator, curandRngType_t type) {
    return transpile::create_generator(generator, type, true);
}

curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    cudaFree(generator->states);
    delete generator;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandGetVersion(int* version) {
    *version = 10400;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream) {
    if (!generator) return CURAND_STATUS_NOT_INITIALIZED;
    generator->stream = stream;
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed) {
    if (generator && transpile::is_quasi(generator)) return CURAND_STATUS_TYPE_ERROR;
    return transpile::change_generator(generator, &curandGenerator_st::seed, seed);
}

curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset) {
    if (generator) generator->used = 0, generator->is_seeded = false;
    return transpile::change_generator(generator, &curandGenerator_st::offset, offset);
}

curandStatus_t curandSetGeneratorOrdering(curandGenerator_t generator, curandOrdering_t ordering) {
    if (generator && transpile::is_quasi(generator)) return ordering == CURAND_ORDERING_QUASI_DEFAULT ? CURAND_STATUS_SUCCESS : CURAND_STATUS_OUT_OF_RANGE;
    if (ordering != CURAND_ORDERING_PSEUDO_LEGACY && ordering != CURAND_ORDERING_PSEUDO_BEST && ordering != CURAND_ORDERING_PSEUDO_DEFAULT) return CURAND_STATUS_OUT_OF_RANGE;
    return transpile::change_generator(generator, &curandGenerator_st::ordering, ordering);
}

// Past our last dimension the generator draws nothing, rather than the points of fewer dimensions.
curandStatus_t curandSetQuasiRandomGeneratorDimensions(curandGenerator_t generator, unsigned dimensions) {
    if (generator && !transpile::is_quasi(generator)) return CURAND_STATUS_TYPE_ERROR;
    if (dimensions == 0 || dimensions > 20000) return CURAND_STATUS_OUT_OF_RANGE;
    curandStatus_t status = transpile::change_generator(generator, &curandGenerator_st::dimensions, dimensions);
    if (dimensions <= transpile::most_dimensions) return status;
    fprintf(stderr, "transpile: a Sobol generator of more than %u dimensions is unsupported\n", transpile::most_dimensions);
    return CURAND_STATUS_OUT_OF_RANGE;
}

curandStatus_t curandGenerate(curandGenerator_t generator, unsigned* out, size_t count) {
    return transpile::generate_numbers(generator, out, count, transpile::uniform_numbers<unsigned>());
}

curandStatus_t curandGenerateLongLong(curandGenerator_t generator, unsigned long long* out, size_t count) {
    return transpile::generate_numbers(generator, out, count, transpile::uniform_numbers<unsigned long long>());
}

curandStatus_t curandGenerateSeeds(curandGenerator_t generator) {
    if (generator) generator->is_seeded = false;
    return curandGenerateUniform(generator, nullptr, 0);
}

curandStatus_t curandGenerateUniform(curandGenerator_t generator, float* out, size_t count) {
    return transpile::generate_numbers(generator, out, count, transpile::uniform_numbers<float>());
}

curandStatus_t curandGenerateUniformDouble(curandGenerator_t generator, double* out, size_t count) {
    return transpile::generate_numbers(generator, out, count, transpile::uniform_numbers<double>());
}

curandStatus_t curandGenerateNormal(curandGenerator_t generator, float* out, size_t count, float mean, float deviation) {
    return transpile::generate_numbers(generator, out, count, transpile::normal_numbers<float>{mean, deviation, false});
}

curandStatus_t curandGenerateNormalDouble(curandGenerator_t generator, double* out, size_t count, double mean, double deviation) {
    return transpile::generate_numbers(generator, out, count, transpile::normal_numbers<double>{mean, deviation, false});
}

curandStatus_t curandGenerateLogNormal(curandGenerator_t generator, float* out, size_t count, float mean, float deviation) {
    return transpile::generate_numbers(generator, out, count, transpile::normal_numbers<float>{mean, deviation, true});
}

curandStatus_t curandGenerateLogNormalDouble(curandGenerator_t generator, double* out, size_t count, double mean, double deviation) {
    return transpile::generate_numbers(generator, out, count, transpile::normal_numbers<double>{mean, deviation, true});
}

// A histogram has a column for every count whose chance is not zero as a double.
curandStatus_t curandCreatePoissonDistribution(double mean, curandDiscreteDistribution_t* distribution) {
    if (!distribution) return CURAND_STATUS_NOT_INITIALIZED;
    if (!(mean > 0 && mean <= 400000)) return CURAND_STATUS_OUT_OF_RANGE;
    curandDiscreteDistribution_st head = {mean, sqrt(mean), 0, 0};
    std::vector<double> chances;
    for (unsigned count = 0; mean < 2000; ++count) {
        const double chance = exp(count * log(mean) - mean - lgamma(count + 1.0));
        if (chance > 0) chances.push_back(chance);
        else if (count < mean) ++head.first;
        else break;
    }
    const std::vector<transpile::histogram_column> columns = transpile::squared(chances);
    const size_t bytes = columns.size() * sizeof(transpile::histogram_column);
    head.columns = columns.size();
    if (cudaMalloc(distribution, sizeof head + bytes) != cudaSuccess) return CURAND_STATUS_ALLOCATION_FAILED;
    cudaMemcpy(*distribution, &head, sizeof head, cudaMemcpyHostToDevice);
    if (bytes) cudaMemcpy(*distribution + 1, columns.data(), bytes, cudaMemcpyHostToDevice);
    return CURAND_STATUS_SUCCESS;
}

curandStatus_t curandDestroyDistribution(curandDiscreteDistribution_t distribution) {
    return distribution && cudaFree(distribution) == cudaSuccess ? CURAND_STATUS_SUCCESS : CURAND_STATUS_NOT_INITIALIZED;
}

curandStatus_t curandGeneratePoisson(curandGenerator_t generator, unsigned* out, size_t count, double mean) {
    if (generator && transpile::is_quasi(generator)) {
        fprintf(stderr, "transpile: Poisson numbers from a Sobol generator are unsupported\n");
        return CURAND_STATUS_TYPE_ERROR;
    }
    curandDiscreteDistribution_t distribution = nullptr;
    curandStatus_t status = curandCreatePoissonDistribution(mean, &distribution);
    if (status == CURAND_STATUS_SUCCESS) status = transpile::generate_numbers(generator, out, count, transpile::discrete_numbers{distribution});
    cudaFree(distribution);
    return status;
}
