"""What recording costs, beside an untraced run, bare CUPTI clients, Nsight Systems and torch.profiler.

The arguments pick parts: pytorch, launches, memory, ring, cost. NSYS names an nsys that is not on the PATH, and
NEW_CUPTI a libcupti.so of 13.3 or later, unless `make test-versions` has fetched one. RING_SECONDS cuts the ring short.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import lanes
import turns
from cost import cost
from lanes import UNTRACED, Mode
from product import BUILD, ROOT, SHIM, json_of, output_of

PROGRAMS = BUILD / "tests/gpu/programs"
NSYS = os.environ.get("NSYS") or shutil.which("nsys")
NEW_CUPTI = os.environ.get("NEW_CUPTI") or max(map(str, BUILD.glob("cupti/13.[3-9]/*/*/lib/libcupti.so.*")), default="")
BARE = {"CUDA_INJECTION64_PATH": str(PROGRAMS / "libbare_cupti.so")}
OURS = dict.fromkeys(("CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"), str(SHIM))  # too late to preload in a fork
AFTER_A_WINDOW = "ccshim, after a window"
STEP_SECONDS, MOST_LANES, SPARE_CORES = 30, 5, 4
LAUNCHES_IN_AN_HOUR = 120_000_000  # of the launch-bound step: 411 kernels in 12.3 ms


def nsight(*options):
    return Mode(prefix=(NSYS, "profile", "--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none", *options))


def common_modes():
    return {
        UNTRACED: Mode(),
        "CUPTI, kernels only": Mode(BARE),
        "CUPTI with a callback": Mode({**BARE, "BARE_CALLBACK": "1"}),
        "ccshim": Mode(OURS),
        **({"Nsight Systems": nsight("--cuda-graph-trace=node")} if NSYS else {}),
    }


def modes_of_new_cupti():
    """Preloaded, it is the program's own."""
    ours = {**OURS, "LD_PRELOAD": NEW_CUPTI}
    modes = {
        "untraced, new CUPTI loaded": Mode({"LD_PRELOAD": NEW_CUPTI}),
        "ccshim, new CUPTI": Mode(ours),
        "ccshim, new CUPTI with all fields": Mode({**ours, "CCSHIM_ALL_FIELDS": "1"}),
    }
    return modes if NEW_CUPTI else {}


def only(group, *modes):
    return [{mode: worker for mode, worker in lane.items() if mode in (UNTRACED, *modes)} for lane in group]


def print_trace_size(mode, worker):
    worker.finish()
    (trace,) = worker.folder.glob("*.cctrace")
    result = json_of("report", trace)
    kernels, size = result["devices"][0]["kernels"], trace.stat().st_size
    print(f"\n{mode}: {size / kernels:.1f} bytes for each of {kernels:,} kernels, {result['lost_records']} lost")


def print_sampler_share(worker):
    """Of one core, while the worker does nothing but its step."""
    tasks = Path(f"/proc/{worker.process.pid}/task").iterdir()
    (task,) = (task for task in tasks if (task / "comm").read_text() == "ccshim-sampler\n")

    def after(seconds):
        lanes.take_turns([{"ccshim": worker}], "small", seconds)
        return int((task / "schedstat").read_text().split()[0]), time.monotonic_ns()

    (spent_before, start), (spent, end) = after(0.3), after(1)
    print(f"\nThe sampler took {(spent - spent_before) / (end - start):.2%} of a core")


def record_a_window(worker):
    with ThreadPoolExecutor() as pool:
        request = pool.submit(output_of, "record", worker.process.pid, "--duration=100ms", "--report=none")
        while not request.done():
            worker.ask("small")
        request.result()


def pytorch(folder):
    modes = {
        **common_modes(),
        **modes_of_new_cupti(),
        "ccshim, standing by": Mode({**OURS, "CCSHIM_STANDBY": "1"}),
        AFTER_A_WINDOW: Mode({**OURS, "CCSHIM_STANDBY": "1"}),
        "ccshim, before --delay": Mode({**OURS, "CCSHIM_DELAY": "1h"}),
        "ccshim, after --duration": Mode({**OURS, "CCSHIM_DURATION": "2s"}),
        "torch.profiler": Mode(suffix=("--profile",)),
    }
    for preload in {mode.variables.get("LD_PRELOAD") for mode in modes.values()}:
        turns.torch_forks(preload)  # so that they import side by side
    cores = sorted(os.sched_getaffinity(0))
    count = max(1, min(MOST_LANES, (len(cores) - SPARE_CORES) // 2))

    def prepare(mode, lane, worker):
        if mode == AFTER_A_WINDOW:
            record_a_window(worker)
        worker.ask(" ".join(map(str, ["pin", *cores[-2 * count :][2 * lane :][:2], *(cores[: -2 * count] or cores)])))

    with lanes.started(folder, [ROOT / "tests/gpu/programs/torch_worker.py"], modes, count, "small") as group:
        lanes.on_each(group, prepare)
        lanes.print_table(
            "A launch-bound PyTorch step", lanes.take_turns(group, "small", STEP_SECONDS, at_once=True), "ms"
        )
        few = only(group[:1], "CUPTI with a callback", "ccshim", "Nsight Systems", "torch.profiler")
        lanes.on_each(few, lambda _, __, worker: worker.ask("large"))
        lanes.print_table("A GPU-bound PyTorch step", lanes.take_turns(few, "large", 3), "ms")
        print_sampler_share(group[-1]["ccshim"])
        for mode in group[-1].keys() & {"ccshim", "ccshim, new CUPTI"}:
            print_trace_size(mode, group[-1][mode])


def launches(folder):
    whole = {
        "CUPTI, graphs whole": Mode({**BARE, "BARE_WHOLE_GRAPHS": "1"}),
        "ccshim, graphs whole": Mode({**OURS, "CCSHIM_GRAPHS": "whole"}),
        **({"Nsight Systems, graphs whole": nsight("--cuda-graph-trace=graph")} if NSYS else {}),
    }
    modes = {**common_modes(), **whole, **modes_of_new_cupti()}
    with lanes.started(folder, [PROGRAMS / "launch_worker"], modes, 2, "graph") as group:
        plain = only(group, *common_modes())
        for title, among, request, seconds in [
            ("A graph of 400 small kernels", group, "graph", 3),
            ("An empty launch", plain, "launches 1", 2),
            ("An empty launch, from 8 threads", plain, "launches 8", 1),
            ("A new thread's first launch", plain, "first", 0.2),
        ]:
            lanes.print_table(title, lanes.take_turns(among, request, seconds), "us")
        print_trace_size("ccshim", group[0]["ccshim"])


def memory(folder):
    def resident(variables):
        options = {"cwd": folder, "env": os.environ | variables, "capture_output": True, "text": True}
        result = subprocess.run([PROGRAMS / "hazards", "flood", "20"], check=False, **options)
        return [int(size) / 2**20 for size in re.findall(r"memory (\d+)", result.stdout)], result.stderr

    print("\nResident MiB after 1, 2, 5, 10 and 20 million kernels:")
    modes = {"CUPTI, kernels only": BARE, "CUPTI with copies": {**BARE, "BARE_COPIES": "1"}, "ccshim": OURS}
    with ThreadPoolExecutor() as pool:
        for mode, (sizes, message) in zip(modes, pool.map(resident, modes.values())):
            figures = "".join(f"{sizes[millions - 1]:7.1f}" for millions in (1, 2, 5, 10, 20))
            print(f"  {mode:22}{figures}  {message.split('. Read')[0]}")


def flood(folder, title, threads, mode):
    """As fast as kernels can come: most of them are in graphs."""
    end = time.monotonic() + float(os.environ.get("RING_SECONDS", "inf"))
    print(f"\n{title}, under {threads} launching threads:\n  kernels  resident MiB")
    with lanes.started(folder, [PROGRAMS / "launch_worker"], {"ring": mode}, 1, "first") as (lane,):
        worker, kernels, next_line = lane["ring"], 0, 1e6
        while kernels < LAUNCHES_IN_AN_HOUR and time.monotonic() < end:
            kernels += worker.ask(f"flood {threads}")
            if kernels >= min(next_line, LAUNCHES_IN_AN_HOUR) or time.monotonic() >= end:
                next_line += min(next_line, 2e6)
                pages = int(Path(f"/proc/{worker.process.pid}/statm").read_text().split()[1])
                print(f"{kernels / 1e6:8.1f}M{pages * os.sysconf('SC_PAGESIZE') / 2**20:14.1f}", flush=True)
        if mode.variables != BARE:
            print_trace_size("The ring", worker)


def ring(folder):
    for threads in (1, 8):
        flood(folder, "A ring of 1 s", threads, Mode({**OURS, "CCSHIM_KEEP_LAST": "1s"}))
    flood(folder, "Bare CUPTI", 8, Mode(BARE))


def main(parts):
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that no worker is left behind
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=False)
    if not NSYS:
        print("Skipped Nsight Systems: no nsys on the PATH, and NSYS is not set.")
    print(
        f"The new CUPTI is {NEW_CUPTI}" if NEW_CUPTI else "Skipped CUPTI 13.3 and later: run make test-versions first."
    )
    for part in (pytorch, launches, memory, ring, cost):
        if part.__name__ in parts or not parts:
            with tempfile.TemporaryDirectory() as folder:
                part(folder)


if __name__ == "__main__":
    main(sys.argv[1:])
