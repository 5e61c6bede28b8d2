name: Release

on:
  push:
    tags: ["litmus-v*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  checks:
    name: Check the version, lint and test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Check that the tag names this version
        run: |
          file=packages/core/src/polygraphso_litmus/core/version.py
          if ! grep --quiet --line-regexp --fixed-strings "VERSION = \"${GITHUB_REF_NAME#litmus-v}\"" "$file"; then
            echo "::error file=$file::The tag and VERSION differ."
            exit 1
          fi
      - name: Prepare the sandbox
        run: scripts/action sandbox
      - run: bash .ci/run

  # A machine of its own, on which no test and no third-party server has run.
  build:
    name: Build
    needs: checks
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: scripts/setup
      - run: .venv/bin/uv build --out-dir dist
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: dist
          path: dist/
          if-no-files-found: error

  publish:
    name: Publish
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: pypi
    permissions:
      id-token: write # For trusted publishing, and for signing the attestations.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
          path: dist/
      - uses: pypa/gh-action-pypi-publish@ed0c53931b1dc9bd32cbe73a98c7f6766f8a527e # v1.13.0
        with:
          attestations: true
