# libccshim-data.so, for `ccshim run --data`. It needs nvcc, g++, CUDA 12.9's cuda.h and the Compute Sanitizer's headers: the
# toolkit's, or those that `make sanitizer-headers` fetches. One copy of those serves all builds.
SANITIZER_PACKAGE := nvidia-cuda-sanitizer-api==13.5.76
FETCHED_HEADERS := build/sanitizer/include
SANITIZER_INCLUDE ?= $(patsubst %/sanitizer_patching.h,%,$(firstword $(wildcard \
    $(addsuffix /sanitizer_patching.h,$(FETCHED_HEADERS) $(CUDA_HOME)/compute-sanitizer/include))))
CAN_BUILD_DATA := $(if $(HAVE_NVCC),$(shell command -v g++ >/dev/null && grep -ls CUlogLevel $(addsuffix /cuda.h,$(CUDA_INCLUDES))))
DATA := $(if $(and $(CAN_BUILD_DATA),$(SANITIZER_INCLUDE)),$(BUILD)/lib/libccshim-data.so)
DATA_OBJECTS := $(if $(DATA),$(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard shim/data/*.c)))
DATA_IMAGES := build/images
CUDA_CFLAGS += $(if $(DATA),-isystem $(SANITIZER_INCLUDE))

# Machine code for the first GPU of each generation runs on the rest of it. A patch cannot be compiled at run time.
DATA_ARCHITECTURES ?= $(filter $(shell $(NVCC) --list-gpu-code),sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_110 sm_120)

.PHONY: data sanitizer-headers
all: data
objects: $(DATA_OBJECTS)

data: $(DATA)
	$(if $(or $(DATA),$(if $(HAVE_CUPTI),,quiet)),,@echo "Skipped libccshim-data.so, for run --data: $(if \
	    $(CAN_BUILD_DATA),no headers of the Compute Sanitizer. make sanitizer-headers fetches them,it needs g++ and the nvcc of \
	    CUDA 12.9 or later).")

sanitizer-headers: $(if $(CAN_BUILD_DATA),$(if $(SANITIZER_INCLUDE),,$(FETCHED_HEADERS)/sanitizer_patching.h))

$(FETCHED_HEADERS)/sanitizer_patching.h: $(BUILD)/tools/bin/pip
	@$< install --quiet --disable-pip-version-check --no-deps --upgrade --target $(@D).package $(SANITIZER_PACKAGE)
	@cp -r $(@D).package/nvidia/cu*/compute-sanitizer/include $(dir $(@D))
	@rm -r $(@D).package

$(DATA_IMAGES)/patches.fatbin: IMAGE_FLAGS = --compile-as-tools-patch
$(DATA_IMAGES)/%.fatbin: shim/data/%.cu shim/data/table.h
	@mkdir -p $(@D)
	$(NVCC) --fatbin $(IMAGE_FLAGS) -Iinclude -Ishim -isystem $(SANITIZER_INCLUDE) $(if $(WERROR),-Werror all-warnings) \
	    $(foreach code,$(DATA_ARCHITECTURES),-gencode arch=$(code:sm_%=compute_%),code=$(code)) $< -o $@

$(BUILD)/obj/shim/data/images.o: $(DATA_IMAGES)/patches.fatbin $(DATA_IMAGES)/sweeps.fatbin
$(BUILD)/obj/shim/data/images.o: PROJECT_CFLAGS += -Wa,-I$(DATA_IMAGES)

# The linker takes from this only what the library uses.
$(BUILD)/obj/shim.a: $(filter-out $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard shim/*.c)),$(SHIM_OBJECTS))
	@rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/lib/libccshim-data.so: $(DATA_OBJECTS) $(BUILD)/obj/shim/capture/nvtx.o $(BUILD)/obj/shim.a shim/data/exports.map
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,--version-script=shim/data/exports.map,-z,nodelete,-z,now,--as-needed $(filter %.o %.a,$^) \
	    -l:libzstd.a -ldl -pthread -o $@
