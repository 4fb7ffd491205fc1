PYTHON ?= python3
BIN := .venv/bin
STUDIES ?= demo dialect detoxify toxicity-gender hate-race reviews-gender

.PHONY: run test quick lint studies results planted bench paper gpu

run: .venv/installed
	$(BIN)/fairexplain serve

# Many tests wait on other processes, so two single-threaded workers beat one with two threads.
# Those processes share their bytecode.
test: .venv/installed
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist worksteal

# About a minute: it leaves out every test that needs a trained model, a server or a browser.
quick: .venv/installed
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist worksteal -m quick

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Trains and measures whatever the bundled studies lack. Needs FAIREXPLAIN_DATA.
studies: .venv/installed
	$(BIN)/python -m scripts.bundle $(STUDIES)

# Rewrites docs/results.md, docs/paper.md and their plots from the stored results.
results: .venv/installed
	$(BIN)/python -m benchmarks.results_page

planted: .venv/installed
	$(BIN)/python -m benchmarks.planted $(TABLE)

bench: .venv/installed
	$(BIN)/python -m benchmarks.speed $(TABLE) $(LARGE)

# The paper's tables on its own backbones. `make paper PAPER=--short` fits a CPU. Needs FAIREXPLAIN_DATA, or the files.
paper: .venv/installed
	$(BIN)/python -m benchmarks.paper_runs $(PAPER)

# The GPU's tests and timings, in about five minutes.
gpu: .venv/installed
	$(BIN)/pytest -m gpu tests/test_scaling.py
	$(BIN)/python -m benchmarks.gpu $(TABLE)

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@
