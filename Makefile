PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-python test-ros lint bench gpu-checks

setup: .venv/installed

.venv/installed: pyproject.toml setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[train,dev,bench]'
	$(BIN)/pip install --no-deps openpi-client==0.1.2  # it asks for NumPy 1, but what the tests use runs on 2
	touch $@

demo: setup
	rm -rf runs/demo
	$(BIN)/logic-vla rollout --scene lab --task 'Navigate to the cabinets.' --out runs/demo \
		--spec 'G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y > 0)' \
		--spec 'G[0,30](1.3 < x < 1.9 -> y > 0) and G[0,30](3.2 < x < 3.6 -> y < 0)' \
		--spec 'G[0,30](1.3 < x < 1.9 -> y < 0) and G[0,30](3.2 < x < 3.6 -> y > 0)' \
		--spec 'G[0,30](1.3 < x < 1.9 -> y < 0) and G[0,30](3.2 < x < 3.6 -> y < 0)'

test: setup
	$(MAKE) --jobs 2 --output-sync=target test-python test-ros

# The ROS tests run in real time, and mostly wait. These take the processor that those leave.
test-python: setup
	OMP_NUM_THREADS=1 nice -n 19 $(BIN)/pytest --numprocesses 2 --dist loadfile

# ROS's wheels re-execute every Python beside them, so they get an environment of their own, which borrows .venv's
# libraries. Their lark-parser would hide lark, and their CMake files name folders that only their builder had.
SITE := -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
.venv-ros/installed: tests/ros/requirements.txt | .venv/installed
	$(BIN)/python -m venv .venv-ros
	.venv-ros/bin/pip install --requirement tests/ros/requirements.txt
	.venv-ros/bin/pip uninstall --yes lark-parser numpy
	$(BIN)/python $(SITE) > "$$(.venv-ros/bin/python $(SITE))/borrowed.pth"
	sed -i 's|"/opt/python/[^"]*"|""|' .venv-ros/share/*/cmake/*_pyExport.cmake
	touch $@

test-ros: setup .venv-ros/installed
	. .venv-ros/bin/activate && export AMENT_PREFIX_PATH="$$VIRTUAL_ENV" CMAKE_PREFIX_PATH="$$VIRTUAL_ENV" && \
	colcon build --paths . --cmake-args -DBUILD_TESTING=OFF && . install/local_setup.sh && pytest tests/ros

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/python benchmarks/stl_peers.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/policy_latency.py
	$(BIN)/python benchmarks/replan.py
	$(BIN)/python benchmarks/preference_step.py

gpu-checks: setup
	$(BIN)/python benchmarks/gpu_checks.py
