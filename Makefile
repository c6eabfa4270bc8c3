PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-lowest test-newest check install chromium

demo: chromium
	$(BIN)/har-crawler demo

test: chromium $(VENV)/node_modules/.bin/tsc
	$(BIN)/pytest -n 2

# A quick check with the lowest versions that pyproject.toml allows, or on the newest Python.
test-lowest test-newest: test-%: chromium
	PATH="$(abspath $(BIN)):$$PATH" sh scripts/test-versions.sh $*

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry har_to_tools crawler

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@

# The tests compile and run the generated TypeScript client.
$(VENV)/node_modules/.bin/tsc: | install
	if command -v npm >/dev/null; then npm install --silent --no-save --prefix $(VENV) typescript@7.1.2; fi

chromium: install
	@sh scripts/ensure-chromium.sh $(BIN)/python
