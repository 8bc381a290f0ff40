PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check

.PHONY: demo test lint bench soak appliance appliance-arm64 install uninstall clean

demo: .venv/.base
	$(BIN)/skyseam demo --out demo

test: .venv/.development
	$(BIN)/pytest --quiet --numprocesses auto

lint: .venv/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# One area alone: make bench AREAS=imaging
bench: .venv/.development
	$(BIN)/python -m bench $(AREAS)

# In memory, since a month of syncs would take a disk half an hour.
soak: .venv/.base
	TMPDIR=/dev/shm $(BIN)/python -m bench.soak

# As root. It builds Debian roots and boots them: see docs/hardware.md.
appliance: .venv/.development
	$(BIN)/pytest --verbose $(addprefix tests/appliance/check_,container.py upgrade.py machine.py)

appliance-arm64: .venv/.development
	$(BIN)/pytest --verbose tests/appliance/check_arm64.py

install:
	systemd/install.sh

uninstall:
	systemd/install.sh uninstall

clean:
	rm -rf .venv build dist demo *.egg-info

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

# picamera2 runs over a simulated libcamera in the tests; its own dependencies exist only on a Pi.
.venv/.development: .venv/.base
	$(PIP) --editable '.[autopilot,cluster,era5,fast,gis,link,solar,train,test,lint]'
	$(PIP) --no-deps picamera2 pidng
	touch $@
