PYTHON ?= python3
MODEL ?= models/starter/weights.pt
DATA ?= data/snapshots/enriched

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: setup bytecode demo dagster check test test-oldest lint bench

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

# The fast tests and a checkpoint's passes, on the lowest versions that pyproject.toml allows.
test-oldest: setup
	mkdir -p build
	"$(BIN)/uv" pip compile --quiet --resolution lowest-direct pyproject.toml --output-file build/oldest.txt --upgrade
	"$(BIN)/uv" venv --quiet --allow-existing --python "$(BIN)/python" build/oldest
	"$(BIN)/uv" pip install --quiet --python build/oldest --constraint build/oldest.txt --editable ".[test]"
	build/oldest/bin/pytest --fast --numprocesses 2 --quiet
	build/oldest/bin/pytest tests/detectors/test_predictor.py tests/detectors/test_gradients.py --quiet

lint: setup
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

bench: setup
	test -e "$(DATA)" || "$(BIN)/dvc" repro snapshot@enriched
	"$(BIN)/python" benchmarks/throughput.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/runtimes.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/pooled.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/scale.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/everyday.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/tiles.py
	"$(BIN)/python" benchmarks/retraining.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/gate.py "$(MODEL)" "$(DATA)"
	"$(BIN)/python" benchmarks/large_project.py "$(MODEL)" "$(DATA)"
