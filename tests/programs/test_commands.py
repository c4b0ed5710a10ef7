"""`transpile run`, `transpile build` and `transpile-nvcc`, as people and build files call them."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support import SAMPLES, command, marked_line, need, write

ON_EMULATOR = ("--to", "hip", "--device", "emulator")

ECHO = """
#include <csignal>
#include <cstdio>
#include <string>
#include "value.h"
__global__ void fetch(int* x) { *x = VALUE; }
int main(int argc, char** argv) {
    int* x;
    cudaMallocManaged(&x, sizeof *x);
    fetch<<<1, 1>>>(x);
    cudaDeviceSynchronize();
    printf("%d %s %c\\n", *x, argv[1], getchar());
    if (argv[1] == std::string("signal")) raise(SIGTERM);
    return 42;
}
"""

LACKING = """
#include <cstdio>
__device__ int depth(int n) { return n ? depth(n - 1) + depth(n / 2) : 1; }  // recursion
__global__ void unported(int* x) { *x = depth(*x); }
__global__ void much_shared(int* x) { extern __shared__ int all[]; all[0] = 1; __syncthreads(); *x = all[0]; }
int main(int argc, char** argv) {
    int* x;
    cudaMalloc(&x, sizeof *x);
    puts("started");
    if (*argv[1] == 'u') unported<<<1, 1>>>(x);
    if (*argv[1] == 'm') much_shared<<<1, 1, 40000>>>(x);
    puts("ended");
}
"""

MAKEFILE = """
FLAGS = -std=c++17 -O2 -g -gencode arch=compute_70,code=sm_70 -gencode arch=compute_86,code=sm_86 -Xcompiler -Wall
FLAGS += -I include -include settings.h -DFACTOR=3 -DGONE -UGONE -MMD
app: main.o plain.o libscale.a
\t$(CC) main.o plain.o -L. -lscale -lcudart -lm -o $@
main.o: main.cpp
\t$(CC) $(FLAGS) -x cu -dc $< -o $@
scale.o: scale.cu
\t$(CC) $(FLAGS) -dc $<
plain.o: plain.c
\t$(CC) -c $< -o $@
libscale.a: scale.o
\t$(CC) -lib $< -o $@
-include *.d
"""
PROJECT = {
    "Makefile": MAKEFILE,
    "settings.h": "#define BIAS 100\n",
    "include/scale.h": "__device__ int scale(int);\nextern __constant__ int shift;\n",
    "scale.cu": """
#include "scale.h"
__constant__ int shift;
static __device__ int own() { return FACTOR; }
__device__ int scale(int x) { return x * own() + shift; }
""",
    "plain.c": "#include <cuda_runtime.h>\nint devices(void) { int new = 0; cudaGetDeviceCount(&new); return new; }\n",
    "main.cpp": """
#include <cstdio>
#include "scale.h"
extern "C" int devices(void);
static __device__ int own() { return 2; }
__global__ void compute(int* x) {
#if defined(__CUDA_ARCH__) && !defined(GONE)
    x[0] = scale(own()) + BIAS, x[1] = __CUDA_ARCH__;
#endif
}
int main() {
    int *x, shifted = 10;
    cudaMallocManaged(&x, 2 * sizeof *x);
    cudaMemcpyToSymbol(shift, &shifted, sizeof shifted);
    compute<<<1, 1>>>(x);
    cudaDeviceSynchronize();
    printf("%d %d %d\\n", x[0], x[1], devices());
}
""",
}


def test_the_program_has_its_own_arguments_streams_and_status_and_is_rebuilt_when_a_header_changes(tmp_path):
    folder = tmp_path / "café & $HOME"
    write(folder, "\ufeff" + ECHO.replace("\n", "\r\n"), "main.cu")
    write(folder, "#define VALUE 1\n", "value.h")

    new_to_the_cache = f"-Dfetch=fetch_{os.urandom(8).hex()}"

    def run(argument):
        done = command("run", "main.cu", *ON_EMULATOR, new_to_the_cache, "--", argument, cwd=folder, stdin="y")
        return done.returncode, done.stdout, done.stderr

    assert run("--to x") == (42, "1 --to x y\n", "transpile: running on the hip emulator\n")
    assert run("again") == (42, "1 again y\n", "")
    assert run("signal")[0] == -signal.SIGTERM
    write(folder, "#define VALUE 2\n", "value.h")
    assert run("edited")[1] == "2 edited y\n"


def test_a_makefile_builds_with_objects_an_archive_and_relocatable_code(tmp_path):
    need(shutil.which("make"), "make")
    for name, text in PROJECT.items():
        write(tmp_path, text, name)
    environment = {**os.environ, "TRANSPILE_TARGET": "metal", "TRANSPILE_DEVICE": "emulator"}
    nvcc = f"CC={sys.executable} -c 'from transpile.cli.compiler_commands import nvcc_main; nvcc_main()'"
    subprocess.run(["make", nvcc], cwd=tmp_path, env=environment, check=True)
    assert subprocess.check_output([tmp_path / "app"], env=environment, text=True) == "116 860 1\n"
    assert "include/scale.h" in (tmp_path / "main.d").read_text()


@pytest.mark.parametrize(
    ("flags", "edit", "message"),
    [
        (["-Iother"], "", "does not get"),
        (["-Ione", "--ftz=true"], "", "differ in `--ftz`"),
        (["-Ione"], "// edited", "has changed since"),
    ],
)
def test_relocatable_code_that_would_change_meaning_when_linked_is_refused(tmp_path, flags, edit, message):
    for number, folder in enumerate(("one", "other")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "config.h").write_text(f"#define VALUE {number}\n")
    caller = "__device__ int value();\n__global__ void k(int* x) { *x = value(); }\nint main() { k<<<1, 1>>>(0); }\n"
    (tmp_path / "main.cu").write_text(f"#include <config.h>\n{caller}")
    (tmp_path / "value.cu").write_text(text := "#include <config.h>\n__device__ int value() { return VALUE; }\n")
    for words in (["-Ione", "main.cu"], [*flags, "value.cu"]):
        assert command("build", "--to", "metal", "-dc", *words, cwd=tmp_path).returncode == 0
    (tmp_path / "value.cu").write_text(text + edit)
    done = command("build", "--to", "metal", "main.o", "value.o", cwd=tmp_path)
    assert (done.returncode, "E1007" in done.stderr, message in done.stderr) == (1, True, True)


def test_relocatable_code_is_rebuilt_when_a_header_that_only_kernels_read_changes(tmp_path):
    text = """
    #ifdef __CUDA_ARCH__
    #include "value.h"
    #endif
    __managed__ int x;
    __global__ void k() { x = VALUE; }
    int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize() + x; }
    """
    path = write(tmp_path, text)
    for value in (4, 5):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}\n")
        assert command("run", path, "-rdc=true", *ON_EMULATOR).returncode == value


def test_a_toolkit_folder_serves_a_build_that_links_with_another_compiler(tmp_path):
    for name, text in PROJECT.items():
        write(tmp_path, text, name)
    assert command("build", "--toolkit", "include", "--to", "metal", cwd=tmp_path).returncode == 2
    assert command("build", "--toolkit", "cuda", "--to", "metal", "--fp64", "pair", cwd=tmp_path).returncode == 0
    script = """
        cuda/bin/nvcc -Icuda/include -Iinclude -DBIAS=0 -DFACTOR=1 -x cu -dc main.cpp scale.cu
        cuda/bin/nvcc -dlink main.o scale.o -o linked.o
        cc -Icuda/include -c plain.c
        cc *.o -Lcuda/lib64 -lcudart -lcublas
        TRANSPILE_DEVICE=emulator ./a.out
    """
    assert subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, text=True) == "12 800 1\n"


def test_cmake_takes_it_for_its_cuda_language(tmp_path):
    need(shutil.which("cmake"), "cmake")
    for name, text in PROJECT.items():
        write(tmp_path, text, name)
    lists = """
        cmake_minimum_required(VERSION 3.18)
        project(app LANGUAGES C CXX CUDA)
        find_package(CUDAToolkit REQUIRED)
        add_executable(app main.cpp scale.cu plain.c)
        set_source_files_properties(main.cpp PROPERTIES LANGUAGE CUDA)
        set_target_properties(app PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES 86)
        target_include_directories(app PRIVATE include)
        target_compile_definitions(app PRIVATE BIAS=0 FACTOR=1)
        target_link_libraries(app CUDA::cudart CUDA::cublas)
    """
    write(tmp_path, lists, "CMakeLists.txt")
    write(tmp_path, f'#!/bin/sh\nexec "{sys.executable}" -m transpile build --to metal "$@"\n', "driver").chmod(0o755)
    script = 'cmake -B build -DCMAKE_CUDA_COMPILER="$PWD/driver" && cmake --build build && build/app'
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.endswith("12 860 1\n"), done.stdout + done.stderr


def test_what_a_port_or_device_lacks_ends_the_program_only_when_it_is_needed(tmp_path):
    built = command("build", write(tmp_path, LACKING), "--to", "metal", "-o", tmp_path / "app")
    place = f"kernel.cu:{marked_line(LACKING, 'recursion')}:"
    assert (built.returncode, place in built.stderr, "W1008" in built.stderr) == (0, True, True)

    def run(argument):
        done = subprocess.run([tmp_path / "app", argument], capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    assert run("neither")[:2] == (0, "started\nended\n")
    for argument, message in (("unported", place), ("much", "needs 40000 bytes of shared memory")):
        status, output, errors = run(argument)
        assert (status, output, message in errors) == (1, "started\n", True), errors


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("int main() {\n cudaIpcCloseMemHandle(0); }", [], "kernel.cu:2: error[E1003]: `cudaIpcCloseMemHandle` is"),
        ("#include <cufft.h>\nvoid f(cufftResult s) {}", [], "kernel.cu:2: error[E1003]: `cufftResult` is"),
        ("int main() {}", ["-Xcompiler", "-funsigned-char"], "error[E0032]"),
        ("int main() {}", ["--fast-math=false"], "`--fast-math` takes no value"),
        ("#include <nccl.h>\n", [], "kernel.cu:1: error[E1003]: `nccl.h` is unsupported"),
        ("__global__ void k() {}\nint main() { k<<<1, 1; }", [], "kernel.cu:2: error[E1002]"),
        ("int main() {\n return missing; }", [], "kernel.cu:2:"),
        ("int missing();\nint main() { return missing(); }", [], "missing()"),
        ("int main() {}", ["-ptx"], "error[E1001]: the flag `-ptx` is unsupported"),
        ("int main() {}", ["-o", "kernel.cu"], "both an input and the output"),
    ],
)
def test_a_build_that_fails_says_why(tmp_path, text, flags, message):
    write(tmp_path, text)
    done = command("build", "kernel.cu", "--to", "metal", *flags, cwd=tmp_path)
    assert done.returncode
    assert message in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kernel.cu"]


def test_a_program_may_rely_on_the_headers_that_nvidias_bring(tmp_path):
    text = """
    #include <cooperative_groups.h>
    #include <curand_kernel.h>
    void take(__half, curandGenerator_t) {}
    int main() { return std::chrono::seconds(FLT_RADIX * 21).count(); }
    """
    assert command("run", write(tmp_path, text), *ON_EMULATOR).returncode == 42


def test_a_lambda_is_refused_if_a_later_declaration_would_change_its_meaning(tmp_path):
    text = """
    template <class F> __global__ void call(F f) { f(); }
    __device__ int rank(float) { return 1; }
    void exact(int* x) { call<<<1, 1>>>([=] __device__ () { *x = rank(2.0f); }); }
    void converted(int* x) { call<<<1, 1>>>([=] __device__ () { *x = rank(2.0); }); }  // refused
    __device__ int rank(double) { return 2; }
    constexpr int SIZE = 1;
    namespace inner {
    void early(int* x) { call<<<1, 1>>>([=] __device__ () { *x = SIZE; }); }  // hidden
    constexpr int SIZE = 2;
    }
    """
    done = command("build", "-c", write(tmp_path, text), "--to", "metal", cwd=tmp_path)
    lines = sorted(map(int, re.findall(r":(\d+): error\[E1005\]", done.stderr)))
    assert lines == [marked_line(text, "refused"), marked_line(text, "hidden")]


def test_a_lambdas_captures_are_initialized_once_each_and_in_order(tmp_path):
    text = """
    template <class F> __global__ void call(F f) { f(); }
    int main() {
        int *x, n = 0;
        cudaMallocManaged(&x, sizeof *x);
        call<<<1, 1>>>([x, unused = ++n, low = ++n, high = ++n] __device__ () { *x = 10 * high + low; });
        cudaDeviceSynchronize();
        return *x + n;
    }
    """
    assert command("run", write(tmp_path, text), *ON_EMULATOR).returncode == 35


def test_what_only_unused_inline_functions_call_need_not_be_linked(tmp_path):
    text = """
    void undefined();
    struct Window { virtual void close(); };
    inline void Window::close() { undefined(); }
    struct Group { virtual Window open(); };
    inline Window Group::open() { return {}; }
    int main() { return 42; }
    """
    assert command("run", write(tmp_path, text), *ON_EMULATOR).returncode == 42


@pytest.mark.parametrize(("flag", "status"), [("--fmad=false", 42), ("--ftz=true", 43)])
def test_flags_that_change_arithmetic_are_honoured(tmp_path, flag, status):
    text = """
    __global__ void k(float* x) { x[0] = x[0] * x[0] - x[1], x[1] = x[2] * 2; }
    int main() {
        float* x;
        cudaMallocManaged(&x, 3 * sizeof *x);
        x[0] = 4097, x[1] = 16785408, x[2] = 1e-40f;  // The square is one more, which a float cannot hold.
        k<<<1, 1>>>(x);
        cudaDeviceSynchronize();
        return x[1] == 0 ? 43 : x[0] == 0 ? 42 : 0;
    }
    """
    assert command("run", write(tmp_path, text), "--to", "opencl", flag).returncode == status


@pytest.mark.parametrize("target", ["hip", "metal"])
def test_a_trap_is_an_error_that_the_program_sees(tmp_path, target):
    text = "__global__ void k() { __trap(); }\nint main() { k<<<1, 1>>>(); return cudaDeviceSynchronize() - 700; }\n"
    done = command("run", write(tmp_path, text), "--to", target, "--device", "emulator")
    assert (done.returncode, "thread [0,0,0] of block [0,0,0] trapped" in done.stderr) == (19, True)


def test_a_few_of_many_instances_are_built_alone(tmp_path):
    text = """
    #include <utility>
    template <int N> __global__ void add(int* x) { *x += N; }
    template <int... N> auto instance(int n, std::integer_sequence<int, N...>) {
        void (*const all[])(int*) = {add<N>...};
        return all[n];
    }
    int main() {
        int* x;
        cudaMallocManaged(&x, sizeof *x);
        *x = 0;
        for (int n : {23, 1, 0, 11, 2, 12, 3, 1}) instance(n, std::make_integer_sequence<int, 24>())<<<1, 1>>>(x);
        cudaDeviceSynchronize();
        return *x;
    }
    """
    assert command("run", write(tmp_path, text), "--to", "opencl").returncode == 53


def test_a_driver_does_not_touch_the_programs_random_numbers(tmp_path):
    driver = """
    #include <stdlib.h>
    void* clGetExtensionFunctionAddress(const char* name) { srand(9), rand(), drand48(); return 0; }
    """
    subprocess.run(
        ["cc", "-shared", "-fPIC", write(tmp_path, driver, "driver.c"), "-o", tmp_path / "driver.so"], check=True
    )
    text = """
    int draw(bool with_cuda) {
        int* x;
        srand(1), srand48(1);
        if (with_cuda) cudaMalloc(&x, 4);
        return rand() ^ lrand48();
    }
    int main() { return draw(false) == draw(true) ? 42 : 0; }
    """
    assert command("build", write(tmp_path, text), "--to", "opencl", "-o", tmp_path / "app").returncode == 0
    environment = {"OCL_ICD_VENDORS": str(tmp_path / "driver.so")}
    assert subprocess.run([tmp_path / "app"], env=environment, capture_output=True).returncode == 42


def test_a_host_address_that_cannot_be_translated_ends_the_program(tmp_path):
    text = """
    __global__ void add(double* disguised) { **reinterpret_cast<int**>(disguised) += 1; }
    __global__ void add_to(size_t address) { *reinterpret_cast<int*>(address) += 42; }
    int main(int count, char**) {
        int* x;
        double* disguised;
        cudaMallocManaged(&x, 4), cudaMalloc(&disguised, 8), cudaMemcpy(disguised, &x, 8, cudaMemcpyDefault);
        *x = 0;
        if (count > 1) add<<<1, 1>>>(disguised);
        add_to<<<1, 1>>>(size_t(x));
        return cudaDeviceSynchronize() + *x;
    }
    """
    words = ("run", write(tmp_path, text), "--to", "metal", "--device", "emulator", "--")
    assert command(*words).returncode == 42
    done = command(*words, "disguised")
    assert (done.returncode, "has that memory at another address" in done.stderr) == (1, True)


def test_the_sample_runs():
    done = command("run", SAMPLES / "program" / "heat.cu", "--to", "metal", "--", "0")
    assert done.stdout == "after 0 steps the middle is at 1000.00, and the heat adds up to 1000\n"
