# Each target sets up a virtual environment with what it needs, and again when setup.py changes.
# ROS 2 is the sourced one if there is one. Otherwise, or with WHEELS=jazzy or WHEELS=kilted, it
# comes from pinned wheels. ARGS goes to the demo or to pytest.

WHEELS ?= $(if $(ROS_DISTRO),,jazzy)

ifeq ($(WHEELS),)
  VENV := .venv-sourced-$(ROS_DISTRO)
  PYTHON ?= $(shell for p in python3 /usr/bin/python3; do \
    $$p -c 'import rclpy' 2>/dev/null && echo $$p && break; done)
  VENV_OPTIONS := --system-site-packages
  # The sourced message libraries were compiled against this numpy, so pip must not replace it.
  KEEP = numpy==$(shell $(PYTHON) -c 'import numpy; print(numpy.__version__)')
else
  VENV := .venv-$(WHEELS)
  PYTHON ?= python3
  extra_jazzy := ros
  extra_kilted := kilted
  ROS_EXTRA := $(or $(extra_$(WHEELS)),$(error WHEELS must be jazzy or kilted)),
  # These would point the wheels at another installation's libraries.
  unexport PYTHONPATH AMENT_PREFIX_PATH LD_LIBRARY_PATH _ROS_WHEELS_BOOTSTRAP_COMPLETE
endif

BIN := $(VENV)/bin
# The tests start hundreds of processes, and each would compile the whole package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test bench lint
.NOTPARALLEL:

demo: $(VENV)/has-arm
	$(BIN)/python -m wp_controller demo $(ARGS)

test: $(VENV)/has-test
	$(BIN)/python -m pytest -n 6 --dist loadgroup --no-loadscope-reorder $(ARGS)

bench: $(VENV)/has-bench
	$(BIN)/python -m benchmarks.race
	$(BIN)/python -m benchmarks.suite --fresh
	$(BIN)/python -m benchmarks.servo
	$(BIN)/python -m benchmarks.timing
	$(BIN)/python -m benchmarks.timing.serving
	$(BIN)/python -m benchmarks.timing.arm
	$(BIN)/python -m benchmarks.timing.files
	$(BIN)/python -m benchmarks.timing.learners

lint: $(VENV)/has-test $(VENV)/has-lint
	$(BIN)/python -m ruff check
	$(BIN)/python -m ruff format --check
	$(BIN)/python -m mypy

$(VENV)/has-%: setup.py | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[$(ROS_EXTRA)$*]' $(KEEP)
	@touch $@

$(BIN)/pip:
	$(or $(PYTHON),$(error no python3 imports rclpy: source ROS 2, or set PYTHON or WHEELS)) \
	  -m venv $(VENV_OPTIONS) $(VENV)
