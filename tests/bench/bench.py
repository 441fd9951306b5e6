"""The analyzer's speed and memory, beside its peers where they are installed. The arguments pick parts.

KINETO_TRACE and NSYS_EXPORT name the traces for the peers, and HTA_PYTHON a Python with HolisticTraceAnalysis.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import browser
import many_ranks
from product import CCSHIM, PUBLIC, json_of, synthetic

KINETO_TRACE = Path(os.environ.get("KINETO_TRACE", PUBLIC / "hta_v100_largest.json.gz"))
HTA_PYTHON = os.environ.get("HTA_PYTHON", sys.executable)
MILLION = 1_000_000

Cost = namedtuple("Cost", "seconds megabytes cpu_seconds")


def run_once(command, output=os.devnull):
    start = time.perf_counter()
    with open(output, "w") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime)


def print_cost(title, cost):
    print(f"  {title:44}{cost.seconds:7.2f} s{cost.megabytes:7.0f} MB{cost.cpu_seconds:8.2f} s of CPU", flush=True)


def measure(commands, runs=3):
    """Medians of runs that take turns."""
    rounds = [[run_once(command) for command in commands.values()] for _ in range(runs)]
    costs = [Cost(*map(median, zip(*each))) for each in zip(*rounds)]
    for title, cost in zip(commands, costs):
        print_cost(title, cost)
    return costs


def print_ratio(title, cost, other):
    times, memory, _ = (a / b for a, b in zip(cost, other))
    print(f"  {title}: {times:.2f} times the time, {memory:.2f} times the memory")


def size(folder):
    trace = synthetic(folder, MILLION)
    commands = {
        "report, a million kernels": [CCSHIM, "report", trace],
        "report --json --kernels": [CCSHIM, "report", "--json", "--kernels", trace],
        "export": [CCSHIM, "export", trace, "-o", "-"],
        "report, ten million kernels": [CCSHIM, "report", synthetic(folder, 10 * MILLION)],
        "report, a million kernels on 40 streams": [CCSHIM, "report", synthetic(folder, MILLION, 40)],
        "report, a million kernels on 400 streams": [CCSHIM, "report", synthetic(folder, MILLION, 400)],
    }
    one, _, _, ten, wide, wider = measure(commands)
    print_ratio("ten times the kernels", ten, one)
    print_ratio("4 to 40 streams", wide, one)
    print_ratio("40 to 400 streams", wider, wide)


def replay(folder):
    trace = synthetic(folder, MILLION)
    commands = {
        "report, a million kernels": [CCSHIM, "report", trace],
        "whatif --faster 2": [CCSHIM, "whatif", trace, "--faster", 2],
        "whatif, ranking the cures": [CCSHIM, "whatif", trace],
    }
    report, one, ranking = measure(commands)
    print_ratio("one change, against a report", one, report)
    print_ratio("the ranking, against a report", ranking, report)


def data(folder):
    small, large = (synthetic(folder, kernels, data=True) for kernels in (MILLION // 10, MILLION))
    trace, few = synthetic(folder, MILLION), synthetic(folder, 5000, data=True)
    commands = {
        "check --no-races, 100,000 kernels": [CCSHIM, "check", "--no-races", small],
        "check --no-races, a million kernels": [CCSHIM, "check", "--no-races", large],
        "report, 100,000 kernels and data of 5,000": [CCSHIM, "report", synthetic(folder, MILLION // 10), few],
        "report, a million kernels and data of 5,000": [CCSHIM, "report", trace, few],
    }
    alone, ten_alone, joined, ten_joined = measure(commands)
    print_ratio("ten times the data run", ten_alone, alone)
    print_ratio("ten times the timed run", ten_joined, joined)


def pytorch(folder):
    if not KINETO_TRACE.exists():
        print("  Skipped: set KINETO_TRACE to a large .json.gz of PyTorch's.")
        return
    shutil.copy(KINETO_TRACE, folder)
    load = "import gzip, json, sys; json.load(gzip.open(sys.argv[1]))"
    hta = "import sys; from hta.trace_analysis import TraceAnalysis; TraceAnalysis(trace_dir=sys.argv[1])"
    commands = {"report": [CCSHIM, "report", KINETO_TRACE], "json.load": [sys.executable, "-c", load, KINETO_TRACE]}
    if subprocess.run([HTA_PYTHON, "-c", "import hta"], capture_output=True, check=False).returncode == 0:
        commands["HolisticTraceAnalysis, loading"] = [HTA_PYTHON, "-c", hta, folder]
    else:
        print("  Skipped HolisticTraceAnalysis: install it, or set HTA_PYTHON.")
    ours, *peers = measure(commands, 5)
    for title, cost in zip(list(commands)[1:], peers):
        print_ratio(f"against {title}", ours, cost)


def nsight(folder):
    if "NSYS_EXPORT" not in os.environ or not shutil.which("nsys"):
        print("  Skipped: needs nsys, and NSYS_EXPORT set to an SQLite export of over 150,000 kernels.")
        return
    export = shutil.copy(os.environ["NSYS_EXPORT"], folder)
    commands = {
        f"report, {json_of('report', export)['devices'][0]['kernels']:,} kernels": [CCSHIM, "report", export],
        "nsys stats": ["nsys", "stats", "--report", "cuda_gpu_kern_sum,cuda_api_sum", export],
        "nsys analyze": ["nsys", "analyze", export],
    }
    ours, stats, analyze = measure(commands)
    print(f"  {(stats.seconds + analyze.seconds) / ours.seconds:.1f} times as fast as the two")


def names_the_late_rank(path):
    late = json.loads(path.read_text())["job"]["late"]
    assert [(each["rank"], each["reason"]) for each in late] == [(many_ranks.LATE_RANK, "host_gap")], late


def merge(folder):
    reports = many_ranks.Reports(folder, 1024).write(range(1024), folder / "reports")
    print(f"  {sum(path.stat().st_size for path in reports.iterdir()) / 1024e3:.0f} KB for each rank")
    measure({"merge, 1,024 ranks": [CCSHIM, "merge", reports]})
    run_once([CCSHIM, "merge", "--json", reports], folder / "job.json")
    names_the_late_rank(folder / "job.json")


def tree(folder):
    ranks, fan_in = 16384, 128
    reports, leaves = many_ranks.Reports(folder, ranks), []
    (folder / "joined").mkdir()
    for first in range(0, ranks, fan_in):
        group = reports.write(range(first, first + fan_in), folder / "reports")
        leaves.append(run_once([CCSHIM, "merge", "--json", group], folder / f"joined/{first}.json"))
        shutil.rmtree(group)
    print_cost(f"the slowest of {len(leaves)} merges of {fan_in} ranks", Cost(*map(max, zip(*leaves))))
    print_cost(
        "their merge: 16,384 ranks", run_once([CCSHIM, "merge", "--json", folder / "joined"], folder / "job.json")
    )
    names_the_late_rank(folder / "job.json")


FRAMES = """
const [zooms, done] = arguments, camera = currentStage.camera, start = performance.now();
camera.showAll();
camera.zoom(0.5 ** zooms);
let frames = 0;
(function frame() {
    camera.pan(frames % 2 ? 0.05 : -0.05);
    if (++frames < 60) requestAnimationFrame(frame); else done(1000 * frames / (performance.now() - start));
})();
"""


def page(folder):
    if browser.MISSING:
        print(f"  Skipped: {browser.MISSING}.")
        return
    path = folder / "page.html"
    measure({"report --html, a million kernels": [CCSHIM, "report", synthetic(folder, MILLION), "--html", path]}, 1)
    window = browser.Browser()
    seconds = median(window.open(path) for _ in range(3))
    rates = [window.driver.execute_async_script(FRAMES, zooms) for zooms in (1, 5, 9, 11, 13, 16)]
    window.driver.quit()
    print(f"  {path.stat().st_size / 1e6:.1f} MB; opens in {seconds:.2f} s")
    print(f"  frames a second, from far to near: {', '.join(f'{rate:.0f}' for rate in rates)}")


def main(wanted):
    for part in (size, replay, data, pytorch, nsight, merge, tree, page):
        if part.__name__ in wanted or not wanted:
            print(part.__name__, flush=True)
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
