PYTHON ?= python3
BIN := .venv/bin
# cython-lint looks for pycodestyle on the path.
export PATH := $(CURDIR)/$(BIN):$(PATH)
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
NATIVE := $(shell find $(wildcard lwpr_c hil drivers calib tools) -name '*.pyx' -o -name '*.px[di]' -o -name '*.h')

.PHONY: run test test-slow lint build clean

run: build
	$(BIN)/hil run arm

test: build
	$(PYTEST) -m 'not slow'

test-slow: build
	$(PYTEST) -m slow

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(filter-out %.h,$(NATIVE)) $(shell find $(wildcard tests examples) -name '*.pyx')
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest hil hil_calib hil_drivers lwpr_c --mypy-config-file pyproject.toml \
		--ignore-disjoint-bases --allowlist .ci/stubtest-allowlist.txt
	$(BIN)/python .ci/check_layers.py

build: .venv/installed
	@$(MAKE) --no-print-directory --silent .venv/compiled

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/compiled

.venv/compiled: setup.py $(NATIVE)
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

clean:
	rm -rf .venv build dist *.egg-info
	find . -name '*.so' -delete
