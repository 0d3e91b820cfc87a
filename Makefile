# Where release builds go. The tests' own build is always in target/debug.
RELEASE_ROOT ?= target
BIN := $(abspath $(RELEASE_ROOT))/release
VENV := $(CURDIR)/target/venv
HOST = $(shell rustc -vV | sed -n 's/^host: //p')
STATIC := RUSTFLAGS='-C target-feature=+crt-static'
IGNORED_TESTS := tools/tests/run-ignored.sh
SHELL_FILES := .ci/run $(wildcard scripts/*.sh scripts/*/*.sh scripts/*/*/*.sh tools/*/*.sh) tools/hadoop/hadoop

.PHONY: build demo test test-sorts golden lint static bench bench-blocks clean

build:
	cargo build --release --locked --target-dir $(RELEASE_ROOT)

demo: build
	$(BIN)/hoprank recommend fixtures/demo/friends.csv --top 1 --explain 3
	$(BIN)/hoprank degrees fixtures/demo/friends.csv --from ada --degree 3 --paths
	$(BIN)/hoprank pagerank fixtures/demo/links.tsv --top 5
	PATH="$(BIN):$$PATH" scripts/bare/deg2.sh fixtures/demo/friends.csv - --top 1 --reducers 2

test:
	cargo test --locked --lib --test suite
	cargo test --locked --doc

test-sorts:
	$(IGNORED_TESTS) any_sort

# Rewrites the expected files under fixtures/. Read the diff before you commit it.
golden:
	HOPRANK_REWRITE_GOLDEN=1 cargo test --locked --test suite golden

lint: $(VENV)/ready
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	shellcheck --external-sources $(SHELL_FILES)
	shfmt --indent 2 --case-indent --diff $(SHELL_FILES)
	$(VENV)/bin/ruff check --config bench/pyproject.toml bench examples
	$(VENV)/bin/ruff format --check --config bench/pyproject.toml bench examples
	$(VENV)/bin/mypy --config-file bench/pyproject.toml bench examples

# Executables for cluster nodes with any glibc. Without --target the flag would reach the procedural macros.
static:
	$(STATIC) cargo build --release --locked --target $(HOST) --target-dir $(RELEASE_ROOT)
	@echo 'Static executables are in $(RELEASE_ROOT)/$(HOST)/release'

$(VENV)/ready: bench/requirements.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@

bench: build $(VENV)/ready
	PATH="$(BIN):$$PATH" $(VENV)/bin/python bench/run.py --cache target/bench $(BENCH)

bench-blocks: build $(VENV)/ready
	PATH="$(BIN):$$PATH" $(VENV)/bin/python bench/blocks.py --cache target/bench $(BENCH)

clean:
	cargo clean

-include tools/*/targets.mk
