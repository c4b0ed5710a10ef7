// Each test kernel runs in four threads. A thread reads a few small integers and appends its results to its own row.
#define TEST(name)                                               \
    __device__ void name##_body(const int* in, int* out);        \
    __global__ void name(const int* in, int* out)                \
    {                                                            \
        name##_body(in + 8 * threadIdx.x, out + 96 * threadIdx.x); \
    }                                                            \
    __device__ void name##_body(const int* in, int* out)
#define PUT(...) (*out++ = (int)(__VA_ARGS__))
