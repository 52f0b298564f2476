PYTHON ?= python3
MODEL ?= models/starter/weights.pt
DATA ?= data/snapshots/enriched

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: setup bytecode demo dagster check test lint bench

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The demo and the tests start many processes. Where Python may not write bytecode, each would compile anew.
bytecode: setup
	@"$(BIN)/python" -m compileall -q probe_assets

demo: bytecode
	"$(BIN)/dvc" repro
	@"$(BIN)/probe" status

dagster: setup
	"$(BIN)/dagster" dev --host 127.0.0.1

check: lint
	"$(BIN)/pytest" --fast --numprocesses 2 --quiet

test: bytecode
	"$(BIN)/pytest" --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: setup
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

bench: setup
	test -e "$(DATA)" || "$(BIN)/dvc" repro snapshot@enriched
	"$(BIN)/python" benchmarks/throughput.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/runtimes.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/against_release.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/pooled.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/scale.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/efficiency.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/everyday.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/tiles.py
	"$(BIN)/python" benchmarks/retraining.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/gate.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/large_project.py "$(MODEL)" "$(DATA)"
