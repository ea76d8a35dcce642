PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: install demo serve up test faults image-test lint bench

install: .venv/installed

demo: .venv/installed
	$(BIN)/outpace demo

serve: .venv/installed
	$(BIN)/outpace serve

up: .env
	docker compose up --detach --build --wait
	@echo "Outpace is up. Its first API key is OUTPACE_API_KEY in .env."

.env:
	@umask 077; for name in POSTGRES_PASSWORD REDIS_PASSWORD OUTPACE_API_KEY; do \
		echo "$$name=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; done > $@

# Two files at a time, in their order, with idle kernel threads asleep and not spinning.
test: .venv/installed-dev
	OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

faults: .venv/installed-dev
	FULL_FAULTS=1 $(BIN)/pytest tests/service/faults

# As root, with buildah and mmdebstrap. TORCH_WHEELS may name a folder that holds torch's wheel.
image-test: .venv/installed-dev
	$(BIN)/pytest --capture=no tests/service/check_image.py

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

BENCHMARKS := gradients speed shapes start_up accuracy future verdicts later_years own_future realism sweep backtests deep_speed tracking \
	reading reports load sharing backup doors scaling

bench: .venv/installed-bench
	@for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || missed="$$missed $$name"; done; \
		test -z "$$missed" || { echo "Missed a target or failed:$$missed"; exit 1; }

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; this takes a few minutes the first time."
	$(PIP) --editable .
	@touch $@

.venv/installed-%: .venv/installed
	$(PIP) --editable '.[$*]'
	@touch $@
