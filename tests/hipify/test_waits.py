"""A HIP port refuses what relies on NVIDIA's scheduling however it is written."""

import pytest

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
