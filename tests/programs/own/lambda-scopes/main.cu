// The names in a device lambda mean what they do where it stands.
#include <cstdio>

template <class Function, class... Arguments> __global__ void call(Function function, Arguments... arguments) {
    function(arguments...);
}

template <class... Terms> void add(int *sum, int bias, Terms... terms) {
    call<<<1, 1>>>([=] __device__ (Terms... each) { *sum = (each + ... + bias); }, terms...);
}

template <int... Factors> void multiply(int *product, int first) {
    call<<<1, 1>>>([=] __device__ () { *product = (Factors * ... * first); });
}

enum { WIDTH = -1, DEPTH = -1 };  // Those of the inner scopes hide these.

template <int Size> struct Tiling {
    enum { DEPTH = 2 * Size };
    struct Halver { __device__ int operator()(int n) const { return n / 2; } };

    static __device__ int scaled(int n) { return 3 * n; }
    static __device__ int scaled(float n) { return 4 * n; }

    static void measure(int *area) {
        enum { WIDTH = Size + 1 };
        call<<<1, 1>>>([=] __device__ () {
            int row[WIDTH] = {DEPTH};
            *area = Halver()(sizeof row * row[0]) + scaled(Size);
        });
    }
};

__device__ int scaled(long) { return -1; }
namespace fast { __device__ int scaled(int n) { return 10 * n; } }

void use_names(int *x) {
    {
        using fast::scaled;
        call<<<1, 1>>>([=] __device__ () { x[0] = scaled(1); });
    }
    using namespace fast;
    namespace same = fast;
    call<<<1, 1>>>([=] __device__ () { x[1] = scaled(2) + same::scaled(3); });
}

#define STEP 4
void use_macros(int *x, int total) {
    call<<<1, 1>>>([=] __device__ () { x[0] = STEP + total; });
    call<<<1, 1>>>([=] __device__ () {
#ifdef LATE
        x[1] = -1;
#else
        x[1] = 1;
#endif
    });
    constexpr int line = __LINE__;
    call<<<1, 1>>>([=] __device__ () { x[2] = __LINE__ - line; });
}
#undef STEP
#define STEP 8
#define LATE
#define total -1

int main() {
    int *x;
    cudaMallocManaged(&x, 10 * sizeof *x);
    add(x, 100, 1, 2.5f, 3.5);
    add(x + 1, 200);
    multiply<2, 3, 5>(x + 2, 7);
    call<<<1, 1>>>([=] __device__ (auto first, const auto &...rest) { x[3] = first + sizeof...(rest); }, 40, 'a', 2.0);
    Tiling<3>::measure(x + 4);
    use_names(x + 5);
    use_macros(x + 7, 20);
    cudaDeviceSynchronize();
    for (int i = 0; i < 10; ++i) printf("%d\n", x[i]);
}
