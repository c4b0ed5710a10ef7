// The built-ins of CUDA's execution model: indices, barriers, fences and warps.

extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
constexpr int warpSize = 32;

extern "C" __device__ void __syncthreads();
__device__ int __syncthreads_count(int predicate);
__device__ int __syncthreads_and(int predicate);
__device__ int __syncthreads_or(int predicate);
__device__ void __syncwarp(unsigned mask = 0xffffffffu);
__device__ void __threadfence();
__device__ void __threadfence_block();
__device__ void __threadfence_system();
__device__ void __nanosleep(unsigned nanoseconds);

__device__ unsigned __activemask();
__device__ unsigned __ballot_sync(unsigned mask, int predicate);
__device__ int __any_sync(unsigned mask, int predicate);
__device__ int __all_sync(unsigned mask, int predicate);
__device__ inline int __uni_sync(unsigned mask, int predicate) { return __all_sync(mask, predicate) | !__any_sync(mask, predicate); }
__device__ unsigned __ballot(int predicate);
__device__ int __any(int predicate);
__device__ int __all(int predicate);

// These two are ours. CUDA reaches them through inline PTX and cooperative groups.
__device__ unsigned __laneid();
__device__ void __grid_sync();

#define TRANSPILE_SHUFFLE(name, T, Lane) \
    __device__ T name##_sync(unsigned mask, T value, Lane lane, int width = 32); \
    __device__ T name(T value, Lane lane, int width = 32);
#define TRANSPILE_SHUFFLES(T) \
    TRANSPILE_SHUFFLE(__shfl, T, int) \
    TRANSPILE_SHUFFLE(__shfl_up, T, unsigned) \
    TRANSPILE_SHUFFLE(__shfl_down, T, unsigned) \
    TRANSPILE_SHUFFLE(__shfl_xor, T, int)
#define TRANSPILE_SHUFFLES_AND_MATCHES(T) \
    TRANSPILE_SHUFFLES(T) \
    __device__ unsigned __match_any_sync(unsigned mask, T value); \
    __device__ unsigned __match_all_sync(unsigned mask, T value, int *predicate);
#define TRANSPILE_REDUCTION(name, T) __device__ T __reduce_##name##_sync(unsigned mask, T value);

TRANSPILE_SHUFFLES_AND_MATCHES(int)
TRANSPILE_SHUFFLES_AND_MATCHES(unsigned)
TRANSPILE_SHUFFLES_AND_MATCHES(long)
TRANSPILE_SHUFFLES_AND_MATCHES(unsigned long)
TRANSPILE_SHUFFLES_AND_MATCHES(long long)
TRANSPILE_SHUFFLES_AND_MATCHES(unsigned long long)
TRANSPILE_SHUFFLES_AND_MATCHES(float)
TRANSPILE_SHUFFLES_AND_MATCHES(double)
TRANSPILE_SHUFFLES(__half)
TRANSPILE_SHUFFLES(__half2)
TRANSPILE_SHUFFLES(__nv_bfloat16)
TRANSPILE_SHUFFLES(__nv_bfloat162)

TRANSPILE_REDUCTION(add, int)
TRANSPILE_REDUCTION(min, int)
TRANSPILE_REDUCTION(max, int)
TRANSPILE_REDUCTION(add, unsigned)
TRANSPILE_REDUCTION(min, unsigned)
TRANSPILE_REDUCTION(max, unsigned)
TRANSPILE_REDUCTION(and, unsigned)
TRANSPILE_REDUCTION(or, unsigned)
TRANSPILE_REDUCTION(xor, unsigned)
