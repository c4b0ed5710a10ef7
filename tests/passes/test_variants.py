"""Kernels with their launches built in. PoCL stands in for a GPU, with variants tried at the first launch."""

import re

import numpy as np
import pytest

import transpile
from tests.support import command, need, run_kernel, write
from transpile.core.variants import variant_source
from transpile.runtimes import list_devices, specialization
from transpile.runtimes.module import Module

SOURCE = """
__global__ void sweep(float* out, float* in, const int n, signed char step) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        out[i] += in[i];
        out[i] += in[i] * step;
    }
}
__global__ void exchange(int* data, int* weights) {
    int t = threadIdx.x;
    data[t] = weights[t];
    __syncthreads();
    data[32 + t] = data[blockDim.x - 1 - t];
}
__global__ void follow(int** rows) { *rows[threadIdx.x] = 1; }
__global__ void shout(int n) { printf("%d", n); }
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return transpile.port(write(tmp_path_factory.mktemp("variants"), SOURCE), "opencl").program


@pytest.fixture
def driver():
    return need(next((each for each in list_devices("opencl") if each.name == "pocl"), None), "PoCL")


def kept(module, kernel):
    return [facts for facts, _ in module._executable.variants[kernel].kept]


def test_only_what_is_safe_can_be_built_in(program):
    hooks = {
        k.name: k.variant and sorted(set(re.findall(r"TP_(?:VALUE|ALONE)_\d", k.variant.new_head)))
        for k in program.kernels
    }
    assert hooks == {
        "sweep": ["TP_ALONE_0", "TP_ALONE_1", "TP_VALUE_2", "TP_VALUE_3"],
        "exchange": ["TP_ALONE_1"],
        "follow": None,
        "shout": None,
    }
    assert "void exchange" not in variant_source(program, program.kernels[0], {"TP_BLOCK": "32, 1, 1"})


def test_a_variant_serves_only_the_launches_that_it_was_built_for(program, driver):
    module, x = Module(program, driver, specialize="always"), np.arange(100, dtype=np.float32)
    for grid, block, n, step in [(2, 32, 100, -3), (2, 32, 90, -3), (1, 16, 100, 2), (2, 32, 100, -3)]:
        out = run_kernel(module, "sweep", grid, block, [np.ones(100, "f4"), x, n, step])[0]
        np.testing.assert_array_equal(out, np.where(x < n, 1 + x + x * step, 1))
    both = x.copy()
    module.get_function("sweep")(2, 32, (both, both, 100, -3))
    np.testing.assert_array_equal(both, -4 * x)
    assert ["TP_ALONE_0" in facts for facts in kept(module, "sweep")] == [True, True, True, False]
    run_kernel(module, "sweep", 3, 32, [np.ones(100, "f4"), x, 7, 1])
    assert len(kept(module, "sweep")) == 4


def test_a_variant_whose_results_differ_is_dropped(program, driver, monkeypatch):
    monkeypatch.setattr(
        specialization, "variant_source", lambda *given: variant_source(*given).replace("* step", "* 9")
    )
    module, x = Module(program, driver, specialize="always"), np.arange(64, dtype=np.float32)
    np.testing.assert_array_equal(run_kernel(module, "sweep", 2, 32, [np.zeros(64, "f4"), x, 64, 1])[0], 2 * x)
    assert kept(module, "sweep") == []


def test_a_hot_kernel_gets_what_its_launches_have_in_common_while_that_is_faster(program, driver, monkeypatch):
    monkeypatch.setattr(specialization, "_SHORTEST", 0)
    monkeypatch.setattr(specialization, "_REPAID", 1e-9)
    kernel, plain = program.kernels[0], driver.build(program)
    module = Module(program, driver)
    variants = specialization.Variants(plain, program, kernel, driver, always=False)
    function = module.get_function("sweep")
    function._executable = specialization.Specializing(plain, {"sweep": variants})
    out, x = module.to_device(np.zeros(64, "f4")), module.to_device(np.ones(64, "f4"))
    for step in range(40):
        function.enqueue(2, 32, (out, x, 64, step))
        if variants._building:
            variants._building[1].result()
    assert [sorted(facts) for facts, _ in variants.kept] == [
        ["TP_ALONE_0", "TP_ALONE_1", "TP_BLOCK", "TP_GRID", "TP_VALUE_2"]
    ]
    assert (out.copy_to_host() == 40 + sum(range(40))).all()

    monkeypatch.setattr(variants, "_is_faster", lambda *_: False)  # The data has changed, and it has fallen behind.
    for _ in range(160):
        function.enqueue(2, 32, (out, x, 64, 0))
    assert [facts for facts, _ in variants.kept if "TP_VALUE_3" not in facts] == []
    assert (out.copy_to_host() == 200 + sum(range(40))).all()


def test_no_variant_is_built_before_the_kernel_has_repaid_the_build(program, driver, monkeypatch):
    plain, module = driver.build(program), Module(program, driver)
    variants = specialization.Variants(plain, program, program.kernels[0], driver, always=False)
    monkeypatch.setattr(plain, "run", lambda _: 1e-3)
    function = module.get_function("sweep")
    function._executable = specialization.Specializing(plain, {"sweep": variants})
    out, launches = module.to_device(np.zeros(64, "f4")), 0
    while not variants._building and launches < 10_000:
        function(2, 32, (out, out, 64, 1))
        launches += 1
    assert 32 < launches * 1e-3 / variants._build_seconds < 64
    variants._building[1].result()


def test_programs_get_the_same_results_from_their_variants(tmp_path, driver):
    main = """
    int main() {
        float host[100], *a, *b;
        for (int i = 0; i < 100; i++) host[i] = i;
        cudaMalloc(&a, sizeof host), cudaMalloc(&b, sizeof host);
        cudaMemset(a, 0, sizeof host), cudaMemcpy(b, host, sizeof host, cudaMemcpyHostToDevice);
        sweep<<<2, 32>>>(a, b, 100, -3), sweep<<<2, 32>>>(a, a, 100, 1), sweep<<<2, 32>>>(a + 4, b, 50, 0);
        cudaMemcpy(host, a, sizeof host, cudaMemcpyDeviceToHost);
        printf("%g %g", host[10], host[99]);
    }"""
    path = write(tmp_path, f"#include <cstdio>\n{SOURCE}{main}")
    built = tmp_path / "built"
    environment = {"TRANSPILE_SPECIALIZE": "always", "TRANSPILE_DEVICE": "pocl", "POCL_CACHE_DIR": str(built)}
    done = command("run", path, "--to", "opencl", env=environment)
    assert (done.stdout, done.returncode) == ("-74 -792", 0), done.stderr
    assert len(list(built.rglob("sweep.so"))) >= 4
