# make            the analyzer, and the shim where there is a CUDA toolkit
# make demo       record and report a sample; without a GPU, report a recording
# make test       everything that needs no GPU
# make test-gpu   the checks that need one
# make bench      the analyzer's speed;  make bench-gpu   the cost of recording;  make bench-sampler
# make install    under PREFIX and DESTDIR;  make uninstall;  make dist   a tarball and a wheel for any Linux
# make lint       formatters, linters, the type checker and the order of the layers

BUILD ?= build
CFLAGS ?= -O2 -g
PYTHON ?= python3
CUDA_HOME ?= $(or $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc))),/usr/local/cuda)
NVCC ?= $(CUDA_HOME)/bin/nvcc

PROJECT_CFLAGS := -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Wstrict-prototypes -Iinclude $(if $(WERROR),-Werror)
ifdef SANITIZE
PROJECT_CFLAGS += -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
PACKAGES = CC="$(CC)" scripts/packages.sh
COMPILE = $(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(PROJECT_CFLAGS) $(CFLAGS) $(LDFLAGS)

CUDA_INCLUDES := $(wildcard $(CUDA_HOME)/include $(CUDA_HOME)/extras/CUPTI/include)
HAVE_CUPTI := $(wildcard $(addsuffix /cupti.h,$(CUDA_INCLUDES)))
HAVE_NVCC := $(if $(HAVE_CUPTI),$(wildcard $(NVCC)))
CUDA_CFLAGS := $(addprefix -isystem ,$(filter-out /usr/include,$(CUDA_INCLUDES))) -idirafter shim/counters/compat

ANALYZER := $(BUILD)/bin/ccshim
ANALYZER_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard analyzer/*/*.c analyzer/*/*/*.c))
ANALYZER_LIBS := -lcjson -larchive -lsqlite3 -lzstd -lz -ldw -liberty -lm -pthread
# Everything but main, for tests and tools to link with.
ANALYZER_ARCHIVE := $(BUILD)/obj/analyzer.a

SHIM := $(BUILD)/lib/libccshim.so
SHIM_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out shim/counters/% shim/data/%,$(wildcard shim/*.c shim/*/*.c)))

# It samples hardware counters from outside the program, and needs the headers of CUDA 12.6.
COUNTERS := $(if $(wildcard $(addsuffix /cupti_pmsampling.h,$(CUDA_INCLUDES))),$(BUILD)/libexec/ccshim-counters)
COUNTERS_OBJECTS := $(if $(COUNTERS),$(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard shim/counters/*.c)))

.PHONY: all analyzer objects shim packages demo lint clean
.DELETE_ON_ERROR:
.SECONDARY:

all: analyzer shim

analyzer: $(ANALYZER)

# For a cross compiler that has no libraries to link with.
objects: $(ANALYZER_OBJECTS) $(if $(HAVE_CUPTI),$(SHIM_OBJECTS)) $(COUNTERS_OBJECTS)

ifneq ($(HAVE_CUPTI),)
shim: $(SHIM) $(COUNTERS)
else
shim:
	@echo "Skipped libccshim.so and the samples: no cupti.h under $(CUDA_HOME). Set CUDA_HOME to build them."
endif

packages:
	@$(PACKAGES) build

$(BUILD)/obj/analyzer/%.o: analyzer/%.c | packages
	@mkdir -p $(@D)
	$(COMPILE) -Ianalyzer -c $< -o $@

$(BUILD)/obj/analyzer/render/page/page.o: $(wildcard analyzer/render/page/browser/*)

$(ANALYZER_ARCHIVE): $(filter-out %/main.o,$(ANALYZER_OBJECTS))
	@rm -f $@
	$(AR) rcs $@ $^

$(ANALYZER): $(BUILD)/obj/analyzer/cli/main.o $(ANALYZER_ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(ANALYZER_LIBS) -o $@

$(BUILD)/obj/shim/%.o: shim/%.c | packages
	@mkdir -p $(@D)
	$(COMPILE) -Ishim $(CUDA_CFLAGS) -fPIC -fno-plt -fvisibility=hidden -c $< -o $@

# zstd is linked in and hidden, so that the application keeps its own. nodelete: CUPTI holds our callbacks to the end.
$(SHIM): $(SHIM_OBJECTS) shim/exports.map
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,--version-script=shim/exports.map,-z,nodelete,-z,now,--as-needed $(SHIM_OBJECTS) \
	    -l:libzstd.a -ldl -pthread -o $@

$(BUILD)/libexec/ccshim-counters: $(COUNTERS_OBJECTS) \
    $(addprefix $(BUILD)/obj/shim/,core/cupti_search.o core/say.o core/write_signals.o write/encoder.o)
	@mkdir -p $(@D)
	$(LINK) $^ -l:libzstd.a -ldl -pthread -o $@

demo:
	@MAKE="$(MAKE)" scripts/demo.sh $(BUILD)

lint: objects
	@CUDA_CFLAGS="$(CUDA_CFLAGS)" scripts/lint.sh $(BUILD)

clean:
	rm -rf $(BUILD)

-include shim/data/data.mk scripts/install.mk samples/samples.mk tests/tests.mk tests/gpu/gpu.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
