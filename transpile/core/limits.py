"""The sizes that CUDA allows a launch, which every port and device keeps to."""

WARP_SIZE = 32
MAX_THREADS = 1024
"""In one block."""
MAX_BLOCK = (1024, 1024, 64)
MAX_GRID = (2**31 - 1, 65535, 65535)
MAX_SHARED_BYTES = 227 << 10
LAUNCH_BYTES = 1 << 30
"""Ours: how much the arrays of a launch file's launch may take, unless the user says otherwise."""
