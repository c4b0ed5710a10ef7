#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>
#include <utility>
#include "common.h"

template <class... T> __device__ int sum(T... v) { return (v + ... + 0); }
template <class... T> __device__ void put_all(int*& out, T&&... v) { (PUT(v), ...); PUT(sizeof...(v)); }
__device__ int first_of() { return -1; }
template <class T, class... R> __device__ int first_of(T a, R... rest) { return a > 4 ? a : first_of(rest...); }
template <int... N> __device__ int weighted(const int* in) { return ((N * in[N]) + ...); }
template <int N> __device__ int power(int x) { if constexpr (N == 0) return 1; else return x * power<N - 1>(x); }
template <class T> __device__ T half_of(T v, T by = T(2)) { return v / by; }
template <> __device__ bool half_of(bool, bool) { return false; }
template <class T, std::enable_if_t<std::is_floating_point<T>::value, int> = 0> __device__ int kind(T) { return 1; }
template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0> __device__ int kind(T) { return 2; }
enum class Mode : char { Low = -1, High = 4 };
template <Mode M, bool B, char C, long long L> __device__ int mixed() { return int(M) + B + C + (L >> 33); }

TEST(function_templates) {
    PUT(sum()); PUT(sum(in[0], 2.5f, 'a')); put_all(out, in[0], 2.0f, true);
    PUT(first_of(in[0], in[1], in[2])); PUT(weighted<1, 2, 3>(in)); PUT(power<3>(in[0]));
    PUT(half_of(in[0])); PUT(half_of(5.0f) * 2); PUT(half_of(true)); PUT(kind(1.0f) * 10 + kind('c'));
    PUT(mixed<Mode::Low, true, 'a', -(1ll << 35)>()); PUT(mixed<Mode::High, false, 0, 0>());
}

template <class T, int N> struct Vec {
    T v[N];
    T scale = N;
    static constexpr int size = N * 2;
    template <int I> __device__ T get() const { return v[I] * scale; }
    template <class U> __device__ Vec<U, N> as() const { Vec<U, N> r; for (int i = 0; i < N; ++i) r.v[i] = v[i]; return r; }
    __device__ friend Vec operator+(Vec a, const Vec& b) { for (int i = 0; i < N; ++i) a.v[i] += b.v[i]; return a; }
};
template <class T> struct Vec<T, 0> { static constexpr int size = -1; };
template <class... T> struct Tuple {};
template <class H, class... T> struct Tuple<H, T...> : Tuple<T...> {
    H head;
    __device__ Tuple(H h, T... t) : Tuple<T...>(t...), head(h) {}
    __device__ int total() const { if constexpr (sizeof...(T)) return head + Tuple<T...>::total(); else return head; }
};
template <class T> constexpr T ten = T(10.5);
template <template <class, int> class V> __device__ int size_of_pair() { return V<int, 2>::size; }

TEST(class_templates) {
    Vec<int, 3> a{{in[0], in[1], in[2]}};
    PUT((a + a).get<1>()); PUT(a.as<float>().get<2>()); PUT(Vec<int, 0>::size + a.size + size_of_pair<Vec>());
    PUT(Tuple<int, float, char>(in[0], 2.5f, 3).total()); PUT(ten<float> * 2 + ten<int>);
    std::array<int, 3> list = {4, in[0], 6}; for (int v : list) PUT(v);
    auto [x, y] = std::make_pair(in[0], 2.5f); PUT(x + y * 2);
    PUT(std::min(in[0], 3) + std::max(in[1] + 1, in[2])); PUT(std::numeric_limits<short>::max());
}

constexpr __host__ __device__ int log2_of(int n) { return n < 2 ? 0 : 1 + log2_of(n / 2); }
constexpr __host__ __device__ int ceil_div(int a, int b) { return (a + b - 1) / b; }
struct Table { unsigned v[8]; };
constexpr __host__ __device__ Table make_table() {
    Table t{};
    for (unsigned i = 0; i < 8; ++i) {
        unsigned c = i;
        for (int k = 0; k < 8; k++) c = c & 1 ? 0xedb88320u ^ c >> 1 : c >> 1;
        t.v[i] = c;
    }
    return t;
}
struct Ratio { int n, d; constexpr __host__ __device__ Ratio(int n, int d = 4) : n(n), d(d) {} };
__device__ constexpr Table crc = make_table();
__constant__ Ratio ratios[3] = {{1, 2}, 3, Ratio(ceil_div(9, 2))};
constexpr float third = 1.0f / 3;

TEST(constant_expressions) {
    constexpr int bits = log2_of(64);
    const int parts = ceil_div(10, 4);
    int v[parts + bits] = {1};
    static_assert(sizeof v == 36, "");
    PUT(bits + parts + v[8]); PUT(log2_of(9)); PUT(ceil_div(in[0], 2)); PUT(crc.v[in[0] & 7]); PUT(third * 9);
    for (const Ratio& r : ratios) PUT(r.n * 10 + r.d);
    switch (in[0] & 3) { case ceil_div(3, 2): PUT(1); break; case log2_of(2): PUT(2); }
    PUT([] { return bits + parts; }());
}

template <class F> __device__ int twice(F f) { f(); return f(); }
struct Scaler {
    int by;
    __device__ int run(int v) { auto f = [=] { return v * by++; }; auto g = [*this](int w) { return w * by; }; by += 10; return f() + g(2); }
};

TEST(lambdas) {
    int a = in[0], list[2] = {in[1], in[2]};
    auto counter = [a]() mutable { return ++a; };
    PUT(counter()); PUT(twice(counter)); PUT(counter()); PUT(a);
    auto by_copy = [=](int i) { return list[i] + a; };
    auto by_reference = [&](int i) -> int& { return list[i]; };
    by_reference(0) = 70; a = 0; PUT(by_copy(0)); PUT(list[0]);
    auto generic = [&, k = a + 3, &second = list[1]](auto v, auto... more) { second++; return v * k + (more + ... + a); };
    PUT(generic(2)); PUT(generic(1.5f, 1, 2)); PUT(list[1]);
    auto nested = [&](int x) { return [&, x](int y) { a += x; return a + y; }; };
    PUT(nested(3)(4)); PUT(a);
    auto mixed = [=, &a] { a = in[0] + list[0]; }; list[0] = 0; mixed(); PUT(a);
    Scaler s{in[0]}; PUT(s.run(3)); PUT(s.by);
    PUT([](int v, int by = 3) { return v * by; }(in[1]));
}

__device__ int add(int a, int b) { return a + b; }
__device__ int mul(int a, int b) { return a * b; }
__device__ void store(int& to, const int& from) { to = from; }
typedef int (*Operation)(int, int);
__device__ Operation operations[] = {add, &mul};
template <Operation F> __device__ int fixed(int v) { return F(v, 3); }
__device__ int apply(Operation f, int v) { return f ? (*f)(v, v) : -1; }
__device__ Operation pick(int v) { return v & 1 ? add : mul; }

TEST(function_pointers) {
    PUT(fixed<add>(in[0]) + fixed<mul>(in[0])); PUT(apply(mul, in[0])); PUT(apply(nullptr, 1));
    PUT(operations[in[1] & 1](3, 4)); PUT(pick(in[2])(5, 6)); PUT(pick(in[0]) == add);
    PUT(apply([](int a, int b) { return a - 2 * b; }, in[0]));
    auto writer = store; int v; writer(v, in[3] + 1); PUT(v);
}

namespace one { __device__ int value() { return 1; } struct Box { int v = 1; }; constexpr int K = 3; }
namespace two { __device__ int value() { return 2; } struct Box { float v = 2; }; constexpr int K = 4; }
__device__ int defaulted(int a, int b = one::K + two::value());
__device__ int defaulted(int a, int b) { return a * b; }

TEST(namespaces_and_defaults) {
    PUT(one::value() * 10 + two::value()); PUT(one::Box().v + two::Box{}.v); PUT(one::K * two::K); PUT(defaulted(in[0]));
    int K = 9; { int K = 10; PUT(K); } PUT(K);
    dim3 d(in[0], 2); uint3 t = threadIdx; int2 p = {1}; PUT(d.x + d.y + d.z + t.x + p.y + make_int2(K++, K).y);
}

template <class T> struct Cell { T v; __device__ T get() const { return v; } static __device__ T one() { return 1; } };
template <class T> struct Named : Cell<T> {
    using Cell<T>::v;
    __device__ T all() { return this->get() + Cell<T>::get() + v + this->one() + Cell<T>::v; }
};
struct Halved { int v; template <class T> __device__ operator T() const { return T(v) / 2; } };
struct Which { __device__ int get() & { return 1; } __device__ int get() && { return 2; } };
template <class T> struct Deduced { T a; __device__ Deduced(T a) : a(a) {} };
struct References { const int& from; int& to; };
struct Nibbles { unsigned low : 3, high : 5; };
__device__ const Nibbles nibbles[2] = {{1, 2}, {3, 4}};
template <class F> __device__ int by_reference(F&& f, int v) { return f(v, v); }

TEST(deduction_and_dependent_names) {
    Named<int> n; n.v = in[0]; PUT(n.all());
    float f = Halved{5}; int i = Halved{5}; PUT(f * 2 + i);
    Which w; PUT(w.get() * 10 + Which().get()); Deduced d(2.5f); PUT(d.a * 2);
    References r{in[1], i}; r.to += r.from; auto [from, to] = r; to++; PUT(i + from);
    PUT(nibbles[in[0] & 1].high); PUT(by_reference(mul, in[2]));
}

namespace chosen {
using Step = int (*)(int);
template <int N> __device__ int scaled(int x) { return N * x; }
__device__ int negated(int x) { return -x; }
__device__ int factorial(int x) { return x < 2 ? 1 : x * factorial(x - 1); }

struct Plan {
    int width;
    Step step;
    constexpr __device__ bool is_wide() const { return width > 2; }
};

template <int Kind> constexpr __device__ Plan plan()
{
    switch (Kind) {
    case 0: return {1, negated};
    case 1:
    case 2: return {4, scaled<Kind + 2>};
    }
    return {0, nullptr};
}

// Only porting runs it, so the recursive function does no harm.
constexpr __device__ Step step_of(int kind) { return kind == 9 ? factorial : kind ? scaled<7> : negated; }

template <int Kind, Step Given> __device__ int run(int x, int* seen)
{
    constexpr Step step = plan<Kind>().step, other = step_of(Kind);
    const Step varying = x % 2 ? step : scaled<11>;
    int total = [&] { return step(x) + other(x); }() + varying(x) + Given(x) + step_of(0)(x);
    if (plan<Kind>().is_wide()) total += 1000;
    for (int turn = 0; turn < 3; ++turn) {
        switch (Kind) {
        default: *seen += 1;
        case 1:
            *seen += 10;
            if (turn == x % 3) break;
            *seen += 100;
            continue;
        case 2: {
            const int twice = 2 * turn;
            *seen += twice;
            break;
        }
        }
        total += turn;
    }
    switch (Kind + 5) { case 0: total = 0; }
    return total;
}
}

namespace tables {
struct Add { static constexpr int by = 2; };
struct Subtract { static constexpr int by = -3; };
template <class How> __device__ int moved(int x) { return x + How::by; }
template <class T, bool Twice> __device__ int sized(int x) { return x * sizeof(T) * (Twice ? 2 : 1); }
struct Tools { template <int N> static __device__ int shifted(int x) { return x << N; } };
__device__ int half_of(int x) { return x / 2; }
__device__ float half_of(float x) { return x / 2; }
}

TEST(templates_and_overloads_named_in_braces) {
    using namespace tables;
    const chosen::Step steps[] = {moved<Add>, &moved<Subtract>, sized<char, true>, sized<double, true>,
                                  sized<double, false>, half_of, chosen::scaled<-1>, chosen::scaled<255>,
                                  Tools::shifted<1>, Tools::shifted<2>, [](int x) { return x + 40; }};
    for (const auto step : steps) PUT(step(in[0]));
}

TEST(choices_made_by_constants) {
    int seen = 0;
    PUT(chosen::run<0, chosen::negated>(in[0], &seen));
    PUT(seen);
    PUT(chosen::run<1, chosen::scaled<5>>(in[1], &seen));
    PUT(seen);
    PUT(chosen::run<2, chosen::negated>(in[2], &seen));
    PUT(seen);
}
