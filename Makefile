PYTHON ?= python3
SECONDS ?= 600
SEED ?= 1000
BIN := .venv/bin
# Tools find each other, and lit finds them, by name.
export PATH := $(CURDIR)/$(BIN):$(PATH)
# The tests of one file share compiled programs, so they run in one worker.
PYTEST := $(BIN)/pytest -q -n auto --dist loadfile

.PHONY: demo test test-slow test-all check random verify bench clean

demo: .venv/installed
	$(BIN)/meshcc examples/hello.cu -o hello.pe
	$(BIN)/meshrun hello.pe

test: .venv/installed-test
	$(PYTEST) -m 'not slow'

test-slow: .venv/installed-test
	$(PYTEST) -m slow

test-all: test test-slow

check: .venv/installed-test .venv/installed-check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/basedpyright
	$(BIN)/lint-imports

random: .venv/installed-test
	cd test && python -m generators --seconds $(SECONDS) --first-seed $(SEED)

verify: .venv/installed-test
	$(BIN)/python test/verify_programs.py

bench: .venv/installed
	$(BIN)/python bench/speed.py

clean:
	rm -rf .venv build dist *.egg-info .pytest_cache hello.pe

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
