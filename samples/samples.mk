# Built for this machine's GPU, or for an H100 where there is none.
CUDA_ARCH ?= $(if $(wildcard /dev/nvidiactl /dev/dxg),native,sm_90)
CUDA_LIBRARIES := $(wildcard $(CUDA_HOME)/lib64 $(CUDA_HOME)/lib)
CUDA_RUNTIME = -cudart shared $(addprefix -Xlinker -rpath=,$(CUDA_LIBRARIES))
CUDA_DRIVER = $(addprefix -L,$(addsuffix /stubs,$(CUDA_LIBRARIES))) -lcuda
COMPILE_CUDA = $(NVCC) -std=c++17 -O2 -g -arch=$(CUDA_ARCH) -Xcompiler -Wall $(if $(WERROR),-Werror all-warnings)

SAMPLES := $(patsubst %.cu,$(BUILD)/%,$(wildcard samples/*.cu samples/steps/*.cu samples/counters/*.cu))

.PHONY: samples
samples: $(SAMPLES)

$(BUILD)/samples/memory_wait $(BUILD)/samples/steps/repartition: SAMPLE_LIBS = $(CUDA_DRIVER)
$(filter $(BUILD)/samples/steps/%,$(SAMPLES)): samples/steps/steps.cuh

$(BUILD)/samples/%: samples/%.cu $(wildcard samples/*.cuh)
	@mkdir -p $(@D)
	$(COMPILE_CUDA) $(CUDA_RUNTIME) $< $(SAMPLE_LIBS) -o $@
