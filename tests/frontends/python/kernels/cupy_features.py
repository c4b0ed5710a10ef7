"""CuPy kernels for `test_cupy.py`, which holds what each must compute. This file is ported, never imported."""

import string

import cupy as cp
from cupyx import jit

TENTH = 0.1
WIDTH = 4


@jit.rawkernel(device=True)
def twice(x):
    return x + x, x * 2


@jit.rawkernel()
def promotion(x, n, out):
    i = jit.threadIdx.x
    total = 0.0
    total += out[i, 0]  # A double is cut to the float that `total` already is.
    out[i, 1] = total
    out[i, 2] = out[i, 0] * TENTH
    out[i, 3] = x[i] * TENTH
    out[i, 4] = n / 4 + cp.sqrt(n)
    out[i, 5] = i - 1
    out[i, 6] = -n // WIDTH + n % -WIDTH + n**2 + (WIDTH * 3 - 1)
    first, second = twice(x[i])
    out[i, 7] = max(first, second, 1) if n > i else 0


@jit.rawkernel(mode="numpy")
def like_numpy(x, out):
    i = jit.threadIdx.x
    out[i, 0] = x[i] * TENTH
    out[i, 1] = i - 1


@jit.rawkernel()
def warp_sums(rows, out):
    lane = jit.laneid()
    staged = jit.shared_memory(cp.int32, None)
    staged[lane] = rows[1][lane]
    jit.syncthreads()
    value = staged[31 - lane]
    for step in jit.range(4, -1, -1, unroll=True):
        value += jit.shfl_xor_sync(0xFFFFFFFF, value, 1 << step)
    jit.atomic_max(out, 0, value)
    jit.atomic_add(out, 1, 1)


HELPER = "__device__ float scale(float x) { return x * FACTOR; }\n"
scaled = cp.RawKernel(
    HELPER + f'extern "C" __global__ void apply(float* a) {{ a[threadIdx.x] = scale(a[threadIdx.x]) + {WIDTH}; }}',
    "apply",
    options=("-DFACTOR=3", "--std=c++17"),
)
BODY = """
__device__ float scale(float x) { return x / %d; }
extern "C" __global__ void apply(${real}* a) { a[threadIdx.x] = scale(a[threadIdx.x]); }
"""
shrunk = cp.RawKernel(string.Template(BODY % WIDTH).substitute(real="float"), "apply")

templates = cp.RawModule(
    code="template <typename T> __global__ void fill(T* a) {{ a[threadIdx.x] = T({0}) / 2; }}".format(2 * WIDTH - 1),  # noqa: UP030, UP032
    name_expressions=[f"fill<{name}>" for name in ("int",)],
)
fill_int = templates.get_function("fill<int>")

turn = cp.RawKernel(
    r"""
    #include <cupy/complex.cuh>
    extern "C" __global__ void turn(complex<double>* z) { z[threadIdx.x] *= complex<double>(0, 2); }
    """,
    "turn",
)

powers = cp.RawKernel(
    r"""
    #include <cupy/complex.cuh>
    extern "C" __global__ void powers(const complex<double>* bases, complex<double>* out) {
        const complex<double> z = bases[threadIdx.x];
        const complex<float> narrow(z);
        static_assert(sizeof(pow(narrow, 2.f)) == 8 && sizeof(pow(narrow, 2.)) == 16 && sizeof(pow(2, narrow)) == 8);
        out += 5 * threadIdx.x;
        out[0] = pow(z, complex<double>(1.5, 0.5));
        out[1] = thrust::pow(z, 3);
        out[2] = pow(narrow, 0.3);
        out[3] = pow(2.f, z);
        out[4] = complex<double>(pow(z.real(), 2), pow(2.f, 3.f));
    }
    """,
    "powers",
)

waves = cp.RawKernel(
    r"""
    #include <cupy/complex.cuh>
    extern "C" __global__ void waves(thrust::complex<double>* z) {
        const thrust::complex<double> w = z[threadIdx.x];
        z[threadIdx.x] = w == 0.0 ? sqrt(w) : thrust::sqrt(w) + sin(w) * cosh(+w) - cos(w) / sinh(w);
    }
    """,
    "waves",
)
