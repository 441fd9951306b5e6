TEST_CFLAGS := -Wno-unused-parameter
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_TESTS := $(if $(HAVE_CUPTI),$(UNIT_TESTS),$(filter-out %_shim_capture,$(UNIT_TESTS)))
SYNTHETIC := $(BUILD)/tests/bench/synthetic
SHIM_TEST_APP := $(if $(HAVE_CUPTI),$(BUILD)/tests/shim/app $(BUILD)/tests/shim/stalls)
SHIM_TEST_APP += $(if $(COUNTERS),$(BUILD)/tests/counters/libcuda.so.1)
SHIM_TEST_APP += $(if $(DATA),$(BUILD)/tests/data/app)

.PHONY: answers test test-plain test-threads test-packages test-versions test-install fuzz bench bench-sampler

test: sanitizer-headers
	@$(MAKE) --no-print-directory test-plain
	@echo "Again, under AddressSanitizer and UndefinedBehaviorSanitizer:"
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized SANITIZE=address,undefined test-plain
	@echo "What starts threads, under ThreadSanitizer:"
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/threads SANITIZE=thread test-threads

# Without address randomisation, which the sanitizer cannot follow on newer kernels.
test-threads: all $(SYNTHETIC) $(SHIM_TEST_APP)
	@CCSHIM_BUILD=$(BUILD) $$(setarch -R true 2>/dev/null && echo setarch -R) $(PYTHON) tests/run.py \
	    AnalyzerThreads _64_threads beside_busy_threads SampledThreads SharedCounters DataRuns

test-plain: all $(SYNTHETIC) $(UNIT_TESTS) $(SHIM_TEST_APP)
	@for test in $(UNIT_TESTS); do $$test || exit 1; done
	@CCSHIM_BUILD=$(BUILD) $(PYTHON) tests/run.py $(ONLY)

test-versions: $(BUILD)/tools/bin/pip
	@CCSHIM_BUILD=$(BUILD) $(PYTHON) tests/versions/check.py $(CUDA_INCLUDES)

$(BUILD)/tools/bin/pip:
	@$(PYTHON) -m venv $(BUILD)/tools

# The parts of the shim that run without CUPTI.
$(BUILD)/tests/unit/test_shim_core: $(addprefix $(BUILD)/obj/shim/core/,kernel_names.o launch_entry.o stretches.o)
$(BUILD)/tests/unit/test_shim_python: $(addprefix $(BUILD)/obj/shim/core/,python_layout.o python_lines.o python_places.o)
$(BUILD)/tests/unit/test_shim_capture: $(addprefix $(BUILD)/obj/shim/,capture/watched_calls.o capture/stack_plan.o \
    core/stretches.o)
$(BUILD)/tests/unit/test_shim_write: $(BUILD)/obj/shim/write/encoder.o
$(BUILD)/tests/unit/test_shim_buffers: $(filter $(BUILD)/obj/shim/core/%,$(SHIM_OBJECTS))

test-packages: packages
	@$(PACKAGES) test

$(BUILD)/tests/unit/%: tests/unit/%.c $(ANALYZER_ARCHIVE) $(wildcard tests/unit/*.h) | test-packages
	@mkdir -p $(@D)
	$(LINK) $(TEST_CFLAGS) -Ianalyzer -Ishim $(CUDA_CFLAGS) $(filter %.c %.o,$^) $(ANALYZER_ARCHIVE) $(ANALYZER_LIBS) \
	    -lcmocka -o $@

$(BUILD)/tests/shim/libcuda.so.1: tests/shim/driver.c
	@mkdir -p $(@D)
	$(LINK) $(TEST_CFLAGS) $(CUDA_CFLAGS) -shared -fPIC -Wl,-soname,$(@F) $< -o $@

$(BUILD)/tests/shim/libstand_in.so: tests/shim/stand_in.c tests/shim/stand_in_fields.c tests/shim/stand_in.h
	@mkdir -p $(@D)
	$(LINK) $(TEST_CFLAGS) $(CUDA_CFLAGS) -shared -fPIC $(filter %.c,$^) -ldl -pthread -o $@

$(BUILD)/tests/counters/libcuda.so.1: tests/shim/stand_in_counters.c
	@mkdir -p $(@D)
	$(LINK) $(TEST_CFLAGS) $(CUDA_CFLAGS) -shared -fPIC $< -o $@
	@ln -sf $(@F) $(@D)/libnvidia-ml.so.1

$(BUILD)/tests/data/libcuda.so.1: tests/shim/stand_in_sanitizer.c tests/shim/stand_in_sanitizer.h shim/data/table.h
	@mkdir -p $(@D)
	$(LINK) $(TEST_CFLAGS) -Ishim $(CUDA_CFLAGS) -shared -fPIC -Wl,-soname,$(@F) $< -ldl -pthread -o $@

$(BUILD)/tests/data/app: tests/shim/data_app.c $(BUILD)/tests/data/libcuda.so.1
	$(LINK) -Ishim $(CUDA_CFLAGS) $^ '-Wl,-rpath,$$ORIGIN' -ldl -pthread -o $@

# Also with a sanitizer of its own, where the build has none.
LINK_SHIM_TEST_APP = $(LINK) $(CUDA_CFLAGS) $(filter %.c,$^) -L$(@D) -lstand_in -Wl,--no-as-needed -l:libcuda.so.1 \
    '-Wl,-rpath,$$ORIGIN' -ldl -pthread
$(BUILD)/tests/shim/app: tests/shim/app.c tests/shim/nccl.c $(addprefix $(BUILD)/tests/shim/,libstand_in.so libcuda.so.1)
	$(if $(SANITIZE),,$(LINK_SHIM_TEST_APP) -fsanitize=address -o $@.address)
	$(if $(SANITIZE),,$(LINK_SHIM_TEST_APP) -fsanitize=thread -o $@.thread)
	$(LINK_SHIM_TEST_APP) -o $@

$(BUILD)/tests/shim/stalls: tests/shim/stalls.c $(addprefix $(BUILD)/tests/shim/,libstand_in.so libcuda.so.1)
	$(LINK_SHIM_TEST_APP) -rdynamic -o $@

# One binary for each reader. `make fuzz SECONDS=1200` searches; with no time given it only replays the corpus.
FUZZ_TARGETS := cctrace pytorch nsight jax packed
fuzz:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang SANITIZE=address,undefined,fuzzer-no-link \
	    $(addprefix run-fuzzer-,$(FUZZ_TARGETS))

$(BUILD)/tests/fuzz/%: tests/fuzz/fuzz.c $(ANALYZER_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -Ianalyzer -DREADER='"$*"' $^ $(ANALYZER_LIBS) -o $@

run-fuzzer-%: $(BUILD)/tests/fuzz/%
	@$(PYTHON) tests/fuzz/seeds.py $* $<.corpus
	@$< $(if $(SECONDS),-max_total_time=$(SECONDS),-runs=0) -timeout=20 -artifact_prefix=$<. $<.corpus 2>$<.log || \
	    { tail -n 40 $<.log; exit 1; }
	@echo "Fuzzer $*: $$(tail -n 1 $<.log)"

$(SYNTHETIC): tests/bench/synthetic.c shim/write/encoder.c | packages
	@mkdir -p $(@D)
	$(LINK) -Ishim $^ -lzstd -o $@

bench: $(ANALYZER) $(SYNTHETIC)
	@CCSHIM_BUILD=$(BUILD) $(PYTHON) tests/bench/bench.py $(PARTS)

bench-sampler: shim $(SHIM_TEST_APP)
	@CCSHIM_BUILD=$(BUILD) $(PYTHON) tests/bench/sampler.py

test-install: all sanitizer-headers
	@MAKE="$(MAKE)" tests/install/check.sh $(BUILD)

# Rewrites tests/answers, and the output that the manual shows. Review the difference before you commit it.
answers: $(ANALYZER)
	@CCSHIM_BUILD=$(BUILD) $(PYTHON) tests/support/answers.py
	@CCSHIM_BUILD=$(BUILD) $(PYTHON) tests/support/manual.py
