PYTHON ?= python3
BIN := .venv/bin

QT_PACKAGES := libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 fonts-dejavu-core libxkbcommon-x11-0 \
	libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0 libxcb-xkb1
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
	@sh .ci/debian-packages $(QT_PACKAGES)

firmware-packages:
	@sh .ci/debian-packages $(FIRMWARE_PACKAGES)

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || sh .ci/debian-packages python3 python3-venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt torch
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv/compiled: .venv/installed
	@echo "Compiling the controller; this happens once."
	$(BIN)/python -c "from shapepilot.controllers.shape.methods import load_controller as load; \
		from shapepilot.hardware.rig import open_rig; from pathlib import Path; load(open_rig(Path('assets/demo')))"
	touch $@
