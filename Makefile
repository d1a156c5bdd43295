PYTHON ?= python3
DEV := .venv/bin
DEMO := .demo/venv/bin

.PHONY: demo up test quick lint format constraints

demo: .demo/venv/installed
	@$(DEMO)/python -B -m demo

up: .demo/venv/installed
	@$(DEMO)/python -B -m demo.up

test: .venv/installed
	$(DEV)/pytest -n 2 --dist loadgroup

quick: .venv/installed
	$(DEV)/pytest -n 2 --dist loadgroup -m "not slow"

lint: .venv/installed
	$(DEV)/ruff check
	$(DEV)/ruff format --check
	$(DEV)/mypy
	$(DEV)/lint-imports

format: .venv/installed
	$(DEV)/ruff format
	$(DEV)/ruff check --fix

# Needs uv. Pins that still fit are kept; delete the file first to take the newest of everything.
constraints:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--quiet --no-annotate --no-header --output-file constraints.txt

.venv/installed: EXTRA = dev
.demo/venv/installed: EXTRA = demo
.venv/installed .demo/venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	@echo "Installing into $(@D), which takes a few minutes the first time."
	@$(PYTHON) -m venv $(@D)
	@$(@D)/bin/python -m pip install --quiet --constraint constraints.txt --editable ".[$(EXTRA)]"
	@touch $@
