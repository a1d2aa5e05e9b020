PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install
CONDA_CREATE := micromamba create --quiet --yes --override-channels --channel conda-forge --prefix
# The newest for which every dependency has a build.
NEWEST_PYTHON := 3.14
PYTEST := pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder
KERNEL := core/formats/tensorboard/_kernel.c

.PHONY: run test test-quick test-lowest test-newest test-wayland bench soak fuzz-kernel install lint docs constraints

run: install
	$(BIN)/rollscope $(ARGS)

test: install
	$(BIN)/$(PYTEST) $(ARGS)

test-quick: install
	$(BIN)/$(PYTEST) -m 'not slow' $(ARGS)

# These two take Python and the CPU build of torch from conda-forge, into environments of their own.
# With the oldest versions that pyproject.toml allows. The test tools are the newest that fit.
test-lowest: install
	rm -rf build/lowest && $(CONDA_CREATE) $(CURDIR)/build/lowest python=3.11 'pytorch=2.6.0=cpu_generic*'
	$(BIN)/uv pip compile --quiet --python build/lowest --resolution lowest-direct \
	  $(addprefix --extra ,box2d minatar minigrid mlflow ray s3 sb3 wandb) pyproject.toml > build/lowest/constraints.txt
	$(BIN)/uv pip install --quiet --python build/lowest --constraint build/lowest/constraints.txt --editable '.[dev]'
	build/lowest/bin/$(PYTEST) $(ARGS)

test-newest: install
	rm -rf build/newest && $(CONDA_CREATE) $(CURDIR)/build/newest python=$(NEWEST_PYTHON) 'pytorch=*=cpu_generic*'
	$(BIN)/uv pip install --quiet --python build/newest --editable '.[dev]'
	build/newest/bin/$(PYTEST) $(ARGS)

# A headless compositor has no pointer or keyboard, and so no hovering, popups or clipboard.
test-wayland: install
	bash .ci/under-wayland $(BIN)/$(PYTEST) -m 'not input_devices' $(or $(ARGS),tests/gui)

bench: install
	$(BIN)/python benchmarks/run.py $(ARGS)

soak: install
	$(BIN)/pytest tests/reliability --long --capture no $(ARGS)

# The compiled scan against the plain path, under gcc's sanitizers. ARGS: the seconds to take, and the first seed.
# CFLAGS=-DPORTABLE_CRC tries the checksums that other processors and compilers get.
fuzz-kernel: install
	mkdir -p build
	gcc -shared -fPIC -std=c11 -g -O1 -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all \
	  $(CFLAGS) -DSOURCE_DIGEST=0 -I"$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
	  $(KERNEL) -o build/sanitized_kernel.so
	cd tests && LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc \
	  ../$(BIN)/python -m support.fuzz_kernel ../build/sanitized_kernel.so $(ARGS)

install: .venv/installed
	@bash .ci/qt-libraries

.venv/installed: pyproject.toml constraints.txt setup.py $(KERNEL)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Rollscope needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# mypy names a package after its folder, so it sees the checkout through a link called rollscope.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/types && ln -sfn ../.. .venv/types/rollscope
	cd .venv/types && ../bin/mypy --config-file rollscope/pyproject.toml rollscope
	$(BIN)/lint-imports

# Writes docs/reference from the docstrings, the parsers and the command table.
docs: install
	cd tests && ../$(BIN)/python -m support.reference

# Resolves the newest versions afresh, with every extra. Build tags such as +cpu are left to the platform.
constraints:
	rm -rf build/resolve && $(PYTHON) -m venv build/resolve
	build/resolve/bin/pip install --quiet torch==2.13.0 --editable '.[dev]'
	{ echo '# The tested versions, with every extra. Written by `make constraints`.'; \
	  build/resolve/bin/pip freeze --exclude-editable | sed 's/+[a-z0-9.]*$$//'; } > constraints.txt
	rm -rf build/resolve
