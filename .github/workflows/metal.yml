# What only a Mac can show: Apple's compiler takes the ports, and its GPU gives what an NVIDIA GPU gave.
name: Metal
on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
permissions:
  contents: read

jobs:
  apple:
    runs-on: macos-15
    timeout-minutes: 60
    env:
      MTL_DEBUG_LAYER: "1"  # Misuse of the API aborts, where it would pass silently.
      TRANSPILE_DEVICE: apple  # Without the GPU each step fails, where it would run on the emulator.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install ".[metal,torch]" hypothesis ninja pytest
      - name: Recorded kernels and programs
        run: transpile selftest --to metal --device apple
      - name: The README's commands
        if: ${{ !cancelled() }}
        run: |
          transpile run samples/program/heat.cu --to metal
          transpile samples/saxpy.cu --to metal -o "$RUNNER_TEMP/saxpy.metal" --check
          transpile check samples/bench --to metal
      - name: PyTorch on MPS
        if: ${{ !cancelled() }}
        run: |
          python -c "import torch; assert torch.backends.mps.is_available()"
          python -m pytest tests/programs/extensions -k metal
          python -m pytest tests/runtimes/metal/test_mps.py
