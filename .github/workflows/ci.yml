name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      # The crash tests need a first process that reaps what they kill.
      options: --init --shm-size=1g
    timeout-minutes: 90
    steps:
      - name: Install what the next two steps need
        run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
        with:
          # The update tests build the released commit.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          generate-run-shell: false
      - name: Run the checks
        run: |
          git config --global --add safe.directory '*'
          bash .ci/run
