GPU_BUILD := $(BUILD)/tests/gpu
GPU_PROGRAMS := $(addprefix $(GPU_BUILD)/,programs/counted programs/counted_static programs/driver_api \
    programs/hazards programs/orders programs/launch_worker programs/pairs programs/partners programs/cost \
    programs/pressure programs/pressure_sanitized programs/windows programs/late programs/known_traffic \
    programs/libbare_cupti.so random_programs/interpreter workloads/thrust_sorts workloads/libraries)
HELD_OUT := $(patsubst %.cu,$(BUILD)/%,$(wildcard tests/gpu/held_out/*.cu))
GPU_PROGRAMS += $(GPU_BUILD)/programs/races $(GPU_BUILD)/programs/schedules
GPU_PROGRAMS += $(HELD_OUT) $(GPU_BUILD)/stalls/native_stalls
DATA_PROGRAMS := $(patsubst %.cu,$(BUILD)/%,$(wildcard tests/gpu/data/*.cu))
GPU_PROGRAMS += $(DATA_PROGRAMS)
CUPTI_LIBRARIES := $(CUDA_LIBRARIES) $(wildcard $(CUDA_HOME)/extras/CUPTI/lib64)

.PHONY: gpu-programs test-gpu bench-gpu bench-counters bench-data
gpu-programs: all samples $(GPU_PROGRAMS) $(patsubst samples/%.cu,$(GPU_BUILD)/samples/%.so,$(wildcard samples/*.cu))

test-gpu: gpu-programs
	CCSHIM_BUILD=$(BUILD) $(PYTHON) tests/gpu/check.py $(CHECKS)

bench-gpu: all $(addprefix $(GPU_BUILD)/programs/,launch_worker hazards cost libbare_cupti.so)
	CCSHIM_BUILD=$(BUILD) $(PYTHON) tests/gpu/bench.py $(PARTS)

bench-data: all $(GPU_BUILD)/data/waits
	CCSHIM_BUILD=$(BUILD) $(PYTHON) tests/gpu/bench_data.py

bench-counters: shim
	CCSHIM_BUILD=$(BUILD) $(PYTHON) tests/gpu/bench_counters.py

$(GPU_BUILD)/workloads/libraries $(GPU_BUILD)/programs/pairs: SAMPLE_LIBS = -lcublas -lcufft
$(GPU_BUILD)/programs/partners: SAMPLE_LIBS = -lcublas -lcudnn
$(GPU_BUILD)/programs/partners: $(wildcard tests/gpu/programs/partner_*.cuh)
$(GPU_BUILD)/programs/hazards $(GPU_BUILD)/samples/memory_wait.so: SAMPLE_LIBS = $(CUDA_DRIVER)
$(GPU_BUILD)/random_programs/interpreter $(GPU_BUILD)/programs/hazards $(GPU_BUILD)/programs/orders: samples/sample.cuh
$(GPU_BUILD)/programs/windows: samples/sample.cuh
$(GPU_BUILD)/random_programs/interpreter $(GPU_BUILD)/programs/orders: SAMPLE_LIBS = $(CUDA_DRIVER)
$(GPU_BUILD)/programs/cost $(GPU_BUILD)/stalls/native_stalls $(HELD_OUT): samples/steps/steps.cuh
$(GPU_BUILD)/programs/races $(GPU_BUILD)/programs/schedules: samples/steps/steps.cuh
$(HELD_OUT): SAMPLE_LIBS = -Xlinker --as-needed -lcublas -lcufft
$(DATA_PROGRAMS): tests/gpu/data/kernels.cuh
# Only Hopper's own dialect lets a kernel change a tensor map.
$(GPU_BUILD)/data/cases: CUDA_ARCH = $(if $(filter 9.0,$(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader \
    2>/dev/null || echo 9.0)),sm_90a,native)
$(DATA_PROGRAMS): SAMPLE_LIBS = $(CUDA_DRIVER)

# For torch.profiler, which sees only its own process.
$(GPU_BUILD)/samples/%.so: samples/%.cu $(wildcard samples/*.cuh)
	@mkdir -p $(@D)
	$(COMPILE_CUDA) $(CUDA_RUNTIME) -shared -Xcompiler -fPIC $< $(SAMPLE_LIBS) -o $@

$(GPU_BUILD)/%: tests/gpu/%.cu
	@mkdir -p $(@D)
	$(COMPILE_CUDA) $(CUDA_RUNTIME) $< $(SAMPLE_LIBS) -o $@

$(GPU_BUILD)/programs/counted_static: tests/gpu/programs/counted.cu
	@mkdir -p $(@D)
	$(COMPILE_CUDA) -cudart static $< -o $@

$(GPU_BUILD)/programs/driver_api: tests/gpu/programs/driver_api.c
	@mkdir -p $(@D)
	$(LINK) $(CUDA_CFLAGS) $< $(CUDA_DRIVER) -o $@

$(GPU_BUILD)/programs/pressure_sanitized: OWN_SANITIZER = -fsanitize=address
$(GPU_BUILD)/programs/pressure $(GPU_BUILD)/programs/pressure_sanitized: tests/gpu/programs/pressure.c
	@mkdir -p $(@D)
	$(LINK) $(OWN_SANITIZER) $(CUDA_CFLAGS) $< $(CUDA_DRIVER) \
	    $(foreach folder,$(CUDA_LIBRARIES),-L$(folder) -Wl,-rpath,$(folder)) -lnvrtc -ldl -pthread -o $@

$(GPU_BUILD)/programs/libbare_cupti.so: tests/gpu/programs/bare_cupti.c
	@mkdir -p $(@D)
	$(LINK) $(CUDA_CFLAGS) -shared -fPIC $< $(foreach folder,$(CUPTI_LIBRARIES),-L$(folder) -Wl,-rpath,$(folder)) \
	    -lcupti -o $@
