"""An extension with many instances, whose source is gone when they are launched. The argument is an empty folder."""

import ctypes
import shutil
import sys
from pathlib import Path

import pytest
import torch
from torch.utils.cpp_extension import load

SOURCE = """#include <exception>
#include <utility>
#include "step.h"
__device__ int total = 100;
__device__ int ticket() { static int next = 1; return next++; }
__device__ int twice(int x) { return 2 * x; }
__device__ int square(int x) { return x * x; }
struct Call { int (*function)(int); };

template <int N> __global__ void add(int* out) {
    if constexpr (N == 1) *out = *(int*)malloc(4);
    else if constexpr (N == 2 || N == 3) *out = N * ticket();
    else if constexpr (N == 4) ((Call*)out)->function = square;
    else if constexpr (N == 5) *out = (*out ? ((Call*)out)->function : twice)(7);
    else *out = total += N * STEP;
}
template <int... N> void launch_one(int n, int* out, std::integer_sequence<int, N...>) {
    ((n == N ? add<N><<<1, 1>>>(out) : void()), ...);
}
extern "C" const char* launch(int n, int* out) try {
    launch_one(n, out, std::make_integer_sequence<int, 60>());
    return nullptr;
} catch (const std::exception& error) {
    return strdup(error.what());
}
extern "C" void set_total(int value) { cudaMemcpyToSymbol(total, &value, sizeof value); }
template <class T> struct Scan {};
template <class T> struct BlockScan { using Scan = Scan<T>; };  // GCC alone would refuse this.
"""
(folder := Path(sys.argv[1], "source")).mkdir()
(folder / "many.cu").write_text(f"#include <cstring>\n#include <cub/block/block_scan.cuh>\n{SOURCE}")
libraries = []
for step in (1, 10):
    (folder / "step.h").write_text(f"#define STEP {step}\n")
    libraries.append(ctypes.CDLL(load("many", [str(folder / "many.cu")], is_python_module=False)))
shutil.rmtree(folder)
out = torch.zeros(2, dtype=torch.int32, device="cuda")


def launch(n, library=libraries[0]):
    library.launch.restype = ctypes.c_char_p
    if error := library.launch(n, ctypes.c_void_p(out.data_ptr())):
        raise RuntimeError(error.decode())
    return out[0].item()


assert [launch(10), launch(20), launch(10, libraries[1])] == [110, 130, 200]
libraries[0].set_total(5)
assert launch(30) == 35
with pytest.raises(RuntimeError, match=rf"\n{folder}/many.cu:13:\d+: error"):
    launch(1)
assert [launch(2), launch(3), launch(40)] == [2, 6, 75]
launch(4)
assert launch(5) == 49
print("done")
