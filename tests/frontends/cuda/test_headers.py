"""Our stand-in headers mean what the real ones do."""

import re
from pathlib import Path

import numpy as np
import pytest

import transpile
from tests.support import run_kernel, write
from transpile.core import device_library
from transpile.frontends.cuda.clang import headers
from transpile.frontends.cuda.clang.unit import Input, Unit
from transpile.frontends.cuda.index.faults import first_error
from transpile.options import Options

FACTS = """
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cuda_bf16.h>
#include <limits>
#include <type_traits>
#include <utility>
using namespace std;
enum class Small : char {};
static_assert(sizeof(float3) == 12 && alignof(float3) == 4 && alignof(char4) == 4 && alignof(short4) == 8);
static_assert(alignof(float2) == 8 && alignof(double2) == 16 && sizeof(double3) == 24 && alignof(int4) == 16);
static_assert(sizeof(half) == 2 && sizeof(nv_bfloat162) == 4 && alignof(half2) == 4);
static_assert(is_same_v<int64_t, long> && is_same_v<size_t, unsigned long> && is_same_v<int8_t, signed char>);
static_assert(is_same_v<decltype(UINT32_MAX), unsigned> && is_same_v<decltype(INT_MIN), int> && INT64_C(1) << 40);
static_assert(FLT_MAX == 0x1.fffffep127f && FLT_MIN == 0x1p-126f && FLT_EPSILON == 0x1p-23f);
static_assert(DBL_MAX == 0x1.fffffffffffffp1023 && DBL_MIN == 0x1p-1022 && DBL_EPSILON == 0x1p-52);
static_assert(M_PI == 0x1.921fb54442d18p1 && M_E == 0x1.5bf0a8b145769p1 && M_SQRT1_2 * 2 == M_SQRT2);
static_assert(numeric_limits<float>::lowest() == -FLT_MAX && numeric_limits<float>::min() == FLT_MIN);
static_assert(numeric_limits<float>::digits10 == 6 && numeric_limits<int>::digits10 == 9);
static_assert(numeric_limits<float>::max_digits10 == 9 && numeric_limits<double>::max_digits10 == 17);
static_assert(numeric_limits<float>::min_exponent == -125 && numeric_limits<double>::min_exponent10 == -307);
static_assert(numeric_limits<float>::max_exponent10 == 38 && numeric_limits<int>::max_exponent == 0);
static_assert(std::min({3, 1, 2}) == 1 && std::max({1, 3, 2}) == 3 && std::minmax(2, 1).second == 2);
static_assert(std::max(-3, 2, [](int a, int b) { return a * a < b * b; }) == -3 && extent_v<int[3]> == 3);
static_assert(numeric_limits<uint8_t>::max() == 255 && !numeric_limits<unsigned>::is_signed);
static_assert(numeric_limits<double>::infinity() > DBL_MAX && numeric_limits<short>::min() == -32768);
static_assert(is_signed_v<float> && is_signed_v<char> && is_unsigned_v<bool> && !is_integral_v<Small>);
static_assert(is_pointer_v<int *const> && !is_const_v<const int *> && is_convertible_v<int, float>);
static_assert(!is_convertible_v<int *, float *> && is_same_v<underlying_type_t<Small>, char>);
static_assert(is_same_v<decay_t<const int (&)[2]>, const int *> && is_same_v<decay_t<const int &>, int>);
static_assert(is_same_v<make_unsigned_t<long long>, unsigned long long> && is_same_v<make_signed_t<uint>, int>);
static_assert(sizeof(aligned_storage_t<12, 8>) == 16 && alignof(aligned_storage<12, 8>::type) == 8);
static_assert(is_same_v<common_type_t<char, long, float>, float>);
static_assert(is_same_v<make_index_sequence<3>, index_sequence<0, 1, 2>> && std::clamp(7, 1, 5) == 5);
static_assert(is_same_v<decltype(std::sqrt(2.0f)), float> && is_same_v<decltype(std::sqrt(2)), double>);
"""
GROUPS = """
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuComplex.h>
#include <cuda_fp16.h>
namespace cg = cooperative_groups;
struct Range { int low, high; };
struct Widen {
    __device__ Range operator()(Range a, Range b) const { return {min(a.low, b.low), max(a.high, b.high)}; }
};
__device__ int rank_in(cg::thread_group group) { group.sync(); return group.thread_rank() + 100 * group.size(); }

__global__ void groups(const int *in, int *out) {
    __shared__ int copy[64];
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
    cg::thread_block_tile<8> tile = cg::tiled_partition<8>(warp);
    cg::memcpy_async(block, copy, in, sizeof(copy));
    cg::wait(block);
    cg::memcpy_async(block, copy, 64, in, 99);
    cg::wait(block);
    struct { cg::thread_block_tile<8> tile; } held{cg::tiled_partition<8>(warp)};
    int t = block.thread_rank(), v = copy[t];
    out += 12 * t;
    out[0] = cg::reduce(warp, v, cg::plus<int>());
    out[1] = cg::reduce(tile, v, cg::greater<int>());
    out[2] = cg::inclusive_scan(tile, v);
    out[3] = cg::exclusive_scan(warp, v);
    out[4] = cg::reduce(tile, Range{v, v}, Widen()).low;
    out[5] = held.tile.ballot(v & 1);
    out[6] = 10 * tile.meta_group_rank() + tile.meta_group_size();
    out[7] = 10 * warp.meta_group_rank() + warp.meta_group_size();
    out[8] = rank_in(block);
    out[9] = cg::reduce(cg::binary_partition(warp, t & 1), v, cg::plus<int>());
    half h = v;
    h += half(0.5f);
    out[10] = (int)(h * half(2)) + (h > half(20.0));
    out[11] = rintf(cuCimagf(cuCdivf(cuCmulf(make_cuComplex(1, v), make_cuComplex(3, 4)), make_cuComplex(3, 4))));
}
"""


def error_in(text):
    return first_error(Unit(Input(Path("kernel.cu"), Options(), text.encode())))


def test_every_stand_in_parses_under_each_of_its_names():
    files = [
        path.relative_to(top).as_posix()
        for top in (headers.STANDARD, headers.TOOLKIT, headers.DEVICE)
        for path in top.rglob("*")
        if path.is_file() and path.suffix != ".toml"
    ]
    hosts = {name for library in device_library.libraries() if library.host_only for name in library.headers}
    files = sorted(set(files) - hosts)
    assert error_in("".join(f"#include <{name}>\n" for name in (*files, *headers.aliases()))) is None


def test_types_limits_and_traits_are_the_standards():
    assert error_in(FACTS) is None


@pytest.mark.parametrize("target", ["cuda", "opencl"])
def test_groups_halves_and_complex_numbers_compute_as_documented(tmp_path, target):
    check_groups(transpile.load(write(tmp_path, GROUPS), to=target, device="emulator"))


def check_groups(module):
    values = np.random.default_rng(1).integers(0, 50, 64).astype(np.int32)
    _, out = run_kernel(module, "groups", (1,), (16, 4), [values, np.zeros((64, 12), np.int32)])
    warps, tiles, t = values.reshape(2, 32), values.reshape(8, 8), np.arange(64)
    expected = [
        warps.sum(1).repeat(32),
        tiles.max(1).repeat(8),
        tiles.cumsum(1).ravel(),
        (warps.cumsum(1) - warps).ravel(),
        tiles.min(1).repeat(8),
        ((tiles & 1) << np.arange(8)).sum(1).repeat(8),
        10 * (t % 32 // 8) + 4,
        10 * (t // 32) + 2,
        t + 6400,
        values.reshape(2, 16, 2).sum(1)[t // 32, t % 2],
        2 * values + 1 + (values >= 20),
        values,
    ]
    np.testing.assert_array_equal(out.T, expected)


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip"])
def test_constants_raw_halves_and_rarer_votes(tmp_path, target):
    constants = re.findall(r"CUDART_\w+", (headers.TOOLKIT / "math_constants.h").read_text())
    text = f"""#include <cooperative_groups.h>
    #include <cuda_bf16.h>
    #include <math_constants.h>
    namespace cg = cooperative_groups;
    __global__ void k(double *constants, int *out) {{
        for (double value : {{{", ".join(f"double({name})" for name in constants)}}}) *constants++ = value;
        nv_bfloat16 three(half(2));
        __nv_bfloat16_raw raw = ++three;
        __half2_raw pair = half2(half(three), half(CUDART_ONE_BF16));
        auto odd = cg::binary_partition(cg::tiled_partition<8>(cg::this_thread_block()), threadIdx.x & 1);
        int votes = odd.match_any(threadIdx.x / 4) + 10 * __uni_sync(0xff, 0) + 100 * __uni_sync(0xff, threadIdx.x);
        if (threadIdx.x == 1) out[0] = raw.x, out[1] = pair.x, out[2] = pair.y, out[3] = votes;
    }}"""
    module = transpile.load(write(tmp_path, text), to=target, device="emulator")
    values, out = run_kernel(module, "k", 1, 8, [np.zeros(len(constants)), np.zeros(4, np.int32)])
    assert out.tolist() == [0x4040, 0x4200, 0x3C00, 13]
    found = {name.removeprefix("CUDART_"): value for name, value in zip(constants, values, strict=True)}
    exact = {"PI": np.pi, "3PIO4": 3 * np.pi / 4, "SQRT_HALF": 0.5**0.5, "INF": np.inf, "LNPI": np.log(np.pi)}
    exact |= {"L2E": np.log2(np.e), "L2T": np.log2(10), "LG2": np.log10(2), "LGE": np.log10(np.e), "LNT": np.log(10)}
    for name, value in exact.items():
        assert (found[name], found[f"{name}_F"]) == (pytest.approx(value, rel=3e-16), np.float32(value))


def test_short_macro_names_do_not_reach_into_our_headers(outcomes):
    text = """#define N 4
        #define max(a, b) a
        #include <algorithm>
        #include <array>
        #include <cooperative_groups/reduce.h>
        __global__ void k(T *out) {
            std::array<std::decay_t<T>, N> values;
            auto tile = cooperative_groups::tiled_partition<N>(cooperative_groups::this_thread_block());
            *out = reduce(tile, (std::max)(values[0], ldexpf(1, n)), cooperative_groups::plus<T>());
        }"""
    assert outcomes(text, defines=("T=float", "n=2")) == {"k": "ok"}


def test_a_macro_cannot_break_the_cpp_library(outcomes):
    text = "#define value_type 1\n#include <array>\n__global__ void k(int *p) { *p = std::array<int, 2>{1, 2}[*p]; }"
    assert outcomes(text) == {"k": "ok"}


@pytest.mark.parametrize("target", ["cuda", "opencl", "hip", "metal"])
@pytest.mark.parametrize("type_", ["__half", "__nv_bfloat16"])
def test_a_warp_sums_16_bit_floats_through_volatile_memory(tmp_path, type_, target):
    text = f"""#include <cuda_bf16.h>
    typedef {type_} H;
    static_assert(std::is_trivially_copyable_v<H>);
    __global__ void k(const float *in, float *out) {{
        __shared__ H cells[64];
        volatile H *v = cells;
        int t = threadIdx.x;
        v[t] = H(in[t]);
        v[t + 32] = H(in[t + 32]);
        for (int step = 32; step; step /= 2)
            if (t < step) v[t] = __hadd(v[t], v[t + step]);
        if (t) return;
        H sum = v[0], odd;
        v[2] = v[1];
        odd = v[2];
        {type_}_raw raw = v[0];
        raw.x ^= 0x8000;
        v[3] = raw;
        out[0] = sum, out[1] = odd, out[2] = H(v[3]), out[3] = H(int(H(2.5f)));
    }}"""
    values = np.random.default_rng(0).integers(0, 4, 64).astype(np.float32)
    module = transpile.load(write(tmp_path, text), to=target, device="emulator")
    _, out = run_kernel(module, "k", 1, 32, [values, np.zeros(4, np.float32)])
    assert out.tolist() == [values.sum(), values[1::2].sum(), -values.sum(), 2]
