PYTHON ?= python3
INSTALLED := .venv/.installed

.PHONY: demo test lint install

demo: $(INSTALLED)
	.venv/bin/tellwhy demo

test: $(INSTALLED)
	.venv/bin/pytest

lint: $(INSTALLED)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	DS_BUILD_OPS=0 .venv/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
