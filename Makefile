PYTHON ?= python3
INSTALLED := .venv/.installed

.PHONY: demo test test-long test-slow bench lint install

demo: $(INSTALLED)
	.venv/bin/tellwhy demo

test: $(INSTALLED)
	.venv/bin/pytest -n 2 --dist loadfile -m 'not long and not slow'

test-long: $(INSTALLED)
	.venv/bin/pytest -n 2 --dist loadfile -m 'long and not slow' --durations 15

test-slow: $(INSTALLED)
	.venv/bin/pytest -m slow

bench: $(INSTALLED)
	$(if $(DATA),,$(error Give DATA=the folder that holds clues/ and elv/. See docs/results.md))
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	.venv/bin/python -m benchmarks.speed $(DATA) runs/benchmarks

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
