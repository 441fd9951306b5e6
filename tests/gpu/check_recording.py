"""The shim records whole, however a program reaches CUDA and however the shim reaches the program."""

import json
import sys
from functools import partial

import cctrace
from product import BUILD, CCSHIM, ROOT, SHIM, report
from runs import Run

PROGRAMS = BUILD / "tests/gpu/programs"
COUNTED = [PROGRAMS / "counted", 1, 100]
TORCH_STEP = [sys.executable, ROOT / "tests/gpu/programs/torch_step.py"]
INJECTED = {"LD_PRELOAD": "", "CUDA_INJECTION64_PATH": str(SHIM), "NVTX_INJECTION64_PATH": str(SHIM)}

# name: command, variables, kernels in all, kernels in the range "counted"
WAYS = {
    "shared_runtime": (COUNTED, {}, 101, 100),
    "static_runtime": ([PROGRAMS / "counted_static", 1, 100], {}, 101, 100),
    "driver_api": ([PROGRAMS / "driver_api"], {}, 100, None),
    "eight_threads": ([PROGRAMS / "counted", 8, 20000], {}, 8 * 20001, None),
    "injection_variable": (COUNTED, INJECTED, 101, 100),
    "bare_name": (COUNTED, {"LD_PRELOAD": SHIM.name, "LD_LIBRARY_PATH": str(SHIM.parent)}, 101, 100),
    "child_process": (["sh", "-c", f"{COUNTED[0]} 1 100; true"], {}, 101, 100),
}
REFUSALS = {
    "unwritable_path": ({"CCSHIM_OUTPUT": "/proc/none/trace"}, "CCSHIM_OUTPUT"),
    "no_cupti": ({"CCSHIM_CUPTI": "/none/libcupti.so"}, "CCSHIM_CUPTI"),
    "another_tool": ({"CUDA_INJECTION64_PATH": str(PROGRAMS / "libbare_cupti.so")}, "Unset it"),
}


def record(folder):
    for name, (command, variables, *_) in WAYS.items():
        Run(folder / name).execute(command, variables=variables)
    for name, (variables, _) in REFUSALS.items():
        Run(folder / name).execute(COUNTED, variables=variables)
    Run(folder / "run_verb").execute([CCSHIM, "run", "--", *COUNTED], traced=False)
    Run(folder / "torch_step").execute(TORCH_STEP)
    Run(folder / "torch_profiler").execute([*TORCH_STEP, "--profile"], traced=False)


def kernels_in(*arguments):
    result = report(*arguments)
    assert result["complete"] and result["lost_records"] == 0, json.dumps(result["warnings"])
    return len(result["kernels"])


def recorded_whole(run, total, in_range):
    (trace,) = run.traces
    assert run.stdout.strip().isdigit() or not run.stdout
    assert run.stderr.count("\n") == 1 and f"ccshim report {trace.name}" in run.stderr, run.stderr
    assert kernels_in(trace) == total
    assert in_range is None or kernels_in(trace, "--range", "counted") == in_range
    launch = cctrace.enumeration("CctCallKind")["launch"]
    assert sum(call["kind"] == launch for call in cctrace.read(trace)["call"]) == total


def refused(run, advice):
    assert run.stdout.strip().isdigit() and not run.traces
    assert run.stderr.count("\n") == 1 and advice in run.stderr, run.stderr


def run_verb(run):
    assert "101 kernels" in run.stdout and len(run.traces) == 1, run.stdout


def torch_step(folder):
    expected = int(Run(folder / "torch_profiler").stdout)
    found = kernels_in(*Run(folder / "torch_step").traces, "--range", "step")
    assert found == expected, f"{found} kernels, but torch.profiler saw {expected}"
    return f"{found} kernels, as torch.profiler counts"


def checks(folder):
    for name, (_, _, total, in_range) in WAYS.items():
        yield name, partial(recorded_whole, Run(folder / name), total, in_range)
    for name, (_, advice) in REFUSALS.items():
        yield name, partial(refused, Run(folder / name), advice)
    yield "run_verb", partial(run_verb, Run(folder / "run_verb"))
    yield "torch_step", partial(torch_step, folder)
