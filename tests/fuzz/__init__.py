"""A differential fuzzer: seeded, well-defined random kernels, with the original against each port.

The original runs on the emulator, or on an NVIDIA GPU where there is one.

python -m tests.fuzz language --kernels 5000
python -m tests.fuzz execution --kernels 2000
"""
