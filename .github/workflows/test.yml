name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 30
    env:
      CARGO_INCREMENTAL: "0"
    steps:
      - uses: actions/checkout@v4
      # The container's user is not the one who owns the checkout.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: scripts/test
