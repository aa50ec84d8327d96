# `make demo`, `make test` and the other checks set up all they need on Debian or Ubuntu.
PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
EMULATOR_PACKAGES := gcc pkg-config libelf-dev libsimavr-dev gcc-avr avr-libc avrdude arduino-core-avr
apt = dpkg -s $(filter-out --%,$(1)) >/dev/null 2>&1 || { $(SUDO) apt-get update -qq \
  && $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(1); }

.PHONY: setup demo test test-slow lint mutate packages npm avr8js test-avr8js test-wine
setup: .venv/installed .venv/hil-linked build/harness

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { $(call apt,python3 python3-venv); }
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
	  || { echo "chamber needs Python 3.11 or later: make PYTHON=python3.11 ..."; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

# hil is not in the wheel. This lets `python -m hil` run from any folder.
.venv/hil-linked: | .venv/installed
	pwd > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/hil.pth"
	@touch $@

packages:
	@$(call apt,$(EMULATOR_PACKAGES))

build/harness: hil/harness.c | packages
	@mkdir -p build
	gcc -O2 -Wall -Werror $$(pkg-config --cflags simavr) -o $@ $< -l:libsimavr.a -lelf

demo: .venv/installed
	$(BIN)/chamber demo --out data/demo-report.html

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/windows chamber/cli/windows.py chamber/room/hooks.py
	$(BIN)/lint-imports
	$(MAKE) -C firmware check

# Plants small faults in the limit, cap, pause and scheduling code, and lists those that no test sees.
mutate: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check 'mutmut>=3.10,<4'
	nice $(BIN)/python -m mutmut run --max-children 1
	$(BIN)/python -m mutmut results

npm:
	@command -v npm >/dev/null || { $(call apt,--no-install-recommends npm); }

# The peer in the benchmark, and the firmware of the Firmata tests.
build/StandardFirmata.hex: | .venv/installed npm
	$(BIN)/python -m hil.standard_firmata

test: lint build/StandardFirmata.hex
	$(BIN)/pytest -n auto --dist worksteal -m "not slow"

test-slow: setup
	$(BIN)/pytest -n auto --dist worksteal -m slow

# The second emulator. Its version is exact and it needs no other package, so there is no lock file.
avr8js: hil/avr8js/node_modules/installed
hil/avr8js/node_modules/installed: hil/avr8js/package.json | npm
	cd hil/avr8js && npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	@touch $@

test-avr8js: setup avr8js
	CHAMBER_EMULATOR=avr8js $(BIN)/pytest -n auto --dist worksteal -m "not slow" $(addprefix hil/tests/test_,pins.py graphs.py look_ahead.py instants.py avr8js.py shipped_states.py)

test-wine: .venv/installed
	@$(call apt,--no-install-recommends wine wine64 binutils)
	@test -e $(BIN)/uv || $(BIN)/pip install --quiet --disable-pip-version-check uv
	PATH="$(abspath $(BIN)):$$PATH" .ci/wine -m pytest -p no:cacheprovider tests/windows tests/test_workers.py
