"""Hardware counters agree with known traffic and with Nsight Compute, serve several ranks, and are refused in a line.

It needs the GPU to itself. NSYS names an nsys that is not on the PATH.
"""

import csv
import os
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import cctrace
from product import BUILD, CCSHIM, COUNTERS, ROOT, SHIM, report
from runs import Run

KNOWN = BUILD / "tests/gpu/programs/known_traffic"
OPERATIONS = [sys.executable, ROOT / "tests/gpu/programs/torch_operations.py"]
RUN = [CCSHIM, "run", "--counters", "--report=none"]
NSYS = os.environ.get("NSYS") or shutil.which("nsys")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
NCU_METRICS = {
    "ns": "gpu__time_duration.sum",
    "dram": "dram__throughput.avg.pct_of_peak_sustained_elapsed",
    "tensor": "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
}
TRAFFIC_ERROR, USE_ERROR_POINTS, LEAST_KERNELS = 0.05, 10, 10
OWN_TRAFFIC_BYTES_PER_S = 30e6  # left over, of the 160 MB/s that the sampler sends
LOST_SHARE = 0.01
FIRST_WITH_SAMPLING = (12, 6)


def execute(folder, command, **variables):
    Run(folder).execute(command, traced=False, variables=variables)


def record_traffic(folder):
    execute(folder / "known", [*RUN, KNOWN])


def record_uses(folder):
    execute(folder / "torch", [*RUN, "--profiler-api", *OPERATIONS, 40])
    ncu = ["ncu", "--clock-control=none", "--cache-control=none", "--profile-from-start=off", "--nvtx", "--csv"]
    ncu += ["--page=raw", "--print-units=base", f"--metrics={','.join(NCU_METRICS.values())}"]
    execute(folder / "ncu", [*ncu, *OPERATIONS, 1])


def record_ranks(folder):
    """The second rank outlasts the first, which holds the session."""
    ranks = '"$@" -o 0.cctrace "$0" 1 & until [ -e 0.cctrace ]; do sleep 0.05; done; "$@" -o 1.cctrace "$0" 2; wait'
    execute(folder / "ranks", ["sh", "-c", ranks, KNOWN, *RUN])


def record_on_request(folder):
    variables = {**os.environ, "LD_PRELOAD": str(SHIM), "CCSHIM_STANDBY": "1"}
    with subprocess.Popen([KNOWN, "60"], env=variables, stdout=subprocess.DEVNULL) as program:
        while program.poll() is None and "nvidia-uvm" not in Path(f"/proc/{program.pid}/maps").read_text():
            time.sleep(0.05)
        execute(folder / "request", [CCSHIM, "record", program.pid, "--counters", "--duration=1s"])
        program.kill()


def record_refusals(folder):
    for library in sorted(BUILD.glob("cupti/*/nvidia/*/lib/libcupti.so.*")):
        execute(folder / "cupti" / library.parents[3].name, [*RUN, KNOWN, 0.1], CCSHIM_CUPTI=str(library))
    if os.geteuid() == 0:
        execute(folder / "nobody", [*NOBODY, COUNTERS, "--check"])
        shutil.copy("/proc/driver/nvidia/params", folder / "nobody")
    if NSYS:
        profile = [NSYS, "profile", "--trace=none", "--sample=none", "--cpuctxsw=none", "--gpu-metrics-devices=all"]
        execute(folder / "rival", [*profile, "env", "-i", f"PATH={os.environ['PATH']}", *RUN, KNOWN, 0.1])


def record(folder):
    for part in (record_traffic, record_uses, record_ranks, record_on_request, record_refusals):
        part(folder)


def report_alone(run):
    result = report(*run.traces)
    assert not result["devices"][0]["counters"]["other_processes"], "other processes were on the GPU"
    return result


def bytes_during(result, operation, amount):
    """The GPU idles around each operation, so the samples at its edges hold nothing else."""
    samples = result["counter_samples"]
    return sum(
        amount(s) for s in samples if s["start_ns"] < operation["end_ns"] and s["end_ns"] > operation["start_ns"]
    )


def dram_traffic(run):
    result, errors = report_alone(run), []
    peak = cctrace.read(*run.traces)["device"][0]["memory_kb_per_s"] * 1e3
    for kernel, known in zip(result["kernels"], run.numbers("bytes")):
        for key, size in zip(("dram_read", "dram_write"), known):
            seconds = bytes_during(result, kernel, lambda s, key=key: s[key] * (s["end_ns"] - s["start_ns"]) / 1e9)
            in_use = kernel["use"][key] * (kernel["end_ns"] - kernel["start_ns"]) / 1e9
            errors += [(measured * peak - size) / max(known) for measured in (seconds, in_use)]
    assert len(errors) == 16 and max(map(abs, errors)) <= TRAFFIC_ERROR, errors
    return f"{min(errors):+.2%} to {max(errors):+.2%}"


def bus_traffic(run):
    result, errors = report_alone(run), []
    for copy, carrier in zip(result["copies"], ("pcie_to_host", "pcie_to_device")):
        for key in ("pcie_to_host", "pcie_to_device"):
            measured = bytes_during(result, copy, lambda sample, key=key: sample[key])
            errors.append(measured / copy["bytes"] - (key == carrier))
    assert len(errors) == 4 and max(map(abs, errors)) <= TRAFFIC_ERROR, errors
    quiet = result["kernels"][-1]
    left = bytes_during(result, quiet, lambda sample: sample["pcie_to_host"]) / (quiet["end_ns"] - quiet["start_ns"])
    assert left * 1e9 <= OWN_TRAFFIC_BYTES_PER_S, left
    return f"{min(errors):+.2%} to {max(errors):+.2%}; {left * 1e3:.1f} MB/s beside a kernel that moves nothing"


def by_nsight_compute(run):
    """The longest kernel of each operation, in percent."""
    rows = csv.DictReader(line for line in run.stdout.splitlines() if line.startswith('"'))
    found = defaultdict(list)
    for row in rows:
        if name := re.search(r">:(\w+):", next(value for key, value in row.items() if "Push/Pop_Range" in key)):
            found[name[1]].append({key: float(row[metric].replace(",", "")) for key, metric in NCU_METRICS.items()})
    return {name: max(kernels, key=lambda kernel: kernel["ns"]) for name, kernels in found.items()}


def by_ccshim(run):
    """The same. The report has kernels in the order of their starts, and each range ends with a wait for its own."""
    trace, found = cctrace.read(*run.traces), defaultdict(list)
    ranges = sorted((row["time"], row["name"]) for row in trace["range"] if row["name"])
    for start, kernel in zip(sorted(row["start"] for row in trace["kernel"]), report_alone(run)["kernels"]):
        found[max(each for each in ranges if each[0] <= start)[1]].append(kernel)
    return {name: max(kernels, key=lambda k: k["end_ns"] - k["start_ns"])["use"] for name, kernels in found.items()}


def uses(ours, theirs):
    ours, theirs, lines, worst = by_ccshim(ours), by_nsight_compute(theirs), [], defaultdict(float)
    assert ours.keys() == theirs.keys() and len(ours) >= LEAST_KERNELS, (list(ours), list(theirs))
    for name, use in ours.items():
        measured = {"dram": 100 * (use["dram_read"] + use["dram_write"]), "tensor": 100 * use["tensor"]}
        figures = (f"{key} {value:5.1f} / {theirs[name][key]:5.1f}" for key, value in measured.items())
        lines.append(f"\n      {name:12} {'   '.join(figures)}   {use['source']}")
        for key, value in measured.items():
            worst[key] = max(worst[key], abs(value - theirs[name][key]))
    text = f"DRAM within {worst['dram']:.1f} points, tensor {worst['tensor']:.1f}; ours / theirs:{''.join(lines)}"
    assert max(worst.values()) <= USE_ERROR_POINTS, text
    return text


def sampled(path):
    """Its samples, and its COUNTING row."""
    trace = cctrace.read(path)
    assert report(path)["complete"] and trace["counter"], trace["counting"]
    return trace["counter"], trace["counting"][0]


def nearly_whole(run):
    assert run.ending[0] == 0 and "no counters" not in run.stderr, run.stderr
    samples, counting = sampled(*run.traces)
    assert counting["lost"] <= LOST_SHARE * len(samples) + 1, counting
    return f"{len(samples)} samples, {counting['lost']} lost"


def no_false_sample(run):
    """One that began before the sampler cleared its image would read far too low."""
    result = report(*run.traces)
    steps = [kernel for kernel in result["kernels"] if kernel["name"] == "multiply"]
    start, end = steps[0]["start_ns"], steps[-1]["end_ns"]
    inside = [s["sms"] for s in result["counter_samples"] if start < s["start_ns"] and s["end_ns"] < end]
    assert len(inside) > 500 and min(inside) > 0.25, (len(inside), sorted(inside)[:5])


def ranks(run):
    assert run.stdout and "no counters" not in run.stderr, run.stderr
    (first, first_counting), (second, counting) = map(sampled, run.traces)
    shared = {row["start"] for row in first} & {row["start"] for row in second}
    assert shared and second[-1]["start"] > first[-1]["start"] + 10**9 // 2, "they did not share, or none took over"
    assert (first_counting["others"], counting["others"]) == (1, 1), (first_counting, counting)
    return f"{len(shared)} samples in common; {counting['lost']} lost in the takeover"


def refused(run, reason):
    assert run.numbers("seconds"), run.stderr
    (line,) = re.findall("ccshim: no counters.*", run.stderr + run.stdout)
    trace = cctrace.read(*run.traces)
    assert reason in line and reason in trace["counting"][0]["refusal"] and not trace["counter"], line
    assert report(*run.traces)["complete"] and trace["kernel"]


def as_nobody(run):
    if "RmProfilingAdminOnly: 0" in (run.folder / "params").read_text():
        assert run.stdout.startswith("+"), run.stdout
        return "this driver lets everyone sample, so the refusal was not seen"
    assert run.stdout.startswith("-") and "CAP_PERFMON" in run.stdout, run.stdout
    return "refused"


def checks(folder):
    known, torch = Run(folder / "known"), Run(folder / "torch")
    yield "DRAM traffic", partial(dram_traffic, known)
    yield "PCIe traffic", partial(bus_traffic, known)
    yield "beside Nsight Compute", partial(uses, torch, Run(folder / "ncu"))
    yield "a window of --profiler-api", partial(nearly_whole, torch)
    yield "ccshim record", partial(nearly_whole, Run(folder / "request"))
    yield "no false sample on a busy GPU", partial(no_false_sample, Run(folder / "request"))
    yield "two ranks on one GPU", partial(ranks, Run(folder / "ranks"))
    for run in map(Run, sorted(folder.glob("cupti/*"))):
        can_sample = tuple(map(int, run.folder.name.split(".")[:2])) >= FIRST_WITH_SAMPLING
        check = partial(nearly_whole, run) if can_sample else partial(refused, run, "older than CUDA 12.6")
        yield f"CUPTI {run.folder.name}", check
    for name, title, check in (
        ("nobody", "a user who is not root", as_nobody),
        ("rival", "beside Nsight Systems' sampler", partial(refused, reason="another profiler holds them")),
    ):
        if (folder / name).exists():
            yield title, partial(check, Run(folder / name))
        else:
            print(f"skipped  {title}: it needs {'root' if name == 'nobody' else 'nsys'}")
