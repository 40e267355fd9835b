PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
SOURCE := $(wildcard codegen codeplane generated benchmarks)

.PHONY: demo generate lint test constraints

# Set up, regenerate, and make one real call on a scratch database.
demo: generate
	@scratch=$$(mktemp -d); trap 'rm -r "$$scratch"' EXIT; set -x; \
	$(BIN)/python -m generated.todo_chatbot call add_task '{"user_id": "me", "title": "Buy groceries"}' \
		--database-url "sqlite:///$$scratch/demo.db"

generate: $(READY)
	$(BIN)/python -m codegen
	$(BIN)/python -m codegen schema > spec.schema.json

lint: $(READY)
	$(BIN)/python -m codegen check
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(SOURCE)

# Three workers for two cores, since many tests wait on a child process.
test: lint
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m pytest -q -n 3 --dist loadfile --nbmake tests generated notebooks

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@

# Pin what is installed now, by name and version only.
constraints: $(READY)
	$(BIN)/python -m pip list --format freeze --exclude toolspec --exclude pip --exclude setuptools > constraints.txt

include $(wildcard make/*.mk)
