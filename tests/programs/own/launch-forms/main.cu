// The ways of defining and launching a kernel.
#include <cstdio>
#include <type_traits>

#define KERNEL extern "C" __global__ void
#define DEFINE_FILL(name, value) __global__ void fill_##name(int *out) { out[threadIdx.x] = value; }
#define BOTH __host__ __device__ __forceinline__

enum class Mode { plain, twice };
struct Pair { int a, b; };
struct Adder {
    int by;
    __host__ __device__ Adder(int amount) : by(amount) {}
    __device__ Adder(int a, int b) : by{a + b + (int)threadIdx.x} {}
    __device__ int operator()(int x) const { return __popc(x) + by; }
    __device__ operator int() const { return __clz(by); }
};
template <class T> struct Twice { __device__ static T of(T x) { return x + x; } };

BOTH int triple(int x) {
#ifdef __CUDA_ARCH__
    return __mul24(x, 3);
#else
    return x * 3;
#endif
}
__device__ int negate(int x) { return -x; }

KERNEL by_macro(int *out) { out[0] = triple(5); }
DEFINE_FILL(seven, 7)
__global__ void scale(int *out, int scale, float, const Pair = {1, 2}) { out[0] *= scale; }
__global__ void overloaded(int *out, int x) { out[0] = x; }
__global__ void overloaded(int *out, Pair p) { out[0] = p.a * p.b; }
static void __global__ __launch_bounds__(64, 2) rows(int (*grid)[2], const int unsized[]) { grid[0][1] = unsized[0] + 1; }
__device__ int calls = 0, totals[2] = {5, 6};
__global__ void no_parameters(void) { calls += totals[1]; }
__global__ void by_reference(int &out) { out = 41; }

namespace outer { inline namespace v1 { namespace {
__constant__ Pair factors = {2, 3};
template <typename T, Mode mode = Mode::twice, bool add = true, char tag = '>'>
__global__ void configured(T *__restrict__ out, const T *const __restrict__ in) {
    out[0] = (mode == Mode::twice ? factors.a : factors.b) * in[0] + add + tag;
}
}}}

template <class T, typename = typename std::enable_if<std::is_integral<T>::value>::type>
__global__ void special(T *out) { out[0] = 1; }
template <> __global__ void special<unsigned>(unsigned *out) { out[0] = 2; }
template <class T> __global__ void pick(int *out, T) { out[0] = sizeof(T); }
template <class T> __global__ void pick(int *out, T, T) { out[0] = 100 + sizeof(T); }
template <class... Values> __global__ void sum(int *out, Values... values) { out[0] = (values + ...); }
template <template <class> class Op> __global__ void through(int *out) { out[0] = Op<int>::of(21); }
template <int (*function)(int)> __global__ void calling(int *out) { out[0] = function(9); }
template <class F> __global__ void apply(int *out, F f) { out[0] = f(7) + Adder(1, 2); }

int *d;
void show(const char *what, int at = 0) {
    int value;
    const cudaError_t status = cudaMemcpy(&value, d + at, sizeof value, cudaMemcpyDeviceToHost);
    printf("%s %d %d %d\n", what, value, status, cudaGetLastError());
}
int next_block() { static int size = 0; return ++size; }
int launch_inside() { fill_seven<<<1, 4>>>(d); return 3; }
template <class T> void returns(T *out) { return special<<<1, 1>>>(out); }

int main() {
    cudaMalloc(&d, 64);
    by_macro<<<1, 1>>>(d), show("macro");
    if (triple(1) == 3) fill_seven<<<dim3(1, 1), 2, 0, NULL>>>(d); else fill_seven<<<1, 1>>>(nullptr);
    show("pasted", 1);
    ::scale << <1, 1 >> > (d, 6, 0.f); show("spaced");
    scale<<<1, next_block()>>>(d, launch_inside(), 0); show("nested");
    overloaded<<<1, 1>>>(d, 4); show("int");
    overloaded<<<1, 1>>>(d, {4, 5}); show("pair");
    rows<<<1, (128 >> 1)>>>((int (*)[2])d, d); show("rows", 1);
    no_parameters<<<1, 1>>>();
    cudaMemcpyFromSymbol(d, calls, sizeof(int), 0, cudaMemcpyDeviceToDevice); show("symbols");
    by_reference<<<1, 1>>>(d[1]); show("reference", 1);
    outer::configured<<<1, 1>>>(d, d + 1); show("defaults");
    const Pair others = {10, 20};
    cudaMemcpyToSymbol(outer::factors, &others, sizeof others);
    outer::configured<int, Mode::plain, false, '\n'><<<1, 1>>>(d, d + 1); show("given");
    returns(d); show("primary");
    returns((unsigned *)d); show("specialized");
    pick<<<1, 1>>>(d, 1.0); show("one");
    pick<<<1, 1>>>(d, 'a', 'b'); show("two");
    sum<<<1, 1>>>(d, 1, 2L, (short)3); show("pack");
    through<Twice><<<1, 1>>>(d); show("template");
    calling<negate><<<1, 1>>>(d); show("function");
    apply<<<1, 1>>>(d, Adder(10)); show("functor");

    struct { void (*kernel)(int *); } table[] = {{by_macro}, {through<Twice>}};
    for (int i = 0; i < 2; ++i) table[i].kernel<<<1, 1>>>(d), show("table");
    if (d) (*table->kernel)<<<1, 1>>>(d);
    show("dereferenced");
    char c = 'x';
    void *arguments[] = {&d, &c};
    cudaLaunchKernel((void *)(void (*)(int *, char))pick<char>, 1, 1, arguments); show("by address");
}
