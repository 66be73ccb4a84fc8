PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
MEMBERS := -e 'packages/core[testing]' -e 'packages/env-gym[draw,mujoco]' \
           $(addprefix -e ,$(filter-out %/core %/env-gym,$(wildcard packages/*)))

.PHONY: demo test lint docs install wheels

DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)
demo: install
	@mkdir -p $(DEMO)
	@printf '\n1 of 3: Refining the mesh of a steel lug, until its estimated error is 2%%.\n'
	@$(BIN)/marl-core afem refine examples/lug.msh --problem examples/lug.toml --tolerance 0.02 \
	  --out $(DEMO)/lug.vtu --plot $(DEMO)/lug.png
	@printf '\n2 of 3: Routing vehicles, first by the savings algorithm and then by our search.\n'
	@$(BIN)/marl-core cvrp solve examples/depot.vrp --out $(DEMO)/routes.sol --plot $(DEMO)/routes.png
	@printf '\n3 of 3: Training eight marines to beat eight scripted ones.\n'
	@$(BIN)/marl-core run examples/marines.toml --out $(DEMO)/battle
	@printf '\nRandom play, in battles that training never saw:\n'
	@$(BIN)/marl-core eval random --like $(DEMO)/battle --episodes 100
	@printf '\nThe trained team, in the same battles:\n'
	@$(BIN)/marl-core eval $(DEMO)/battle --episodes 100
	@printf '\nOpen $(DEMO)/battle/report.html to watch it. The other pictures are in $(DEMO).\n'

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --dist worksteal -m 'not slow'

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo "To read and search it: $(BIN)/python -m http.server --bind 127.0.0.1 --directory site"

wheels: $(VENV)/.wheels
	rm -f dist/marl_*.whl dist/marl_*.tar.gz
	for member in packages/*; do \
	  $(BIN)/python -m build --no-isolation --outdir dist $$member >/dev/null || exit 1; \
	done
	@echo "Install them with: pip install dist/*.whl"

install: $(VENV)/.installed

$(VENV)/.pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || \
	  { echo "This needs Python 3.11 to 3.13. Name one, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	touch $@

$(VENV)/.wheels: $(VENV)/.pip
	$(PIP) --group wheels
	touch $@

$(VENV)/.installed: $(VENV)/.pip pyproject.toml $(wildcard packages/*/pyproject.toml)
	@echo "Installing into $(VENV); the first time takes a few minutes."
	$(PIP) --group pins $(MEMBERS)
	touch $@

$(VENV)/.docs: $(VENV)/.installed
	$(PIP) --group docs
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(PIP) --group dev $(MEMBERS) -e 'packages/env-smax[jax]' -e examples/matrix-games
	$(PIP) --no-deps jaxmarl==0.2.0
	touch $@ $(VENV)/.docs
