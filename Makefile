VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(VERSION) || echo python3)
BIN := .venv/bin

.PHONY: demo stack test kernels lint bench schemas dashboards requirements

demo: .venv/.runs
	$(BIN)/interwoven demo

stack: .venv/.runs
	PATH="$(CURDIR)/$(BIN):$$PATH" deploy/local/stack.sh

# Many tests wait for a broker, so three processes fill two cores.
test: kernels
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 3 --dist worksteal

# Otherwise each test process compiles them for itself, and under PYTHONDONTWRITEBYTECODE every module too.
kernels: .venv/.develops
	$(BIN)/python -m compileall -q interwoven consumers pipeline producers schemas benchmarks
	$(BIN)/interwoven compile

lint: .venv/.develops
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.develops
	$(BIN)/pip install -q -c requirements-dev.txt -e ".[bench]"
	$(BIN)/python -m benchmarks

schemas: .venv/.runs
	$(BIN)/python -m interwoven.schemas schemas/json

dashboards: .venv/.develops
	$(BIN)/python -m deploy.grafana

# Pins the newest versions. Needs uv.
requirements:
	uv pip compile -q pyproject.toml --all-extras --universal --python-version $(VERSION) --upgrade \
		--no-header --no-annotate -o requirements-dev.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runs: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install -q -c requirements-dev.txt -e .
	touch $@

.venv/.develops: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(BIN)/pip install -q -c requirements-dev.txt -e ".[dev]"
	touch $@ .venv/.runs
