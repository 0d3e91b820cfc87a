# Executables for those with no Rust: a tarball, and a wheel of the same files.
VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
DIST := $(RELEASE_ROOT)/dist
TARBALL = hoprank-$(VERSION)-$(HOST)
EXECUTABLES := $(basename $(notdir $(wildcard src/bin/*.rs)))

.PHONY: dist test-dist

dist: static $(DIST)/venv/bin/maturin
	rm -rf $(DIST)/hoprank-*
	$(STATIC) $(DIST)/venv/bin/maturin build --release --locked --target $(HOST) --target-dir $(RELEASE_ROOT) \
		--bindings bin --out $(DIST)
	mkdir -p $(DIST)/$(TARBALL)/bin
	cp $(addprefix $(RELEASE_ROOT)/$(HOST)/release/,$(EXECUTABLES)) $(DIST)/$(TARBALL)/bin
	cp -R README.md CHANGELOG.md docs scripts $(DIST)/$(TARBALL)
	$(DIST)/$(TARBALL)/bin/hoprank man $(DIST)/$(TARBALL)/share/man/man1
	tar -czf $(DIST)/$(TARBALL).tar.gz --owner=0 --group=0 -C $(DIST) $(TARBALL)
	rm -r $(DIST)/$(TARBALL)
	@ls $(DIST)/hoprank-*

$(DIST)/venv/bin/maturin:
	python3 -m venv $(DIST)/venv
	$(DIST)/venv/bin/pip install --quiet 'maturin==1.*'

test-dist: dist
	tools/dist/check.sh $(DIST)/hoprank-*.tar.gz $(DIST)/hoprank-*.whl $(EXECUTABLES)
