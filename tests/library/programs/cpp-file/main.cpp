// The libraries' types in a file that nvcc does not compile.
#include <cuComplex.h>
#include <curand_kernel.h>
#include <thrust/complex.h>
#include <thrust/host_vector.h>
#include <thrust/random.h>
#include <thrust/shuffle.h>
#include <thrust/sort.h>

#include <cstdio>

int main() {
    thrust::host_vector<int> values(77);
    thrust::default_random_engine engine(5);
    for (int& value : values) value = engine() % 1000;
    thrust::sort(values.begin(), values.end());
    thrust::shuffle(values.begin(), values.end(), engine);
    printf("%d %d %d %f\n", values[0], values[1], values[76], thrust::normal_distribution<float>()(engine));
    printf("%f %f\n", thrust::abs(thrust::complex<float>(3, 4)), cuCimagf(cuCmulf(make_cuComplex(1, 2), make_cuComplex(3, 4))));
    printf("%zu\n", sizeof(curandState));
}
