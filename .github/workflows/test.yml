name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        checks: [rust python lint routes, memory, fetch adapters bindings toolchains, release, address, threads, seeds]
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 45
    env:
      CARGO_INCREMENTAL: "0"
    steps:
      - uses: actions/checkout@v4
      # The container's user is not the one who owns the checkout.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - if: matrix.checks == 'threads'
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: scripts/test ${{ matrix.checks }}
