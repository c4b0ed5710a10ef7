"""The device-only text that is compiled as the reference."""

import numpy as np

import transpile
from tests.support import run_kernel, write

FILES = {
    "shapes.h": """#pragma once
        #include <vector>
        #include <cstdint>
        #ifdef __cplusplus
        extern "C" {
        #endif
        #pragma pack(push, 1)
        typedef struct { char tag; std::int32_t value; } Packed;
        #pragma pack(pop)
        void host_only(std::vector<int> &v);
        #ifdef __cplusplus
        }
        #endif
        __device__ inline int line_in_header() { return __LINE__; }
    """,
    "each.inc": "__device__ int NAME() { return VALUE; }\n",
    "body.inc": "out[6] = in_body();\n",
}
TEXT = """#include "shapes.h"
    #include "shapes.h"
    #include "missing.h"
    #define BEGIN(name) namespace name {
    #define END }
    #define NAME first
    #define VALUE 1
    #include "each.inc"
    #undef NAME
    #undef VALUE
    #define NAME second
    #define VALUE 2
    #include "each.inc"
    #ifndef __linux__
    void other_platform() { Sleep(1); }
    #endif
    BEGIN(inner)
    std::vector<int> log;
    struct Counter {
        int n;
        void print() const { std::cout << n; }
      public:
        __device__ explicit Counter(int n);
        __device__ int get_twice() const { return 2 * n; }
    };
    __device__ Counter::Counter(int n) : n(n) {}
    END
    using namespace inner;
    __device__ int2 operator+(int2 a, int2 b) { return {a.x + b.x, a.y + b.y}; }
    __device__ int in_body() { return 7; }
    __global__ void broken(Missing m) {}
    __global__ void k(int *out, int scale = 1);
    void launch() { k<<<1, 1>>>(nullptr); }
    __global__ void k(int *out, int scale) {
        out[0] = sizeof(Packed);
        out[1] = line_in_header();
        out[2] = __LINE__;
        out[3] = 10 * first() + second();
        out[4] = Counter(GIVEN).get_twice();
        out[5] = (make_int2(1, 2) + make_int2(3, 4)).y;
    #include "body.inc"
    #if __CUDA_ARCH__ == 700
        out[7] = 70;
    #endif
    #if defined(__clang__) || defined(_WIN32)
        out[7] = 0;
    #else
        out[7] += 1;
    #endif
    }
    __global__ void k(float *out) { *out = 1.5f; }
"""


def test_the_device_code_runs_without_the_host_code_around_it(tmp_path):
    for name, text in FILES.items():
        write(tmp_path, text, name)
    path = write(tmp_path, TEXT, 'odd "name".cu')
    module = transpile.load(path, to="cuda", device="emulator", defines=["GIVEN=21"], arch="sm_70")
    out, _ = run_kernel(module, "k(int *, int)", (1,), (1,), [np.zeros(8, np.int32), 1])
    assert out.tolist() == [5, 14, 37, 12, 42, 6, 7, 71]
    assert run_kernel(module, "k(float *)", (1,), (1,), [np.zeros(1, np.float32)])[0] == 1.5


def test_float_constants_are_made_constexpr_for_nvrtc(read):
    text = "const float a = 1.5f;\nstatic const float b = -a;\n__global__ void k(float *out) { *out = b; }"
    assert "constexpr const float a = 1.5f;\nconstexpr static const float b = -a;" in read(text).original().source


def test_names_that_not_every_toolkit_declares_are_the_users_to_define(tmp_path):
    text = """typedef unsigned long long uint64_t;
        struct texture { uint64_t value; };
        __global__ void k(uint64_t *out) { texture t = {1ull << 40}; *out = t.value; }"""
    module = transpile.load(write(tmp_path, text), to="cuda", device="emulator")
    assert run_kernel(module, "k", (1,), (1,), [np.zeros(1, np.uint64)])[0] == 1 << 40


def test_a_class_that_a_macro_makes_keeps_what_its_host_methods_call(tmp_path):
    text = """inline int mixed(int x) { return x * 31; }
        inline int hashed(int x) { return mixed(x) + 1; }
        template <class T> struct hash;
        #define HASH(T) template <> struct hash<T> { enum { BITS = 8 * sizeof(T) }; int of(T x) { return hashed(x); } }
        HASH(int);
        __global__ void k(int *out) { *out = hash<int>::BITS; }"""
    module = transpile.load(write(tmp_path, text), to="cuda", device="emulator")
    assert run_kernel(module, "k", (1,), (1,), [np.zeros(1, np.int32)])[0] == 32
