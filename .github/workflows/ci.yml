name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # torch without CUDA's gigabytes

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make lint docs

  nox:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        session: [tests, pairs, docs, installs, alone, lowest]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # `installs` clones it
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.13
            3.12
            3.11
      - run: sudo apt-get update && sudo apt-get install -y calculix-ccx libglu1-mesa libxcursor1 libxft2 libxinerama1
      - run: pip install nox
      - run: nox --error-on-missing-interpreters -s ${{ matrix.session }}
