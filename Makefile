PYTHON ?= python3
BIN := .venv/bin
STUDIES ?= demo toxicity-gender hate-race reviews-gender

.PHONY: run test lint studies results planted bench

run: .venv/installed
	$(BIN)/fairexplain serve

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Trains and measures whatever the bundled studies lack. Needs FAIREXPLAIN_DATA.
studies: .venv/installed
	$(BIN)/python -m fairexplain.workflows.bundle $(STUDIES)

# Rewrites docs/results.md from the stored results.
results: .venv/installed
	$(BIN)/python -m benchmarks.results_page

planted: .venv/installed
	$(BIN)/python -m benchmarks.planted $(TABLE)

bench: .venv/installed
	$(BIN)/python -m benchmarks.speed $(TABLE) $(LARGE)

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@
