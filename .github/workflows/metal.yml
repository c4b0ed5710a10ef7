# Compiles the Metal port of every conformance case with Apple's compiler, and runs it on the runner's GPU.
name: Metal
on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
permissions:
  contents: read

jobs:
  conformance:
    runs-on: macos-15
    timeout-minutes: 30
    env:
      MTL_DEBUG_LAYER: "1"  # Misuse of the API aborts, where it would pass silently.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install ".[metal]" pytest
      - name: Require a real device, since the cases would otherwise run on the emulator
        run: python -c "from transpile.runtimes import open_device; print(open_device('metal', 'apple').description)"
      - run: python -m pytest tests/conformance -k metal
