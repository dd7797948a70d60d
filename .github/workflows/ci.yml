name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

env:
  RUST: 1.95.0

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, image: "rust:bookworm" }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, image: "rust:bookworm" }
          - { target: x86_64-pc-windows-gnu, runner: windows-2025 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
    name: test ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    # On Debian the tasks install what they need. Some tests make namespaces, and some leave orphans to be reaped.
    container:
      image: ${{ matrix.image }}
      options: --privileged --init
    timeout-minutes: 120
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - name: Install Rust
        run: |
          rustup toolchain install "$RUST-$TARGET" --profile minimal --component clippy,rustfmt
          echo "RUSTUP_TOOLCHAIN=$RUST-$TARGET" >> "$GITHUB_ENV"

      - if: runner.os == 'Linux'
        name: Install micromamba, from which the tests get their shader compiler
        uses: mamba-org/setup-micromamba@v2
      - if: runner.os == 'macOS'
        name: Install the Vulkan tools
        run: |
          brew install --quiet glslang spirv-tools vulkan-loader vulkan-tools vulkan-validationlayers
          # The shell of each step drops DYLD_* variables, so Cargo has to set this one.
          printf '[env]\nDYLD_LIBRARY_PATH = "%s"\n' "$(brew --prefix vulkan-loader)/lib:$(brew --prefix vulkan-validationlayers)/lib" >> ~/.cargo/config.toml
      - if: runner.os == 'Windows'
        name: Install the Vulkan SDK, and register the driver for this elevated runner
        run: |
          for package in VulkanRT VulkanSDK; do
            winget install --exact --id "KhronosGroup.$package" --source winget --silent --force --accept-package-agreements
          done
          cygpath --windows /c/VulkanSDK/*/Bin >> "$GITHUB_PATH"
          cargo xtask test --no-run
          target/checked/swrast register

      - run: cargo fmt --all --check
      - run: cargo xtask lint
      - run: cargo xtask test
      - run: cargo xtask digests "$TARGET.txt"
      - uses: actions/upload-artifact@v4
        with:
          name: digests-${{ matrix.target }}
          path: ${{ matrix.target }}.txt
          if-no-files-found: error

  lint-workflows:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUST" --profile minimal
      - run: PATH=$PATH:$CONDA/condabin cargo "+$RUST" xtask workflows

  same-pictures:
    needs: test
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: digests-*
          merge-multiple: true
      - name: Compare every target's digests with those of Linux on x86-64
        run: |
          files=(*.txt)
          test "${#files[@]}" -eq 5
          diff --unified=0 --from-file x86_64-unknown-linux-gnu.txt "${files[@]}"

  package:
    if: github.ref_type == 'tag'
    strategy:
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-pc-windows-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
    name: package ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version, by which the action finds a release
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup toolchain install "$RUST" --profile minimal --target "$TARGET"
      - run: cargo "+$RUST" xtask package --target "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.target }}
          path: target/packages/*
          if-no-files-found: error

  try-packages:
    needs: package
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-pc-windows-gnu, runner: windows-2025 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
    name: try ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: packages-${{ matrix.target }}
          path: packages
      - uses: ./
        with:
          packages: packages
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Run a golden test of a pygfx scene from the wheel
        run: |
          python -m pip install packages/*.whl pytest pytest-xdist 'wgpu==0.33.*' 'pygfx==0.17.*'
          mkdir scratch && cd scratch
          python -m swrast run -- python ../xtask/clients/check_pytest.py

  release:
    needs: [same-pictures, lint-workflows, try-packages]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          pattern: packages-*
          path: artifacts
      - name: Gather the packages under one list of checksums
        run: |
          mkdir packages
          cp artifacts/*/swrast* packages
          sort --key=2 artifacts/*/SHA256SUMS > packages/SHA256SUMS
          cd packages && sha256sum --check --strict SHA256SUMS
      - name: Draft the release
        run: gh release create "$GITHUB_REF_NAME" packages/* --draft --verify-tag --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
