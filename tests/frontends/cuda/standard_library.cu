// Each kernel gets the numbers 3, 5, 5 and 0. A CHECK that fails writes its line.
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/tuple>
#include <cuda/std/utility>
#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__

struct Point { int x, y; };

__global__ void arrays(const int* in, int* failed) {
    cuda::std::array<int, 3> u{in[0], in[1], 7};
    auto [a, b, c] = u;
    auto& [p, q, r] = u;
    q = 9, ++a;
    CHECK(a == 4 && b == 5 && c == 7 && p == 3 && u[1] == 9);
    cuda::std::get<2>(u) = 1;
    const auto [s, t] = cuda::std::array{in[0], in[3]};
    CHECK(r == 1 && u.back() == 1 && u.front() == 3 && s == 3 && t == 0);
    CHECK(u == cuda::std::array{3, 9, 1} && u != cuda::std::array{3, 9, 2});
    const auto [x, y] = Point{in[0], in[1]};
    CHECK(x == 3 && y == 5);
}

__global__ void pairs(const int* in, int* failed) {
    cuda::std::pair<int, float> a{in[0], 2.f}, b{in[1], 1.f}, c{in[2], 1.5f};
    CHECK(a < b && b < c && !(c < b) && !(b < b) && c > a && !(a > c));
    CHECK(a <= b && b <= b && !(c <= b) && c >= b && b >= b && !(a >= b));
    CHECK(b == b && !(b == c) && b != c && !(a != a));
    cuda::std::get<1>(a) = 4;
    auto& [first, second] = a;
    ++first;
    CHECK(cuda::std::get<0>(a) == 4 && second == 4 && cuda::std::get<1>(cuda::std::make_pair(1, in[1])) == 5);
}

__device__ cuda::std::tuple<int, float, char> split(int v) { return {v / 2, v * 0.5f, 'a'}; }

struct Moved {
    int v;
    __device__ constexpr Moved(int v = 0) : v(v) {}
    Moved(const Moved&) = default;
    __device__ constexpr Moved& operator=(const Moved& other) { return v = other.v, *this; }
    __device__ constexpr Moved& operator=(Moved&& other) { return v = other.v, other.v = -1, *this; }
};

__global__ void exchanges(const int* in, int* failed) {
    int a = in[0], b = in[1], c = 7, d = 8;
    auto first = cuda::std::tie(a, b), second = cuda::std::tie(c, d);
    cuda::std::swap(first, second);
    CHECK(a == 7 && b == 8 && c == 3 && d == 5);
    cuda::std::tuple<int, Moved> from(1, Moved(in[1])), to;
    to = from;
    CHECK(cuda::std::get<1>(from).v == 5);
    to = cuda::std::move(from);
    CHECK(cuda::std::get<1>(from).v == -1 && cuda::std::get<1>(to).v == 5);
}

__global__ void tuples(const int* in, int* failed) {
    using cuda::std::get;
    auto [whole, exact, letter] = split(in[1]);
    CHECK(whole == 2 && exact == 2.5f && letter == 'a');
    cuda::std::tuple<int, int> t{in[0], in[1]}, zeros;
    auto& [left, right] = t;
    get<1>(t) += 2, left = 1;
    CHECK(right == 7 && get<0>(t) == 1 && get<1>(zeros) == 0 && get<2>(split(0)) == 'a');
    const cuda::std::tuple<long, double> wide = t;
    zeros = t;
    CHECK(get<1>(wide) / 2 == 3.5 && zeros == t && wide == t);
    int a = in[0], b = in[1];
    cuda::std::tie(a, b) = cuda::std::make_tuple(b, a + b);
    CHECK(a == 5 && b == 8);
    cuda::std::tie(a, cuda::std::ignore, b) = split(in[0]);
    CHECK(a == 1 && b == 'a');
    cuda::std::tie(b, a) = cuda::std::make_pair(in[0], in[1]);
    auto [ra, rb] = cuda::std::tie(a, b);
    ra += 10;
    CHECK(a == 15 && rb == 3);
    cuda::std::tie(a, b) = cuda::std::tie(left, right);
    CHECK(a == 1 && b == 7);
    cuda::std::tuple low{in[1], in[0]}, high{in[2], in[1]};
    CHECK(low < high && !(high < low) && !(low < low) && high > low && low <= low && high >= low && low != high);
    CHECK(cuda::std::tie(in[0], in[1]) < cuda::std::tie(in[1], in[3]));
    cuda::std::tuple<Point> one{Point{in[0], 2}};
    cuda::std::tuple<int, int> list[2] = {{1, in[0]}, low};
    CHECK(get<0>(one).y == 2 && get<1>(list[0]) == 3 && get<0>(list[1]) == 5);
}

__global__ void bits(const int* in, int* failed) {
    using namespace cuda::std;
    static_assert(popcount(7u) == 3 && bit_ceil(33u) == 64 && countl_zero(1ull) == 63);
    unsigned five = in[1], zero = in[3];
    unsigned char byte = five << 5;
    unsigned long long wide = (unsigned long long)five << 40;
    CHECK(popcount(five) == 2 && popcount(byte) == 2 && popcount(~wide) == 62);
    CHECK(countl_zero(five) == 29 && countl_zero(byte) == 0 && countl_zero(wide) == 21 && countl_zero(zero) == 32);
    CHECK(countr_zero(five) == 0 && countr_zero(byte) == 5 && countr_zero(wide) == 40 && countr_zero(zero) == 32);
    CHECK(countl_one(byte) == 1 && countr_one(five) == 1 && countr_one(~zero) == 32 && countr_zero((unsigned short)zero) == 16);
    CHECK(bit_width(five) == 3 && bit_width(zero) == 0 && bit_floor(wide) == 1ull << 42 && bit_floor(zero) == 0);
    CHECK(bit_ceil(five) == 8 && bit_ceil(five - 1) == 4 && bit_ceil(zero) == 1 && bit_ceil(wide) == 1ull << 43);
    CHECK(has_single_bit(five - 1) && !has_single_bit(five) && !has_single_bit(zero));
    CHECK(rotl(byte, 1) == 0x41 && rotr(five, 1) == 0x80000002 && rotl(five, -in[0]) == 0xa0000000);
    CHECK(rotl(five, in[3]) == 5 && rotr(five, 32) == 5 && rotl(wide, 24) == 5 && rotr(byte, 13) == 5);
    CHECK(bit_cast<unsigned>(float(five)) == 0x40a00000);
}
