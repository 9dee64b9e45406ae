name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
          package-manager-cache: false
      - name: Let Chromium's sandbox make its namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # The tests need packages that Debian has and Ubuntu lacks.
      - name: Lint and test on Debian
        run: |
          node=$(dirname "$(dirname "$(command -v node)")")
          docker run --rm --init --security-opt seccomp=unconfined --security-opt apparmor=unconfined \
            --volume "$node:/opt/node:ro" --volume "$PWD:/src" --workdir /src rust:1.100-bookworm \
            sh -c 'export PATH="/opt/node/bin:$PATH" && rustup component add clippy rustfmt && .ci/run'
