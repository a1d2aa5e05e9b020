name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # one check installs from the checkout's git URL
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: .ci/run

  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    env:
      UV_SYSTEM_PYTHON: "1"
      UV_TORCH_BACKEND: cpu
    steps:
      - run: git config --global core.autocrlf false && git config --global core.longpaths true # for the fixtures
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: bash .ci/qt-libraries
        if: runner.os == 'Linux'
      - run: python -m pip install --constraint constraints.txt uv
      - name: Build the wheel
        run: uv build --wheel
      - name: Train and take a snapshot with it
        run: |
          uv pip install --constraint constraints.txt dist/*.whl
          cd "$RUNNER_TEMP"
          python -c "import rollscope.core.formats.tensorboard._kernel" # a failed compilation does not fail the build
          rollscope train CartPole-v1 --algo ppo --steps 2048 --seed 0 --out run
          rollscope run --snapshot window.png
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
      - name: Run the quick tests
        run: |
          uv pip install --constraint constraints.txt --editable '.[dev]'
          pytest -n auto --dist loadfile -m 'not slow'
