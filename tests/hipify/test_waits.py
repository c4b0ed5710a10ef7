"""A HIP port refuses what relies on NVIDIA's scheduling however it is written, and other kernels skip that analysis."""

import pytest

from tests.support import refusal_codes, write
from transpile.passes.execution import operations
from transpile.passes.scheduling_hints import may_need_nvidia
from transpile.pipeline import porting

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


def test_a_kernel_that_cannot_wait_is_not_lowered(tmp_path, monkeypatch):
    monkeypatch.delattr(porting, "lower")
    text = """void host(volatile int* done) { while (!*done) {} }
    __global__ void k(int* p) { for (int i = 0; i < 4; i++) if (p[i]) return; }  // no atomic, no __syncthreads"""
    assert refusal_codes(write(tmp_path, text), "hip") == {}


def test_every_meeting_with_a_mask_is_known_by_its_name():
    meetings = (operations.BARRIERS | operations.WARP_OPERATIONS) - {"__activemask"}
    assert all(may_need_nvidia({name, "else"}) for name in meetings)
