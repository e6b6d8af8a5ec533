PYTHON ?= python3
BIN := .venv/bin
JAZZY_BIN := .venv-jazzy/bin
TRAINING_BIN := .venv-training/bin
GROUPS := build kilted kilted-build runtime demo
# A simulated robot's commands must never reach a real one on the same network.
ISOLATED := env -u ROS_STATIC_PEERS -u ROS_DISCOVERY_SERVER ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_DOMAIN_ID=37

# These targets run on the ROS wheels, which cannot share a process with a sourced ROS.
ifdef ROS_DISTRO
unexport AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH LD_LIBRARY_PATH PYTHONPATH
unexport RMW_IMPLEMENTATION ROS_DISTRO
endif

.PHONY: setup setup-test setup-jazzy test test-jazzy demo lint docs check-install train mutants

$(BIN)/python $(JAZZY_BIN)/python $(TRAINING_BIN)/python:
	$(PYTHON) -m venv $(@:/bin/python=)

setup: $(BIN)/python
	@$< tools/prepare.py $(GROUPS)

setup-test: $(BIN)/python
	@$< tools/prepare.py $(GROUPS) dask dev --test-interfaces

setup-jazzy: $(JAZZY_BIN)/python
	@$< tools/prepare.py build jazzy runtime dev

test: setup-test
	$(BIN)/python -m pytest -n 2 $(ARGS)

test-jazzy: setup-jazzy
	$(JAZZY_BIN)/python -m pytest -m jazzy -p no:cacheprovider $(ARGS)

demo: setup
	$(ISOLATED) $(BIN)/python -m decision_core.sim.demo $(ARGS)

lint: setup-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/python -m decision_core.policy.reference > docs/policy.md

check-install: setup-test
	test/packaging/check_install.sh $(ARGS)

# Results are kept in out/mutants, so a second run tests only what has changed.
mutants: $(BIN)/python
	@$< tools/prepare.py $(GROUPS) dev mutants
	OPENBLAS_NUM_THREADS=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/mutmut run $(ARGS)
	$(BIN)/mutmut results

train: $(TRAINING_BIN)/python
	$< -m pip install --quiet -r requirements/runtime.txt -r requirements/training.txt
	$< -m training $(ARGS)

GAZEBO := .venv-gazebo
.PHONY: gazebo

$(GAZEBO)/bin/gz: | $(BIN)/python
	@command -v micromamba >/dev/null || { echo "make gazebo needs micromamba on PATH, to install Gazebo" \
		"from conda-forge (3 GB): https://mamba.readthedocs.io" >&2; exit 2; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/$(GAZEBO)" --override-channels --channel conda-forge \
		python=$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_python_version())') \
		gz-sim9 gz-transport14-python gz-msgs11-python

gazebo: $(GAZEBO)/bin/gz setup
	$(ISOLATED) $(BIN)/python bench/gazebo.py --gazebo "$(CURDIR)/$(GAZEBO)" $(ARGS)
