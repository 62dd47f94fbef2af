PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
PROTOC = PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m grpc_tools.protoc -I protos \
	--python_out=$(1) --grpc_python_out=$(1) --mypy_out=quiet:$(1) --mypy_grpc_out=quiet:$(1)
COG := $(BIN)/python -B -m cogapp -I docs -p 'from tables import *' -P --verbosity=1

.PHONY: run setup dev voice test test-real test-systemd test-packaging test-firefox check release-check format protos docs bench drill eval install

run: setup
	$(BIN)/gateway run --chat

setup: .venv/.runtime
dev: .venv/.dev

.venv/.runtime: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) install --requirement requirements.txt
	$(PIP) install --no-deps --editable .
	touch $@

.venv/.dev: requirements-dev.txt .venv/.runtime
	$(PIP) install --requirement requirements-dev.txt
	touch $@

voice: setup
	$(PIP) install --constraint requirements.txt --editable ".[voice]"

node_modules/.installed: package.json
	npm ci --silent --no-audit --no-fund
	touch $@

# A test that outlasts even its time limit has its threads' stacks printed, and its worker is ended.
test: dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal -o faulthandler_timeout=300 -o faulthandler_exit_on_timeout=true

test-real: voice
test-real test-systemd test-packaging test-firefox: test-%: dev
	$(BIN)/pytest -m $* --timeout 2400 -rA

check: dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(COG) --check --check-fail-msg='Run: make docs' docs/*.md
	npm run --silent lint
	fresh=$$(mktemp -d) && $(call PROTOC,$$fresh) protos/gateway/v1/*.proto \
		&& diff -r -x __init__.py -x __pycache__ $$fresh/gateway/v1 services/v1 && rm -r $$fresh

# One after another, even with -j: each suite needs the whole machine.
release-check:
	for target in check test test-packaging test-systemd test-real; do $(MAKE) $$target || exit; done

format: dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

protos: dev
	$(call PROTOC,src) protos/gateway/v1/*.proto

docs: dev
	$(COG) -r docs/*.md

bench: dev
	$(BIN)/python -m benchmarks

drill: dev
	$(BIN)/pytest tests/drills -m "drill or not drill" --timeout 1800

eval: setup
	$(BIN)/gateway eval

install: setup
	$(BIN)/python -B -m gateway install
