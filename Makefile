PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-bare test-real check

install: .venv/.local
	@echo "upper is installed as $(BIN)/upper"

demo: .venv/.local
	$(BIN)/upper demo

# Many tests wait on child processes, so four workers are faster than two even on two cores.
test: .venv/.dev
	$(BIN)/pytest -q -n 4 --dist worksteal

test-bare: .venv/.dev
	$(BIN)/pytest -q -n 4 --dist worksteal --bare

test-real: .venv/.dev
	bash tests/real/install.sh
	bash tests/real/install_actionlint.sh
	$(BIN)/pytest -q -m real -n 2

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[$*]'
	touch $@
