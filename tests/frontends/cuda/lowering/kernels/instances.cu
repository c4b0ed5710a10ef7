// Each template has several instances, in which the same text means different things.
#include <type_traits>
#include "common.h"

struct Shape { int rows, columns; };
template <int N> constexpr Shape shape_of() { return {N, N + 1}; }
template <int N> struct Number { static constexpr int value = N; };
template <int N> __device__ int times(int x) { return N * x; }
template <bool B> struct Pick { using type = int; };
template <> struct Pick<true> { using type = char; };
#define SIZE (N + 1)
#define TWICE_SIZE 2 * SIZE
#define GLUE(a, b) a##b

template <int N, int Other> __device__ void constants(int*& out) {
    constexpr Shape shape = shape_of<N>();
    constexpr int table[2] = {N, 2 * N};
    const int direct = N, derived = direct + 1;
    constexpr float zero = N == 1 ? -0.0f : 0.0f;
    static constexpr int lasting[2] = {N, 7};
    using Narrow = typename Pick<N == 1>::type;
    constexpr int (*function)(int) = times<N>;
    PUT(Number<shape.columns>::value);
    PUT(Number<table[1]>::value);
    PUT(Number<derived>::value);
    PUT(__float_as_int(zero));
    PUT(lasting[threadIdx.x & 1]);
    PUT(Narrow(300));
    PUT(function(3));
    PUT(TWICE_SIZE);
    PUT(GLUE(Oth, er));
    { constexpr int direct = Other; PUT(direct); }
    PUT(direct);
    enum { Last = N * 5 };
    PUT(Last);
}

TEST(what_instances_know_while_compiling) { constants<1, 1>(out); constants<2, 1>(out); constants<2, 3>(out); constants<1, 3>(out); }

struct Noisy { int*& out; __device__ ~Noisy() { PUT(9); } };
struct Quiet { int*& out; };
__device__ int bump(int* p) { return ++*p; }
template <class Guard, class Result> __device__ Result leaves(int*& out, int x) {
    for (int i = 0; i < 3; ++i) {
        Guard guard{out};
        if (i == 1) continue;
        if (x > 5) return x * 1.5f;
    }
    return 2.5f;
}
template <bool Lends, bool Counts> __device__ int order(int x) {
    int other = 0, *p = &other;
    if constexpr (Counts) for (int i = 0; i < 2; ++i) x += i;
    if constexpr (Lends) p = &x;
    for (int i = 0; i < 2; ++i) other += i;
    int& alias = other;
    alias += x * 100 + bump(p);
    return other + x;
}
template <int N> __device__ int own_storage(int x) {
    { __shared__ int kept[4]; if (x >= 0) kept[threadIdx.x] = x; return kept[threadIdx.x]; }
}
template <bool Changes> __device__ int text() { const char* s = "a"; if constexpr (Changes) s = "b"; return s[0]; }

TEST(what_instances_do_when_they_run) {
    int a = leaves<Quiet, int>(out, in[0]), b = leaves<Noisy, int>(out, in[0]), c = leaves<Quiet, float>(out, in[0]) * 2;
    PUT(a); PUT(b); PUT(c);
    PUT(order<false, false>(in[0])); PUT(order<true, false>(in[0])); PUT(order<false, true>(in[0])); PUT(order<true, true>(in[0]));
    own_storage<1>(in[0]); own_storage<2>(in[1] + 20); PUT(own_storage<1>(-1)); PUT(own_storage<2>(-1));
    PUT(text<false>()); PUT(text<true>());
}

template <class... T> __device__ int count(T... v) { int n = sizeof...(T); n += (v + ... + 0); return n; }
template <auto V> __device__ int width() { return sizeof(V); }
template <template <int> class Of, int N> __device__ int applied() { return Of<N>::value; }
template <int N> struct Doubled { static constexpr int value = 2 * N; };
template <int A, int B> __device__ int renamed();
template <int B, int A> __device__ int renamed() { return A; }
template <int K> struct Holder {
    int own;
    template <int N> __device__ int get() { int sum = own + K; return sum + N; }
    template <int N> __device__ int apart();
};
template <int K> template <int M> __device__ int Holder<K>::apart() { return K * 10 + M; }

TEST(kinds_of_template_parameter) {
    PUT(count()); PUT(count(1)); PUT(count(1, 2));
    PUT(width<1>()); PUT(width<1ll>()); PUT(applied<Number, 3>()); PUT(applied<Doubled, 3>());
    PUT(renamed<1, 2>()); PUT(renamed<1, 3>()); PUT(renamed<2, 3>());
    Holder<1> one{in[0]}; Holder<2> two{in[1]};
    PUT(one.get<1>()); PUT(one.get<2>()); PUT(two.get<1>()); PUT(one.apart<1>()); PUT(one.apart<2>()); PUT(two.apart<1>());
}
