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
        os: [ubuntu-latest, macos-latest, windows-latest]
        go: ["1.26", "1.27"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: ${{ matrix.go }}
      - run: go test ./...
      - run: go test -short -race ./...
      - run: go run ./examples/jsontree
      - run: go -C arenapb test ./...
      - run: go -C arenapb test -short -race ./...
      - run: go -C arenagrpc test ./...
      - run: go -C arenagrpc test -short -race ./...
      - run: go -C lint test -count=1 ./...
      - run: go -C recipes test ./...
      - run: go -C recipes test -short -tags quarrycheck ./...

  modules:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # arenapb and arenagrpc require earlier commits
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - run: .ci/run installation
      - run: .ci/conformance

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - run: .ci/run setup lint

  platforms:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - run: .ci/run setup platforms report
