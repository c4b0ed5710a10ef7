// Distributions that the host prepares, as Marsaglia's square histograms.
#pragma once
#include <transpile/curand/host_types.h>

// Its columns follow it in memory. With none, it is a normal distribution, rounded.
struct curandDiscreteDistribution_st {
    double mean, deviation;
    unsigned first, columns;
};

namespace transpile {

// Each is as likely as any other. It gives its own number for a draw below `limit`, and else `other`.
struct histogram_column {
    double limit;
    unsigned other;
};

__device__ inline unsigned from_histogram(curandDiscreteDistribution_t distribution, double uniform) {
    const unsigned own = uniform < 1 ? (unsigned)(uniform * distribution->columns) : distribution->columns - 1;
    const histogram_column column = ((const histogram_column*)(distribution + 1))[own];
    return distribution->first + (uniform < column.limit ? own : column.other);
}

__device__ inline unsigned from_normal(curandDiscreteDistribution_t distribution, double normal) {
    return __double2uint_rz(distribution->deviation * normal + distribution->mean + 0.5);
}

}
