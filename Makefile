PYTHON ?= python3
BIN := .venv/bin

.PHONY: clients demo demo-oldest docs generated maps test lint

demo: .venv/installed
	$(BIN)/routeq demo

# The demo on the oldest version that pyproject.toml allows of each dependency.
demo-oldest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-oldest
	$(BIN)/uv pip install --quiet --python .venv-oldest --resolution lowest-direct \
		--only-binary :all: --requirements pyproject.toml \
		--extra dask --extra dxf --extra fds --extra ifc --extra raster
	$(BIN)/uv pip install --quiet --python .venv-oldest --no-deps .
	cd .venv-oldest && ROUTEQ_CACHE=cache bin/routeq demo

# The manual as a site, in site/. A broken link or a malformed docstring fails it.
docs: .venv/installed-dev
	$(BIN)/mkdocs build --strict

# The committed pages that are made from other files.
generated: .venv/installed-dev
	$(BIN)/python docs/scenario_keys.py
	$(BIN)/python docs/notebooks.py

maps: .venv/installed-dev
	$(BIN)/python maps/rebuild.py

# The tests start hundreds of processes, and each would compile routeq if none may write bytecode.
# They also wait for browsers and servers, so one worker more than the cores keeps those busy.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q routeq
	$(BIN)/pytest -n $$($(BIN)/python -c "import os; print(os.cpu_count() + 1)")

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Leaflet Routing Machine, which a test points at the service. It needs npm.
clients: .clients/leaflet-routing-machine

.clients/leaflet-routing-machine:
	mkdir -p .clients
	cd .clients && tar xzf "$$(npm pack --silent leaflet-routing-machine@3.2.12)"
	mv .clients/package $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
