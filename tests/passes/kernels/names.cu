// Every kernel takes 64 inputs and writes 64 outputs, in one block of 32 threads.
#define aligned 3
typedef unsigned int uint;
typedef int local;
constexpr int size = 4;
enum Axis { x, y };
namespace other { constexpr int size = 5; struct Cell { int half; }; }
struct Cell { local global; int size; other::Cell Cell; };

__device__ int clamp(int value, int __low) { return value < __low ? __low : value; }
__device__ int get_local_id(int M_PI_F) { return M_PI_F + 1; }

__global__ void dot(const int* in, int* out)
{
    __shared__ int2 kernel[32];
    uint t = threadIdx.x;
    int barrier = in[t], min = 2, float8 = aligned, metal = size + other::size, clamp = ::clamp(barrier, 0);
    Cell Cell = {y, size, {x}};
    kernel[t] = make_int2(barrier, ::min(min, clamp));
    __syncthreads();
    {
        int outer = barrier;
        int barrier = outer + 1, barrier_ = 2, size = ::size + 1;
        out[t + 32] = barrier * barrier_ + size;
    }
    out[t] = kernel[t ^ 1].x + kernel[t].y + float8 + metal + Cell.global + Cell.size + Cell.Cell.half +
             get_local_id(1);
}
