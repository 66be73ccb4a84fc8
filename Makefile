PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
MEMBERS := -e 'packages/core[testing]' -e 'packages/env-gym[draw,mujoco]' \
           -e packages/env-afem -e packages/algo-common -e packages/algo-ace \
           -e packages/algo-ppo -e packages/algo-asmr -e packages/env-cvrp \
           -e packages/algo-pomo -e packages/experiments -e packages/env-wireless \
           -e packages/algo-comaddpg -e packages/env-battle -e packages/algo-qmix \
           -e packages/algo-qsim

.PHONY: demo test lint install

DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)
demo: install
	$(BIN)/marl-core run asmr-demo --out $(DEMO)
	$(BIN)/marl-core afem pareto $(DEMO) --problems 4 --at 600 1000 --out $(DEMO)/pareto.png
	@echo "The learning curves and a mesh being refined are in $(DEMO)/report.html"

test: $(VENV)/.dev
	$(BIN)/pytest -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml $(wildcard packages/*/pyproject.toml)
	@echo "Installing into $(VENV); the first time takes a few minutes."
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	$(PIP) --group pins $(MEMBERS)
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(PIP) --group dev $(MEMBERS) -e examples/matrix-games
	touch $@
