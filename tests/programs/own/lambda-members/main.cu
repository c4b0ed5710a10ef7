// Device lambdas that capture their object, and those that a macro makes.
#include <cstdio>
#include <new>

template <class Body> __global__ void each(Body body) { body(threadIdx.x); }

#ifdef __CUDA_ARCH__
#define ADD(place, value) atomicAdd(place, value)
#else
#define ADD(place, value) (*(place) = -1)
#endif
#define FOR_ALL(i, n, ...) each<<<1, n>>>([=] __host__ __device__ (int i) { __VA_ARGS__ })

template <class T> struct Scale {
    T *data;
    char factor;
    __host__ __device__ T twice(T x) const { return 2 * x; }
    void copied(double bias) { each<<<1, 2>>>([=, *this] __device__ (int i) { data[i] = twice(this->factor) + bias + i; }); }
    void pointed_to() { each<<<1, 1>>>([this] __device__ (int) { factor += data[1]; }); }
};

int main() {
    int *x;
    void *place;
    cudaMallocManaged(&x, 4 * sizeof *x);
    cudaMallocManaged(&place, sizeof(Scale<int>));
    Scale<int>{x, 3}.copied(10.0);
    (new (place) Scale<int>{x, 1})->pointed_to();
    cudaMemset(x + 2, 0, 8);
    const float step = 0.1f;
    FOR_ALL(i, 32, int own = i * step * 10 + 0.5; ADD(x + 2, own););
    FOR_ALL(j, 4, ADD(&x[3], j););
    cudaDeviceSynchronize();
    printf("%d %d %d %d %d\n", x[0], x[1], x[2], x[3], ((Scale<int> *)place)->factor);
}
