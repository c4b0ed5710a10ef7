// Thrust's random engines and distributions, which give the same numbers as NVIDIA's.
#pragma once
#include <transpile/thrust.h>

namespace thrust::random {

template <class Word, Word Multiplier, Word Increment, Word Modulus> struct linear_congruential_engine {
    static_assert(sizeof(Word) == 4, "only engines of 32 bits are supported");
    typedef Word result_type;
    static constexpr Word min = Increment == 0 ? 1 : 0, max = Modulus - 1, default_seed = 1;
    static constexpr unsigned long long period = Modulus ? Modulus : 1ull << 32;
    Word state;

    __host__ __device__ explicit linear_congruential_engine(Word value = default_seed) { seed(value); }
    __host__ __device__ void seed(Word value = default_seed) { state = Increment == 0 && value % period == 0 ? 1 : value % period; }
    __host__ __device__ Word operator()() { return state = ((unsigned long long)Multiplier * state + Increment) % period; }
    // Two steps are one step with other constants, so this takes as long as the count has bits.
    __host__ __device__ void discard(unsigned long long count) {
        for (unsigned long long multiplier = Multiplier, increment = Increment; count != 0; count >>= 1) {
            if (count % 2) state = (multiplier * state + increment) % period;
            increment = (multiplier + 1) * increment % period;
            multiplier = multiplier * multiplier % period;
        }
    }
    __host__ __device__ bool operator==(const linear_congruential_engine& other) const { return state == other.state; }
    __host__ __device__ bool operator!=(const linear_congruential_engine& other) const { return state != other.state; }
};

typedef linear_congruential_engine<unsigned, 16807, 0, 2147483647> minstd_rand0;
typedef linear_congruential_engine<unsigned, 48271, 0, 2147483647> minstd_rand;
typedef minstd_rand default_random_engine;

// Tausworthe's generator.
template <class Word, size_t Bits, size_t Degree, size_t Lag, size_t Step> struct linear_feedback_shift_engine {
    typedef Word result_type;
    static constexpr Word min = 0, max = ~(Word)0 >> (8 * sizeof(Word) - Bits), default_seed = 341;
    Word state;

    __host__ __device__ explicit linear_feedback_shift_engine(Word value = default_seed) : state(value) {}
    __host__ __device__ void seed(Word value = default_seed) { state = value; }
    __host__ __device__ Word operator()() {
        return state = (state & max << (Bits - Degree) & max) << Step ^ ((state << Lag ^ state) & max) >> (Degree - Step);
    }
    __host__ __device__ void discard(unsigned long long count) {
        for (; count != 0; --count) (*this)();
    }
    __host__ __device__ bool operator==(const linear_feedback_shift_engine& other) const { return state == other.state; }
    __host__ __device__ bool operator!=(const linear_feedback_shift_engine& other) const { return state != other.state; }
};

template <class First, size_t FirstShift, class Second, size_t SecondShift = 0> struct xor_combine_engine {
    typedef typename First::result_type result_type;
    static constexpr result_type min = 0, max = ~(result_type)0;
    static_assert(First::max - First::min == max && FirstShift == 0, "only a first engine that fills its word is supported");
    First first;
    Second second;

    __host__ __device__ xor_combine_engine() {}
    __host__ __device__ explicit xor_combine_engine(result_type value) : first(value), second(value) {}
    __host__ __device__ void seed() { first.seed(), second.seed(); }
    __host__ __device__ void seed(result_type value) { first.seed(value), second.seed(value); }
    __host__ __device__ result_type operator()() { return (first() - First::min) << FirstShift ^ (second() - Second::min) << SecondShift; }
    __host__ __device__ void discard(unsigned long long count) { first.discard(count), second.discard(count); }
    __host__ __device__ const First& base1() const { return first; }
    __host__ __device__ const Second& base2() const { return second; }
};

// L'Ecuyer's three combined Tausworthe generators.
typedef xor_combine_engine<linear_feedback_shift_engine<unsigned, 32, 31, 13, 12>, 0,
                           xor_combine_engine<linear_feedback_shift_engine<unsigned, 32, 29, 2, 4>, 0,
                                              linear_feedback_shift_engine<unsigned, 32, 28, 3, 17>>> taus88;

// Each number is the difference of two earlier ones, less the last borrow.
template <class Word, size_t Bits, size_t ShortLag, size_t LongLag> struct subtract_with_carry_engine {
    typedef Word result_type;
    static constexpr Word min = 0, max = ((Word)1 << Bits) - 1, default_seed = 19780503;
    Word earlier[LongLag];
    unsigned oldest;
    bool borrow;

    __host__ __device__ explicit subtract_with_carry_engine(Word value = default_seed) { seed(value); }
    __host__ __device__ void seed(Word value = default_seed) {
        linear_congruential_engine<unsigned, 40014, 0, 2147483563> source((value ? value : default_seed) % 2147483563);
        for (Word& each : earlier) each = source() & max;
        oldest = 0, borrow = earlier[LongLag - 1] == 0;
    }
    __host__ __device__ Word operator()() {
        const Word recent = earlier[(oldest + LongLag - ShortLag) % LongLag], taken = earlier[oldest] + borrow;
        const Word next = earlier[oldest] = (recent - taken) & max;
        oldest = (oldest + 1) % LongLag, borrow = recent < taken;
        return next;
    }
    __host__ __device__ void discard(unsigned long long count) {
        for (; count != 0; --count) (*this)();
    }
};

// Of each `Block` numbers it gives the first `Used`.
template <class Engine, size_t Block, size_t Used> struct discard_block_engine {
    typedef typename Engine::result_type result_type;
    static constexpr result_type min = Engine::min, max = Engine::max;
    Engine engine;
    unsigned given = 0;

    __host__ __device__ discard_block_engine() {}
    __host__ __device__ explicit discard_block_engine(result_type value) : engine(value) {}
    __host__ __device__ void seed(result_type value = Engine::default_seed) { engine.seed(value), given = 0; }
    __host__ __device__ result_type operator()() {
        if (given == Used) engine.discard(Block - Used), given = 0;
        return ++given, engine();
    }
    __host__ __device__ void discard(unsigned long long count) {
        for (; count != 0; --count) (*this)();
    }
};

typedef subtract_with_carry_engine<unsigned, 24, 10, 24> ranlux24_base;
typedef subtract_with_carry_engine<unsigned long, 48, 5, 12> ranlux48_base;
typedef discard_block_engine<ranlux24_base, 223, 23> ranlux24;
typedef discard_block_engine<ranlux48_base, 389, 11> ranlux48;

// What the two uniform distributions share.
template <class Number> struct between_bounds {
    typedef Number result_type;
    typedef pair<Number, Number> param_type;
    Number low, high;

    __host__ __device__ void reset() {}
    __host__ __device__ Number a() const { return low; }
    __host__ __device__ Number b() const { return high; }
    __host__ __device__ Number(min)() const { return low; }
    __host__ __device__ Number(max)() const { return high; }
    __host__ __device__ param_type param() const { return {low, high}; }
    __host__ __device__ void param(const param_type& bounds) { low = bounds.first, high = bounds.second; }
};

template <class Real = double> struct uniform_real_distribution : between_bounds<Real> {
    __host__ __device__ explicit uniform_real_distribution(Real low = 0, Real high = 1) : between_bounds<Real>{low, high} {}
    template <class Engine> __host__ __device__ Real operator()(Engine& engine) const {
        return (Real)(engine() - Engine::min) / (1 + (Real)(Engine::max - Engine::min)) * (this->high - this->low) + this->low;
    }
    template <class Engine> __host__ __device__ Real operator()(Engine& engine, const pair<Real, Real>& bounds) const {
        return uniform_real_distribution(bounds.first, bounds.second)(engine);
    }
};

template <class Integer = int> struct uniform_int_distribution : between_bounds<Integer> {
    __host__ __device__ explicit uniform_int_distribution(Integer low = 0, Integer high = (std::make_unsigned_t<Integer>)-1 >> std::is_signed_v<Integer>)
        : between_bounds<Integer>{low, high} {}
    template <class Engine> __host__ __device__ Integer operator()(Engine& engine) const {
        return (Integer)uniform_real_distribution<double>((double)this->low, (double)this->high + 1)(engine);
    }
    template <class Engine> __host__ __device__ Integer operator()(Engine& engine, const pair<Integer, Integer>& bounds) const {
        return uniform_int_distribution(bounds.first, bounds.second)(engine);
    }
};

#ifdef TRANSPILE_CPP_FILE
// Without nvcc, Thrust draws these in pairs, by Box and Muller's method.
inline namespace in_cpp_file {

template <class Real = double> struct normal_distribution {
    typedef Real result_type;
    Real centre, deviation, spare = 0;
    bool has_spare = false;

    explicit normal_distribution(Real mean = 0, Real deviation = 1) : centre(mean), deviation(deviation) {}
    void reset() { has_spare = false; }
    Real mean() const { return centre; }
    Real stddev() const { return deviation; }
    template <class Engine> Real operator()(Engine& engine) {
        if (!(has_spare = !has_spare)) return centre + deviation * spare;
        uniform_real_distribution<Real> uniform;
        Real angle = (Real)6.283185307179586 * uniform(engine), radius = ::sqrt(-2 * ::log(1 - uniform(engine)));
        spare = radius * ::sin(angle);
        return centre + deviation * (radius * ::cos(angle));
    }
};

}
#else
// By the inverse of the distribution function, from whichever tail is nearer.
template <class Real = double> struct normal_distribution {
    typedef Real result_type;
    Real centre, deviation;

    __host__ __device__ explicit normal_distribution(Real mean = 0, Real deviation = 1) : centre(mean), deviation(deviation) {}
    __host__ __device__ void reset() {}
    __host__ __device__ Real mean() const { return centre; }
    __host__ __device__ Real stddev() const { return deviation; }
    __host__ __device__ pair<Real, Real> param() const { return {centre, deviation}; }
    template <class Engine> __host__ __device__ Real operator()(Engine& engine) const {
        typename Engine::result_type range = Engine::max - Engine::min, drawn = engine() - Engine::min;
        bool is_upper = drawn > range / 2;
        Real step = 1 / (Real)range, probability = (is_upper ? range - drawn : drawn) * step + step / 2;
        return centre + deviation * (Real)(is_upper ? 1.4142135623730951 : -1.4142135623730951) * erfcinv(2 * probability);
    }
};
#endif

}

namespace thrust {
using namespace random;
}
