"""What the counters say of kernels: the samples' bounds, and solved figures beside those of the same kernels apart."""

import statistics
import sys
from functools import cache, partial

from product import BUILD, CCSHIM, ROOT, report
from runs import Run

STEPS = [sys.executable, ROOT / "tests/gpu/programs/torch_uses.py"]
SHARES = ("sms", "warps", "issue", "tensor", "fma", "l1", "l2", "dram")
BOUNDS = {
    "third_full": {"scale": "memory", "walk": "latency"},
    "large_matrices": {"multiply": "memory"},
    "small_matrices": {"multiply": "size"},
    "contention": {"scale": "memory"},
}


def record(folder):
    commands = {
        "third_full": ["--counters", BUILD / "samples/counters/third_full"],
        "third_full.fixed": ["--counters", "--", BUILD / "samples/counters/third_full", "--fixed"],
        **{
            name: ["--counters", BUILD / "samples" / name]
            for name in ("large_matrices", "small_matrices", "contention")
        },
        "step": ["--counters", "--", *STEPS],
        "apart": ["--counters-interval", "250us", "--", *STEPS, "--apart"],
    }
    for name, command in commands.items():
        Run(folder / name).execute([CCSHIM, "run", *command], traced=False)


@cache
def uses(trace):
    """For each name and shape: its time, and its use."""
    found = {}
    for row in report(trace)["kernels"]:
        key = row["name"], *row["grid"], *row["block"]
        use = row["use"] and {**row["use"], "dram": row["use"]["dram_read"] + row["use"]["dram_write"]}
        found[key] = found.get(key, [0])[0] + row["end_ns"] - row["start_ns"], use
    return found


def compare(step, apart):
    """For each solved kernel that was also measured: its time, its worst error in points, and if the bounds agree."""
    truths = {key: use for key, (_, use) in uses(apart).items() if use and use["source"] == "measured"}
    return [
        (ns, max(100 * abs(use[name] - truths[key][name]) for name in SHARES), use["bound"] == truths[key]["bound"])
        for key, (ns, use) in uses(step).items()
        if use and use["source"] == "solved" and key in truths
    ]


def check_bounds(trace, bounds):
    found = {key[0]: use and use["bound"] for key, (_, use) in uses(trace).items()}
    assert found == bounds, found


def check_solved(step, apart):
    rows = compare(step, apart)
    errors, agreed = [error for _, error, _ in rows], sum(agrees for *_, agrees in rows)
    known = sum(ns for ns, use in uses(step).values() if use) / sum(ns for ns, _ in uses(step).values())
    figures = (
        f"{len(rows)} kernels, {statistics.median(errors):.1f} points off at the median, {max(errors):.1f} at worst; "
        f"{agreed} with the same bound; {known:.0%} of the time is known"
    )
    assert len(rows) >= 10 and statistics.median(errors) <= 5 and max(errors) <= 20 and known >= 0.7, figures
    return figures


def checks(folder):
    for name, bounds in BOUNDS.items():
        yield f"bounds in {name}", partial(check_bounds, Run(folder / name).traces[0], bounds)
    yield "solved kernels", partial(check_solved, *(Run(folder / name).traces[0] for name in ("step", "apart")))
