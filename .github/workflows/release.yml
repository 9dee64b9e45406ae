# A tag such as v0.2.0 makes a draft release, with an archive for each platform.
name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: '1.100'

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  crate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version, and is in the changelog
        run: |
          grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -Fx "## ${GITHUB_REF_NAME#v}" CHANGELOG.md
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the packaged crate builds
        run: cargo package --locked

  binary:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest Ubuntu, so that the binary needs no newer glibc than 2.35.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      BINARY: target/release/trackhound${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release --bin trackhound --example serve_web
      # GitHub's Arm Linux runners have no browser.
      - name: Run the main job on the sample web
        if: matrix.target != 'aarch64-unknown-linux-gnu'
        run: |
          target/release/examples/serve_web tests/sample-web -- \
            "$BINARY" generate tests/sample-web/sites.txt --out output/check --proxy '{proxy}' --insecure
          grep -F '||countwell.test^' output/check/blocklist.txt
      - run: cargo install --locked --features cli cargo-about@0.9.3
      - run: .ci/pack "$BINARY" ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/

  release:
    needs: [test, crate, binary]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Write the checksums and the notes
        run: |
          (cd dist && sha256sum trackhound-* >SHA256SUMS)
          awk -v heading="## ${GITHUB_REF_NAME#v}" '/^## / { on = $0 == heading; next } on' CHANGELOG.md >notes.md
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes-file notes.md
        env:
          GH_TOKEN: ${{ github.token }}
