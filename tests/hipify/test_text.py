"""What a HIP port's text keeps, changes and reports."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import transpile
from tests.support import write
from transpile import hipify
from transpile.hipify import tables
from transpile.options import Options
from transpile.pipeline import porting

KERNEL = "__global__ void fill(int* out) { out[threadIdx.x] = 1; }\n"


def port(folder, text, **options):
    return transpile.port(write(folder, text), to="hip", partial=True, **options)


def reported(result):
    return [(d.code, d.span.line) for d in result.diagnostics if d.code[1:3] == "07"]


def test_host_code_is_renamed_and_the_rest_is_left_alone(tmp_path):
    text = """\
// cudaMalloc in a comment
#define CHECK(call)   if ((call) != cudaSuccess) puts("cudaMalloc failed")
void cudaHelper(int cudaArray);
struct Timer { float cudaEventRecord; };
template <class T> __global__ void   scale(T* x) { x[0] *= 2; }
#if 0
cudaError_t unused = cudaFree(0);
#endif
int main() {
\tfloat* x;  cudaStream_t stream;  CUdevice device;
\tCHECK(cudaMallocHost(&x, 4));  cuDeviceGetCount(&device);
\tscale<<<1, 1, 0, stream>>>(x);  cudaThreadSynchronize();
}
"""
    changed = {
        "!= cudaSuccess": "!= hipSuccess",
        "cudaError_t unused = cudaFree": "hipError_t unused = hipFree",
        "cudaStream_t": "hipStream_t",
        "CUdevice": "hipDevice_t",
        "cudaMallocHost": "hipHostMalloc",
        "cuDeviceGetCount": "hipGetDeviceCount",
        "cudaThreadSynchronize": "hipDeviceSynchronize",
    }
    result = port(tmp_path, "#include <cuda_runtime.h>\n" + text)
    heading, body = result.source.split("#include <hip/hip_runtime.h>\n")
    assert body == re.sub("|".join(changed), lambda found: changed[found[0]], text)
    assert heading.startswith("// Ported from kernel.cu to HIP by transpile.\n// Build with: hipcc -std=c++17")
    assert not result.diagnostics


@pytest.mark.parametrize(
    ("cuda", "hip"),
    [
        ("#include <cublas_v2.h>", "#include <hipblas/hipblas.h>"),
        ("void f() { cublasSgemm(h, CUBLAS_OP_T); }", "hipblasSgemm(h, HIPBLAS_OP_T)"),
        ("void f() { cufftExecC2C(p, a, b, CUFFT_INVERSE); }", "hipfftExecC2C(p, a, b, HIPFFT_BACKWARD)"),
        ("void f() { fill << <1, 32 >> > (0); }", "fill <<< 1, 32 >>> "),
        ("int f(cudaDeviceProp* all) { return 2 * all[0].warpSize; }", "return 2 * compat_warpSize;"),
        ("int f(cudaDeviceProp* p) { return (*p).warpSize; }", "return compat_warpSize;"),
        ("int f(cudaDeviceProp* p) { if (p) return (int)(*p).warpSize; }", "return (int)compat_warpSize;"),
        ("int f() { return -my::query(1)->warpSize; }", "return -((void)my::query(1), compat_warpSize);"),
        (
            'void f(cudaDeviceProp p) { printf("%d %d", p.warpSize, g(1, p.warpSize)); }',
            "p.warpSize, g(1, compat_",
        ),
        ("struct S { int warpSize; }; int f(S s) { return s.warpSize; }", "return s.compat_warpSize;"),
        ("int f(cudaError_t e) { switch (e) { case cudaErrorStartupFailure: return 1; } }", "*/ return 1;"),
        ('void f() { puts("id "fID"!"); }', '"id " fID"!"'),
        ("#include <thrust/system/cuda/execution_policy.h>", "#include <thrust/system/hip/execution_policy.h>"),
        ("void f() { thrust::sort(thrust::cuda::par.on(0), a, b); }", "(thrust::hip::par.on(0),"),
        ("void f() { cusparseSpMV(h, CUSPARSE_OPERATION_TRANSPOSE); }", "hipsparseSpMV(h, HIPSPARSE_OPERATION_"),
        ('__device__ int f() { printf("a"); return printf("b"); }', '{ printf("a"); return compat_printf("b"); }'),
        ("#include <cufftXt.h>", "#include <hipfft/hipfft.h>"),
        ("#define ON __device__\n#define AT(n) alignas(n)\nON AT(8) int x;", "\nAT(8) ON int x;"),
        ("#define ON __device__\nalignas(8) int x;", "#define ON __device__\nalignas(8) int x;"),
        ('void f() { asm("nop"); }', '{ asm("nop"); }'),
        ("__device__ int f() { return cuda::std::is_same<int, int>::value; }", "return std::is_same"),
    ],
)
def test_translations(tmp_path, cuda, hip):
    result = port(tmp_path, f"{KERNEL}{cuda}\n")
    assert hip in result.source
    assert not result.diagnostics


@pytest.mark.parametrize(
    ("cuda", "expected"),
    [
        ("#include <cudnn.h>", "E0701"),
        ("void f() { cudaGraphConditionalHandleCreate(0, 0); }", "E0701"),
        ("void f() { curandCreateGenerator(0, CURAND_RNG_PSEUDO_MTGP32); }", "E0701"),
        ("__global__ void k(float2* p) { float2 two[2] = {1, 2, 3, 4}; *p = two[1]; }", "E0705"),
    ],
)
def test_what_has_no_equal_is_reported_at_its_line(tmp_path, cuda, expected):
    result = port(tmp_path, f"{KERNEL}{cuda}\n")
    assert reported(result) == [(expected, 2)]
    assert [kernel.name for kernel in result.program.kernels] == ["fill"]


def test_only_kernels_that_reach_inline_ptx_are_refused(tmp_path):
    result = port(
        tmp_path,
        f"""{KERNEL}#define SM(x) asm("mov.u32 %0, %%smid;" : "=r"(x))
        __device__ int where() {{ int id; SM(id); return id; }}
        __global__ void locate(int* out) {{ *out = where(); }}
        template <int N> __global__ void never(int* out) {{ *out = where(); }}
        template <int N> __global__ void kept(int* out) {{ *out = N; }}
        #if __CUDA_ARCH__ >= 900
        __device__ void other() {{ asm("exit;"); }}
        #endif
        """,
    )
    assert reported(result) == [("E0702", 2), ("W0709", 6)]
    assert {refusal.kernel for refusal in result.refusals} == {"locate", "never"}
    assert [name for name, _ in result.kept] == ["kept"]
    assert re.search(r"where\(\) \{\n#if 0 .*\n int id; SM\(id\); return id; \n#endif\n +__builtin_trap", result.source)


def test_only_the_support_in_use_is_added(tmp_path):
    source = port(tmp_path, "__global__ void k(unsigned* p) { *p = __ballot_sync(~0u, min(1, 2)); }").source
    assert set(re.findall(r"compat_\w+|COMPAT_\w+", source)) == {
        "compat_ballot",
        "compat_ballot_sync",
        "compat_warpSize",
    }


@pytest.fixture
def project(tmp_path):
    write(tmp_path, "#pragma once\n#define WIDTH 8\n", "lib/plain.h")
    write(tmp_path, '#pragma once\n#include "plain.h"\ninline void wait() { cudaDeviceSynchronize(); }\n', "lib/api.h")
    write(tmp_path, '#ifndef ALL\n#define ALL\n#include "api.h"\n#endif\n', "lib/all.h")
    return write(tmp_path, f'#include "lib/all.h"\n#include "lib/api.h"\n#include "lib/plain.h"\n{KERNEL}')


def test_headers_that_need_edits_are_inlined_once(project):
    source = transpile.port(project, to="hip").source
    assert source.count("inline void wait() { hipDeviceSynchronize(); }") == 1
    assert re.findall(r'#include "(.*)"', source) == ["lib/plain.h", "lib/plain.h"]
    assert "#pragma once" not in source


def test_includes_point_to_the_ports_of_headers(project):
    def place(path):
        return None if path.name == "plain.h" else project.parent / "out" / f"{path.name}.hip"

    source = hipify.port(porting.read(project, Options()), place).source
    assert re.findall(r'#include "(.*)"', source) == ["all.h.hip", "api.h.hip", "lib/plain.h"]
    assert "-iquote ..\n" in source
    assert "wait" not in source


def test_ports_that_include_one_another_can_inline_the_same_header(project):
    def place(path):
        return None if path.name in ("plain.h", "api.h") else path.with_suffix(".hip")

    files = (project, project.parent / "lib" / "all.h")
    first, second = (hipify.port(porting.read(file, Options()), place).source for file in files)
    guard = re.search(r"#ifndef (\w+)\n#define \1\n.*plain.h.*\ninline void wait", first)
    assert f"#ifndef {guard[1]}" in second


@pytest.mark.parametrize("first", ["#include <cuda.h>\n", ""])
def test_files_as_users_save_them(tmp_path, first):
    text = f'{first}{KERNEL}void f() {{ cudaFree(0); puts("café"); }}\n'
    clean = port(tmp_path, text).source
    (tmp_path / "kernel.cu").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert transpile.port(tmp_path / "kernel.cu", to="hip").source == clean
    (tmp_path / "kernel.cu").write_bytes(text.encode("latin-1"))
    assert transpile.port(tmp_path / "kernel.cu", to="hip").source == clean.replace("é", "\\351")


def test_a_file_name_cannot_leave_its_comment(tmp_path):
    source = transpile.port(write(tmp_path, KERNEL, "a\n#error\\.cu"), to="hip").source
    assert source.splitlines()[0] == "// Ported from a?#error?.cu to HIP by transpile."


def test_a_users_rule_defines_the_function(tmp_path):
    rules = write(tmp_path, '[[rule]]\ncuda = "float twice(float x)"\nhip = "x + x"\n', "own.toml")
    source = port(tmp_path, "__global__ void k(float* p) { *p = twice(*p); }", rules=[rules]).source
    assert "float compat_twice(float x) { return x + x; }" in source
    assert "*p = compat_twice(*p);" in source


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.lists(st.sampled_from(sorted(tables.load().renamed)), min_size=1),
    st.sampled_from(['"{}"', "/* {} */", 'R"({})"']),
)
def test_strings_and_comments_are_never_touched(names, form):
    text = f"auto text = 0 {form.format(' '.join(names))};\n"
    assert hipify.from_cuda(text, Options())[0] == f"#include <hip/hip_runtime.h>\n\n{text}"


def test_the_licence_stays_above_the_support_code_and_a_program_needs_no_guards(tmp_path):
    text = "/* Licence. */\r\n\r\n// Fills.\r\n__global__ void k(int* p) { *p = warpSize; }\r\n"
    text += "#include <math.h>\r\nint main() { return sqrt(2.f); }\r\n"
    source = hipify.port(porting.read(write(tmp_path, text), Options()), place=lambda path: path).source
    assert source.index("Licence") < source.index("hip_runtime.h") < source.index("// Fills.")
    assert source.count("Licence") == source.count("math.h") == 1
    assert "COMPAT_HAS" not in source


@pytest.mark.parametrize(
    ("code", "narrows"),
    [
        ("float a[] = {0.5, x, 0}; S s = {n, x};", False),
        ("float a[] = {n};", True),
        ("S s = {n, n};", True),
        ("unsigned a[2][1] = {{1}, {-1}};", True),
        ("dim3 d{n};", True),
        ("dim3 d{4, 2u}; long a[] = {n, 'c'}; double b[] = {x, 1}; unsigned char c[] = {255, 1 + 1};", False),
        ("unsigned char c[] = {255 + 1, -0};", True),
        ("unknown::type u{x};", True),
    ],
)
def test_narrowing_is_allowed_only_in_a_file_that_may_need_it(tmp_path, code, narrows):
    text = f"{KERNEL}struct S {{ int n; float x; }};\nvoid f(int n, float x) {{ {code} }}"
    assert ("c++11-narrowing" in port(tmp_path, text).source) == narrows


def test_thrusts_norm_is_not_taken_for_the_built_in(tmp_path):
    body = "p[0] = thrust::norm(thrust::complex<double>(p[0])) + norm(2, p);"
    source = port(tmp_path, f"#include <thrust/complex.h>\n__global__ void k(double* p) {{ {body} }}").source
    assert body.replace("norm(2", "compat_norm(2") in source
