#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <string.h>
#include <type_traits>
#include <utility>
#include <utility>
#include "common.h"

template <class T> struct alignas(16) Packed {
    static constexpr const size_t size = sizeof(int4) / sizeof(T);
    T payload[size];
    Packed() = default;
    __device__ explicit Packed(int4 bits) { memcpy(&payload, &bits, sizeof(bits)); }
    __device__ static Packed constant(T v) { Packed r; for (int k = 0; k < size; ++k) r.payload[k] = v; return r; }
    __device__ T& operator[](int i) { return payload[i]; }
    __device__ const T& operator[](int i) const { return payload[i]; }
    __device__ int4 bits() const { int4 b; memcpy(&b, &payload, sizeof b); return b; }
};
template <class T> __device__ Packed<T> load(const T* at) { return Packed<T>{*reinterpret_cast<const int4*>(at)}; }
template <class To, class From> __device__ To cast(From v) { return (To)(float)v; }

TEST(packed_loads_and_halves) {
    Packed<int> p = load(in); p[1] += 5; PUT(p[1] + p.bits().y + Packed<int>::size);
    auto h = Packed<half>::constant(in[0]);
    h[1] += h[0] * __float2half(0.5f); h[2] = -h[1]; h[3]++; int i = 4; h[i++] *= h[1];
    for (half v : h.payload) PUT(2 * (float)v);
    half list[3] = {1.0f, in[1]}; PUT((float)list[1] + (float)list[2]); PUT(list[0] < list[1]);
    half2 two(list[0], list[1]); two.y = two.x + two.y; PUT(__high2float(two * two));
    PUT(__low2float(two++)), PUT(__high2float(++two)), PUT(__high2float(two--)), PUT(__low2float(--two));
    __nv_bfloat162 pair = __floats2bfloat162_rn(in[3], 256);
    pair++, PUT(__low2float(pair)), PUT(__high2float(--pair));
    PUT(cast<int>(cast<__nv_bfloat16>(in[2] + 300)));
}

struct float5 : float4 { float v; };
__device__ float3& operator+=(float3& a, float3 b) { a.x += b.x; a.y += b.y; a.z += b.z; return a; }
__device__ float3 operator-(const float3& a) { return make_float3(-a.x, -a.y, -a.z); }
__device__ int2 swap_in(int2& to, const int2& from) { to.x = from.y; to.y = from.x; return to; }

TEST(vectors_are_plain_structs) {
    float3 a = make_float3(in[0], 2, 3), b[2] = {{1}, 4, 5, 6};
    (a += -b[1]) += b[0]; PUT(a.x); PUT(a.z);
    float5 f{{1, 2, 3, 4}, 5}; float4 part = f; f.w = 9; PUT(part.w + f.w + f.v);
    int2 p = {in[0], in[1]}; PUT(swap_in(p, p).y); p = {p.y, p.x + 1}; PUT(p.x * 100 + p.y);
    uchar4 c = make_uchar4(in[0] * 40, -1, 2, 3); c.x += 200; PUT((&c.x)[in[1] & 3]); PUT(c.x + c.y);
    PUT(make_int2(in[0], 5).y); PUT((in[0] & 1 ? p : int2{7, 8}).x);
}

struct Random { unsigned state; __device__ int next() { return (state = state * 1664525u + 1013904223u) >> 24; } };
struct Two { int a, b; __device__ Two(int a, int b) : a(a), b(b) {} };
struct Reordered { int first, second; __device__ Reordered(Random& r) : second(r.next()), first(r.next()) {} };
struct Stream { int*& out; __device__ Stream& operator<<(int v) { PUT(v); return *this; } };

TEST(stateful_calls_keep_their_order) {
    Random r{(unsigned)in[0]};
    Two t{r.next(), r.next()}; PUT(t.a - t.b);
    Reordered o(r); PUT(o.first - o.second);
    Stream{out} << r.next() << r.state % 7 << r.next();
    int v[4] = {}; v[r.next() & 3] = r.next(); v[r.next() & 3] += r.state & 15; for (int x : v) PUT(x);
    Two list[2] = {{0, 0}, {0, 0}}; list[r.next() & 1] = Two{r.next(), 1}; PUT(list[0].a - list[1].a);
}

template <int... I, class F> __device__ void each(std::integer_sequence<int, I...>, F&& f) { (f(std::integral_constant<int, I>{}), ...); }
template <class F> struct Guard { F f; __device__ ~Guard() { f(); } };
template <class F> __device__ Guard<F> finally(F f) { return {f}; }
template <class A, class B> struct Both : A, B { using A::operator(); using B::operator(); };
template <class F, class... A> __device__ decltype(auto) forward_to(F&& f, A&&... a) { return std::forward<F>(f)(std::forward<A>(a)...); }
template <class... A> __device__ int captured_pack(A... a) { return [=] { return (a * ... * 2); }(); }
__device__ int tagged(std::true_type) { return 1; }
__device__ int tagged(std::false_type) { return 2; }

TEST(generic_programming) {
    int total = 0;
    each(std::integer_sequence<int, 1, 2, 3>{}, [&](auto i) { int v[i] = {}; total += in[i] * decltype(i)::value + v[0]; });
    { auto guard = finally([&] { PUT(total); }); total++; }
    auto a = [](int) { return 1; }; auto b = [total](float) { return total; };
    Both<decltype(a), decltype(b)> both{a, b}; PUT(both(1) + both(1.0f));
    forward_to([](int& v) -> int& { return v; }, total) += 3; PUT(total);
    PUT(captured_pack(in[0], 3)); PUT(tagged(std::is_same<int, int>{}) * 10 + tagged(std::is_pointer<int>()));
    const int fixed = [&] { if (in[0] > 5) return 1; return 2; }(); PUT(fixed);
}

template <class T> struct SharedMemory { __device__ operator T*() { __shared__ T cells[4]; return cells; } };
struct View { int* data; int pitch; __device__ int& operator()(int r, int c) const { return data[r * pitch + c]; } };
struct Flagged { volatile int flag; int plain; };
namespace outer { struct Box { enum Kind { SMALL = 2, LARGE }; struct Lid { int size = LARGE; } lid; static const int N = 4; }; }
__device__ int visits() { static __shared__ int count[4]; return count[threadIdx.x] = threadIdx.x + 7; }

TEST(memory_and_scopes) {
    int* cells = SharedMemory<int>(); cells[threadIdx.x] = in[0];
    __syncthreads();
    PUT(cells[3 - threadIdx.x]); PUT(visits());
    int local[6] = {}; View{local, 3}(1, 2) = 8; const View v{local, 2}; v(0, 1)++; PUT(local[5] + local[1]);
    Flagged f = {1, 2}; f.flag += in[0]; volatile int& alias = f.plain; alias = f.flag; PUT(f.plain);
    outer::Box box; PUT(box.lid.size + box.SMALL + box.N);
    const int fixed = in[1]; const int* p = &fixed; int plain = 3; const int& view = plain; const_cast<int&>(view) += *p; PUT(plain);
    struct Node { int v; Node* next; } tail{1, nullptr}, head{in[0], &tail};
    for (Node* n = &head; n; n = n->next) PUT(n->v);
    int x = 5; { int y = x; int x = y + 1; PUT(x); } PUT(x);
}

#define SWAP(a, b) do { auto t_ = a; a = b; b = t_; } while (0)
#define JOIN(a, b) a##b
template <class T, int R, int C> __device__ T trace(const T (&m)[R][C]) { T t{}; for (int i = 0; i < R; ++i) t += m[i][i]; return t; }
template <int C> __device__ void fill(int (*m)[C], int rows, int v) { for (int k = 0; k < rows * C; ++k) m[k / C][k % C] = v + k; }
__device__ void advance(const int*& p, int** q) { ++p; ++*q; }
struct Matrix { float m[2][2]; __device__ float* operator[](int r) { return m[r]; } __device__ auto row(int r) -> float (&)[2] { return m[r]; } };
__device__ Matrix scaled(Matrix a, float s) { for (auto& row : a.m) for (float& v : row) v *= s; return a; }
struct Settings { static constexpr int taps[3] = {1, 2, 1}; static constexpr Two* none = nullptr; };
using Row = int[3];

TEST(arrays_by_reference_and_by_value) {
    Row grid[2]; fill(grid, 2, in[0]); PUT(trace(grid)); SWAP(grid[0][0], grid[1][2]); PUT(grid[0][0]);
    int* cell = grid[0]; advance(in, &cell); PUT(*in + *cell);
    Matrix a = {{{1, 2}, {3, 4}}}, b = scaled(a, 2); b[0][1] = 7; a.row(1)[0] = b.row(0)[1];
    PUT(a.m[1][0] + b.m[1][1]); PUT(scaled(b, 3).m[in[0] & 1][1]); PUT(scaled(a, 2)[1][0]);
    constexpr int taps[] = {Settings::taps[0], Settings::taps[1] * 2}; PUT([&](int i) { return taps[i]; }(in[0] & 1));
    int JOIN(pas, ted) = in[1]; PUT([=] { return JOIN(pas, ted); }()); PUT(Settings::none == nullptr);
    int* rows[2] = {grid[1], grid[0]}; PUT(rows[in[0] & 1][1]); bool flags[3] = {true}; PUT(flags[0] + flags[2]);
}

struct Optional { int v; __device__ explicit operator bool() const { return v > 4; } __device__ int operator*() const { return v; } };
enum class Bits : unsigned { A = 1, B = 2, Top = 1u << 31 };
__device__ Bits operator|(Bits a, Bits b) { return Bits(unsigned(a) | unsigned(b)); }
struct Proxy { int* at; __device__ void operator=(int v) { *at = v * 2; } __device__ operator int() const { return *at; } };
struct Doubling { int v[2]; __device__ Proxy operator[](int i) { return {v + i}; } };
union Number { int i; float f; __device__ Number(float f) : f(f) {} __device__ int bits() const { return i; } };
struct Mixed { union { int whole; short halves[2]; }; int tag; __device__ Mixed(int w) : whole(w), tag(halves[0]) {} };
struct Narrow { unsigned a : 4, b : 4; __device__ Narrow(int v) : a(v), b(a + 1) {} };
__device__ Two operator""_both(unsigned long long v) { return {int(v), int(v)}; }
struct Sum { int v; __device__ Sum(std::initializer_list<int> l) : v(0) { for (int x : l) v += x; } };
__device__ void nothing(int*& out) { return (void)PUT(5); }

TEST(operators_and_unusual_classes) {
    if (Optional o{in[0]}) PUT(*o); else PUT(-*o);
    Optional o{in[1]}; PUT(o && !o ? 1 : o ? 2 : 3);
    PUT(unsigned(Bits::A | Bits::Top) >> 30); PUT(Bits::Top > Bits::B);
    Doubling d{}; d[1] = in[0]; d[0] = d[1] + 1; PUT(d[0]);
    PUT(Number(1.5f).bits()); PUT(Mixed(0x30000 + in[0]).tag); Narrow n(in[0] + 6); PUT(n.a * 16 + n.b);
    PUT((7_both).b); PUT(Sum{1, in[0], 3}.v); nothing(out); in[0] & 1 ? nothing(out) : void();
}

__device__ int spoil(Two& t) { return ++t.a & 1; }

TEST(objects_are_read_when_they_are_assigned) {
    Two source{in[0], 1}, list[2] = {{0, 0}, {0, 0}};
    list[spoil(source)] = source; PUT(list[0].a); PUT(list[1].a);
    source = Two{source.b++, source.a}; PUT(source.a * 100 + source.b);
    union { float real; int bits; };
    real = in[1]; PUT(bits);
}

constexpr const char* DIGITS = "0123456789ab";
__device__ const char* const VOWELS = "aeiou";
struct Alphabet { static constexpr const char* letters = "xyz"; };

TEST(constant_pointers_to_strings) {
    static constexpr const char* bases = "ACGT";
    PUT(bases[in[0] & 3]); PUT(DIGITS[in[1]]); PUT(*(VOWELS + in[2] % 5)); PUT(Alphabet::letters[in[3] % 3]);
    const char* end = bases; while (*end) ++end;
    PUT(end - bases); PUT([](int i) { return bases[i]; }(in[4] & 3)); PUT(sizeof(bases));
}

TEST(empty_assembly_computes_nothing) {
    int v[2] = {in[0], in[1]}; float f = in[2];
    asm volatile("" : "+r"(v[in[3] & 1]), "+f"(f) :: "memory"); asm volatile("" :: "r"(v[0] + 1) : "memory");
    asm volatile("" ::: "memory"); asm volatile("" : : "l"(in)); asm("");
    PUT(v[0] + v[1] + f);
}

__device__ int names_itself(int x) { (void)names_itself; return x + 1; }

TEST(a_function_cast_to_void_is_not_called) { PUT(names_itself(in[0])); }

struct Counted { int* count; __device__ ~Counted() { ++*count; } };
__device__ int steps_to_one(int n) {
    int steps = 0;
again:
    if (n <= 1) return steps;
    n = n % 2 ? 3 * n + 1 : n / 2, ++steps;
    goto again;
}

TEST(jumps_backwards) {
    PUT(steps_to_one(in[0]));
    int i = 0, j, ends = 0;
    if (in[1] % 2) goto outer;
    i = -2;
outer:
    j = 0;
    Counted each{&ends};
inner:
    for (int k = 0; k < 3; ++k) {
        if (k == in[2] % 4 && ++j < 3) goto inner;
        if (k == 1) break;
    }
    PUT(ends);
    if (i * j == in[3]) return;
    if (++i < 3) goto outer;
}

TEST(threads_meet_after_a_jump_backwards) {
    __shared__ int tries[4];
    int n = 0;
retry:
    const int square = n * n;
    if (square < in[0] * 9 && ++n) goto retry;
    tries[threadIdx.x] = n;
    __syncthreads();
    PUT(tries[3 - threadIdx.x] + square);
}

__device__ int bounce(int x, int depth = 0) { if (depth >= 5 || x > 40) return x; return 1 + bounce(x * 2 + 1, depth + 1); }
__device__ int tree_sum(const int* in, int low, int high) { return high - low == 1 ? in[low] : tree_sum(in, low, (low + high) / 2) - tree_sum(in, (low + high) / 2, high); }
__device__ void pong(int& x, unsigned left);
__device__ void ping(int& x, unsigned left) { x += left; if (left) pong(x, left - 1); }
__device__ void pong(int& x, unsigned left) { x *= 2; left > 0 && (ping(x, left - 1), true); }
struct Halver { int by; __device__ int run(int x, bool again) const { return again ? run(x + by, false) * 3 : x / 2; } };

TEST(recursion_of_known_depth) {
    int x = in[1];
    PUT(bounce(in[0])); PUT(bounce(in[0], 3)); PUT(tree_sum(in, 0, 7)); ping(x, 5); PUT(x); PUT(Halver{in[2]}.run(in[3], true));
}

__device__ const char* const weekdays[] = {"Mon", "Tue", "Wed"};
__constant__ const char* signs[2] = {"+", "-"};

TEST(tables_of_strings) {
    static const char* own[] = {"ab", "cd"};
    int at = in[0];
    const char* day = weekdays[at++ % 3];
    PUT(day[1]); PUT(at); PUT(*signs[in[1] & 1]); PUT(own[in[2] & 1][1]); PUT(weekdays[2][0]);
}

struct Swapped { int a, b; template <int I> __device__ int& get() { return I ? a : b; } };
struct Doubled { int a; };
template <size_t I> __device__ int get(const Doubled& d) { return d.a * (I + 2); }
template <> struct std::tuple_size<Swapped> { static constexpr size_t value = 2; };
template <size_t I> struct std::tuple_element<I, Swapped> { using type = int; };
template <> struct std::tuple_size<Doubled> { static constexpr size_t value = 2; };
template <size_t I> struct std::tuple_element<I, Doubled> { using type = int; };

TEST(bindings_by_get) {
    Swapped both{in[0], in[1]};
    auto& [first, second] = both;
    first += 100;
    auto [twice, thrice] = Doubled{in[2]};
    PUT(first); PUT(second); PUT(both.b); PUT(twice); PUT(thrice);
}
