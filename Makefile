PYTHON ?= python3
BIN := .venv/bin

QT_PACKAGES := libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 fonts-dejavu-core libxkbcommon-x11-0 \
	libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xkb1
PYTHON_PACKAGES = $(shell $(PYTHON) -c 'import ensurepip' 2>/dev/null || echo python3 python3-venv)
FIRMWARE_PACKAGES := arduino-core-avr arduino-builder gcc gcc-avr avr-libc libc6-dev simavr libsimavr-dev libelf-dev

.PHONY: run test wheel-check demo animation lint types qt-packages firmware-packages

run: qt-packages .venv/compiled
	$(BIN)/shapepilot

test: qt-packages firmware-packages lint types
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports

wheel-check: qt-packages .venv/installed
	PYTHON=$(PYTHON) sh .ci/wheel-check

# Remakes the demo rig's two models, in about half an hour.
demo: .venv/installed
	$(BIN)/shapepilot bench shape --arm stiff-flop --out build/demo
	rm -f assets/demo/models/*
	cp build/demo/stiff-flop/models/* build/demo/stiff-flop-paper/models/*.safetensors assets/demo/models/

animation: .venv/installed
	$(BIN)/python docs/animate.py docs/pictures/reach.webp

# mypy needs the folders under the name that they are installed as.
types: .venv/installed
	mkdir -p .venv/types && ln -sfn "$(CURDIR)" .venv/types/shapepilot
	MYPYPATH=.venv/types $(BIN)/mypy -p shapepilot.app -p shapepilot.controllers -p shapepilot.hardware -p shapepilot.models

qt-packages:
	@sh .ci/debian-packages $(PYTHON_PACKAGES) $(QT_PACKAGES)

firmware-packages:
	@sh .ci/debian-packages $(FIRMWARE_PACKAGES)

.venv/installed: pyproject.toml constraints.txt
	@sh .ci/debian-packages $(PYTHON_PACKAGES)
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or \
		sys.exit("shapepilot needs Python 3.11 or later: name one, as in make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv; this happens once. On Linux, PyPI's torch brings CUDA, a download of about 3 GB."
	@echo "To do without, set PIP_EXTRA_INDEX_URL to PyTorch's index of CPU builds and run make again."
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv/compiled: .venv/installed
	@echo "Compiling the controller; this happens once."
	$(BIN)/python -c "from shapepilot.controllers.shape.methods import load_controller as load; \
		from shapepilot.hardware.rig import open_rig; from pathlib import Path; load(open_rig(Path('assets/demo')))"
	touch $@
