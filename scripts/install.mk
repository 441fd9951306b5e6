# The program looks in ../lib and ../libexec, so those folders are fixed within PREFIX, and the tree can be moved.
PREFIX ?= /usr/local
TREE = $(DESTDIR)$(PREFIX)
MANUAL_PAGE := $(BUILD)/man/ccshim.1
# Each is a source, a colon, and its place in the tree.
SHARED_FILES := $(MANUAL_PAGE):share/man/man1/ccshim.1 \
    include/ccshim/record.h:include/ccshim/record.h \
    scripts/completion/ccshim.bash:share/bash-completion/completions/ccshim \
    scripts/completion/_ccshim:share/zsh/site-functions/_ccshim \
    $(foreach file,LICENSE README.md $(wildcard docs/*.md docs/*.png),$(file):share/doc/ccshim/$(file))

.PHONY: install uninstall dist test-notebook

$(MANUAL_PAGE): docs/ccshim.1.scd
	@mkdir -p $(@D)
	@$(PACKAGES) install
	scdoc <$< >$@

install: all $(MANUAL_PAGE)
	install -D -m 755 $(ANALYZER) "$(TREE)/bin/ccshim"
	$(if $(HAVE_CUPTI),install -D -m 755 $(SHIM) "$(TREE)/lib/libccshim.so")
	$(if $(DATA),install -D -m 755 $(DATA) "$(TREE)/lib/libccshim-data.so")
	$(if $(COUNTERS),install -D -m 755 $(COUNTERS) "$(TREE)/libexec/ccshim-counters")
	@for file in $(SHARED_FILES); do install -D -m 644 "$${file%:*}" "$(TREE)/$${file#*:}" || exit 1; done

uninstall:
	rm -f "$(TREE)/bin/ccshim" "$(TREE)/lib/libccshim.so" "$(TREE)/lib/libccshim-data.so" "$(TREE)/libexec/ccshim-counters"
	@for file in $(SHARED_FILES); do rm -f "$(TREE)/$${file#*:}"; done
	@for folder in "$(TREE)"/share/doc/ccshim/docs "$(TREE)"/share/doc/ccshim "$(TREE)"/include/ccshim; do \
	    [ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; done

dist: $(BUILD)/tools/bin/pip sanitizer-headers
	$(if $(HAVE_CUPTI),,$(error A release needs the shim: no cupti.h under $(CUDA_HOME). Set CUDA_HOME))
	+@scripts/dist.sh $(BUILD)

# One for all builds, so not under BUILD.
build/notebook-tools/installed:
	@$(PYTHON) -m venv $(@D)
	@$(@D)/bin/pip install --quiet --disable-pip-version-check 'ipykernel>=6' 'jupyter_client>=8' pandas
	@touch $@

test-notebook: all build/notebook-tools/installed $(if $(HAVE_CUPTI),$(BUILD)/tests/shim/app)
	@CCSHIM_BUILD=$(BUILD) $(PYTHON) tests/run.py Notebook
