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
  check:
    runs-on: ubuntu-latest
    # Debian has Chromium as a plain package, and `.ci/run` installs it as root.
    container:
      image: node:20-bookworm
      # The fault tests kill processes, whose children must then be reaped.
      options: --init
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade tests build release 0.1.0 from its commit.
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: apt-get update -qq && apt-get install -y -qq postgresql
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
