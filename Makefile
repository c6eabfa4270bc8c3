PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Container images often set this, and then each of the tests' many processes compiles every module again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lowest test-newest check install chromium postgres

demo: chromium
	$(BIN)/har-crawler demo

# Browser tests wait a lot, so there are more workers than cores. Small chunks let them end together.
test: chromium postgres $(VENV)/node_modules/.bin/redocly
	$(BIN)/pytest -n 4 --maxschedchunk 8

# A quick check with the lowest versions that pyproject.toml allows, or on the newest Python.
test-lowest test-newest: test-%: chromium postgres
	PATH="$(abspath $(BIN)):$$PATH:$(abspath $(VENV))/postgres/bin" sh scripts/test-versions.sh $*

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

# The tests compile and run the generated TypeScript client, lint the OpenAPI, and open it in Swagger UI.
NPM_TOOLS := typescript@7.1.2 @redocly/cli@2.83.0 swagger-ui-dist@5.36.0

# The script of swagger-ui-dist would report the installation.
$(VENV)/node_modules/.bin/redocly: | install
	if command -v npm >/dev/null; then npm install --silent --no-save --ignore-scripts --prefix $(VENV) $(NPM_TOOLS); fi

chromium: install
	@sh scripts/ensure-chromium.sh $(BIN)/python

# After Chromium, since apt cannot run twice at a time.
postgres: chromium
	@sh scripts/ensure-postgres.sh $(BIN)/python
