"""A HIP port refuses what relies on NVIDIA's scheduling however it is written."""

import pytest

import transpile
from tests.hipify.hipcc import build_with_hipcc
from tests.support import refusal_codes, write

GROUPS = "#include <cooperative_groups.h>\n"
TILE = "auto tile = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());"


@pytest.mark.parametrize(
    ("head", "body", "code"),
    [
        ("", "for (int seen = 1; seen;) seen = atomicExch(p, 1);", "E0501"),
        ("typedef volatile int Flag;", "for (Flag* flag = p; !*flag;) {}", "E0501"),
        ("#define ATOMIC(name) ato##mic##name", "while (ATOMIC(Exch)(p, 1)) {}", "E0501"),
        ("", "if (threadIdx.x % 2) { { *p = __any_sync(~0u, *p); } return; } p[1] = __any_sync(~0u, 1);", "E0503"),
        (GROUPS, f"{TILE} if (threadIdx.x % 2) p[0] = tile.shfl(*p, 0); else p[1] = tile.shfl(1, 1);", "E0503"),
    ],
)
def test_a_wait_is_found(tmp_path, head, body, code):
    assert refusal_codes(write(tmp_path, f"{head}\n__global__ void k(int* p) {{ {body} }}"), "hip") == {"k": [code]}


def test_a_kernel_that_cannot_be_searched_is_reported_if_it_may_wait(tmp_path):
    text = """__device__ int depth(int n) { return n ? depth(n / 2) + 1 : 0; }
    __global__ void plain(int* p) { for (int i = 0; i < 4; ++i) p[i] = depth(i); }
    __global__ void locks(int* p) { while (atomicExch(p, 1)) {} p[1] = depth(p[1]); }"""
    port = transpile.port(write(tmp_path, text), "hip")
    assert [(note.code, note.span.line) for note in port.notes] == [("W0710", 3)]


BRANCHES = """__global__ void k(int* p, float4* v) {
#if defined(LOCKED)
    while (atomicExch(p, 1)) {}
#elif defined(ONE)
    *v = float4{1};
#elif defined(PLAIN)
    *v = float4{1, 2, 3, 4};
    static_assert(__is_same(decltype(min(-1, 1u)), unsigned) && __is_same(decltype(pow(1.f, 2)), double));
#endif
#if __CUDA_ARCH__ < 300
    while (*(volatile int*)p) {}
#endif
}"""


def test_a_branch_that_was_not_read_builds_only_if_its_names_port_it(tmp_path):
    source = transpile.port(write(tmp_path, BRANCHES), "hip").source
    assert source.count("#error") == 2
    build_with_hipcc(tmp_path, source, "-std=c++17", "-fsyntax-only", "-DPLAIN")
    with pytest.raises(AssertionError, match="port again with the settings"):
        build_with_hipcc(tmp_path, source, "-fsyntax-only", "-DLOCKED")
