from tests.support import command, write


def test_a_hip_tree_has_the_host_files_that_use_cuda(tmp_path):
    write(tmp_path, "#include <cuda_runtime.h>\ninline void finish() { cudaDeviceSynchronize(); }\n", "src/util.h")
    write(tmp_path, '#include "util.h"\nint main() { void* p; cudaMalloc(&p, 4); finish(); }\n', "src/main.cpp")
    write(tmp_path, "int plain() { return 1; }\n", "src/plain.cpp")
    write(tmp_path, '#include "util.h"\n__global__ void k(int* p) { p[0] = 1; }\n', "src/k.cu")
    done = command("src", "--to", "hip,opencl", "-o", "out", "--no-manifest", "--check", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    out = tmp_path / "out"
    assert sorted(path.name for path in out.iterdir()) == ["k.cl", "k.hip", "main.cpp.hip", "util.h.hip"]
    assert "hipDeviceSynchronize()" in (out / "util.h.hip").read_text()
    assert all(words in (out / "main.cpp.hip").read_text() for words in ('#include "util.h.hip"', "hipMalloc(&p"))
