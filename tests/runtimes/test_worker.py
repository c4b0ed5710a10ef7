import numpy as np

import transpile
from tests.support import write
from transpile.runtimes import worker


def test_no_launch_is_lost_when_the_child_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "MAX_RESIDENTS", 1)
    path = write(tmp_path, "__global__ void bump(int* y) { *y += 1; }")
    total = np.zeros(1, np.int32)
    for _ in range(3):
        transpile.load(path, to="cuda", device="emulator").get_function("bump")(1, 1, (total,))
    assert total[0] == 3
