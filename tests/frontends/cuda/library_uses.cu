// Varied uses of the C++ library, which nvcc compiles with -std=c++20 --expt-relaxed-constexpr.
// `in` is {3, 5, 5, 0}, so that no compiler can fold a check. A kernel leaves the line of one that fails in `failed`.
#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <complex>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <numbers>
#include <numeric>
#include <optional>
#include <ratio>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#define CHECK(...) if (!(__VA_ARGS__)) *failed = __LINE__
#define USE(name) __global__ void name(const int *in, int *failed)

USE(least_and_greatest) {
    CHECK(std::min(in[0], in[1]) == 3 && std::max(in[0], in[1]) == 5 && std::clamp(in[3], 1, 4) == 1);
    CHECK(&std::min(in[1], in[2]) == in + 1 && std::min({in[1], in[0], 4}) == 3);
}
USE(array_members) {
    std::array<int, 3> a{in[0], in[1], in[3]};
    CHECK(!a.empty() && a.front() == 3 && a.back() == 0 && *a.rbegin() == 0 && a.size() == 3);
}
USE(extreme_elements) { CHECK(std::max_element(in, in + 4) == in + 1 && *std::min_element(in, in + 4) == 0); }
USE(function_objects) {
    CHECK(std::modulus<int>()(in[1], in[0]) == 2 && std::negate<>()(in[0]) == -3 && std::bit_xor<>()(in[0], in[1]) == 6);
}
template <class Iterator> __device__ int steps(Iterator a, Iterator b, std::random_access_iterator_tag) { return b - a; }
USE(iterator_tags) {
    CHECK(steps(in, in + in[0], std::iterator_traits<const int *>::iterator_category()) == 3);
    CHECK(*std::next(in, in[0]) == 0 && std::distance(in, std::prev(in + 4)) == 3);
}
USE(sums) {
    CHECK(std::accumulate(in, in + 4, 1) == 14 && std::inner_product(in, in + 2, in + 1, 0) == 40);
    int partial[4];
    std::partial_sum(in, in + 4, partial);
    CHECK(partial[2] == 13);
}
USE(divisors) { CHECK(std::gcd(in[0] * 4, 18) == 6 && std::lcm(in[0], in[1]) == 15 && std::midpoint(in[0], in[1]) == 4); }
USE(binary_search) {
    CHECK(std::lower_bound(in, in + 3, in[1]) == in + 1 && std::upper_bound(in, in + 3, in[1]) == in + 3);
}
USE(searches) {
    CHECK(std::count_if(in, in + 4, [](int x) { return x > 3; }) == 2 && std::find(in, in + 4, 0) == in + 3);
    CHECK(std::all_of(in, in + 3, [&](int x) { return x > in[3]; }) && std::is_sorted(in, in + 3));
}
USE(changes) {
    int a[4];
    std::iota(a, a + 4, in[0]);
    std::reverse(a, a + 4);
    std::transform(a, a + 4, in, a, std::plus<>());
    CHECK(a[0] == 9 && a[3] == 3);
}
USE(copies) {
    int a[6];
    std::fill(a, a + 6, in[0]);
    std::copy(in + 1, in + 4, a + 2);
    CHECK(a[1] == 3 && a[2] == 5 && a[4] == 0 && a[5] == 3);
}
__device__ std::optional<int> half_of(int x) { return x % 2 ? std::nullopt : std::optional<int>(x / 2); }
USE(optionals) { CHECK(!half_of(in[0]) && half_of(in[1]).value_or(7) == 7 && *half_of(in[0] + in[1]) == 4); }
USE(spans) {
    std::span<const int> all(in, 4);
    int sum = 0;
    for (int x : all.subspan(1, in[0] - 1)) sum += x;
    CHECK(sum == 10 && all.last(1)[0] == 0);
}
USE(applied_tuples) {
    auto [a, b] = std::make_tuple(in[0], 0.5f);
    CHECK(std::apply([](int x, float y) { return x * y; }, std::tuple(a, b)) == 1.5f);
}
template <size_t... I> __device__ int weighted(const int *in, std::index_sequence<I...>) { return ((I * in[I]) + ...); }
USE(sequences) { CHECK(weighted(in, std::make_index_sequence<4>()) == 15); }
USE(traits) {
    using Wide = std::common_type_t<short, long>;
    CHECK(std::make_unsigned_t<Wide>(-in[0]) > 1ul << 63 && std::conditional_t<std::is_signed_v<Wide>, char, int>(in[0] << 8) == 0);
}
USE(numeric_limits) {
    CHECK(in[0] * std::numeric_limits<float>::epsilon() == 0x3p-23f && std::numeric_limits<short>::lowest() + in[1] == -32763);
}
USE(constants) { CHECK(int(in[0] * 100 * std::numbers::pi_v<float>) == 942 && std::ratio<6, 4>::num == in[0]); }
USE(powers_of_two) {
    CHECK(std::bit_ceil(unsigned(in[1])) == 8 && std::rotr(unsigned(in[0]), 1) == 0x80000001 && std::popcount(0u + in[1]) == 2);
}
USE(durations) { CHECK(std::chrono::duration_cast<std::chrono::seconds>(std::chrono::minutes(in[0])).count() == 180); }
USE(complex_numbers) {
    std::complex<float> z(in[0], in[1]);
    z += std::conj(z) * 2.0f;
    CHECK(z.real() == 9 && z.imag() == -5);
}
USE(string_views) {
    constexpr std::string_view digits = "0123456789";
    CHECK(digits[in[1]] == '5' && digits.size() == 10);
}
USE(invocations) {
    int x = in[0];
    CHECK(std::invoke(std::multiplies<>(), std::exchange(x, 1), in[1]) == 15 && std::ref(x).get() == 1);
}
USE(checked_access) {
    const std::array<int, 2> pair{in[0], in[1]};
    CHECK(pair.at(in[1] - 4) == 5);
}
