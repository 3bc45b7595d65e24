name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: requirements-dev.txt
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "25"
      - uses: actions/setup-node@v6
        with:
          node-version: "26"
      - uses: actions/cache@v5
        with:
          path: ~/.cache/interwoven/kafka-jars-*
          key: kafka-${{ hashFiles('deploy/local/pom.xml') }}
      - run: .ci/run
