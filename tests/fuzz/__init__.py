"""A differential fuzzer: seeded, well-defined random kernels, with the original on the emulator against each port.

python -m tests.fuzz language --kernels 5000
python -m tests.fuzz execution --kernels 2000
"""
