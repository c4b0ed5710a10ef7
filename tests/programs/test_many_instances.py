"""A file with many instances, whose kernels an OpenCL driver first builds one by one, and then all at once."""

from tests.support import command, need, write
from transpile.runtimes import list_devices

SOURCE = r"""#include <array>
#include <cstdio>
#include <utility>

__device__ int total;

template <int N> __global__ void add() { total += N; }
template <int N> __global__ void nothing() {}

template <int... N> std::array<void (*)(), 30> table(std::integer_sequence<int, N...>) { return {add<N>...}; }

int main() {
    const auto kernels = table(std::make_integer_sequence<int, 30>());
    nothing<0><<<1, 1>>>();
    for (int n = 29; n > 0; n -= 3) kernels[n]<<<1, 1>>>();
    int sum = 0;
    cudaMemcpyFromSymbol(&sum, total, sizeof sum);
    printf("sum %d\n", sum);
}
"""


def test_each_instance_does_its_own_work(tmp_path):
    need("pocl" in [device.name for device in list_devices("opencl")], "PoCL")
    done = command("run", write(tmp_path, SOURCE), "--to", "opencl", "--device", "pocl")
    assert done.stdout == f"sum {sum(range(29, 0, -3))}\n", done.stderr
