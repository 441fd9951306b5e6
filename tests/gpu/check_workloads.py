"""Real programs are recorded whole and explained, and following the advice wins time."""

import statistics
import sys
from functools import partial

import expectations
from product import BUILD, ROOT, output_of, report
from runs import Run

SCRIPTS, PROGRAMS = ROOT / "tests/gpu/workloads", BUILD / "tests/gpu/workloads"
WORKLOADS = {
    "training": [sys.executable, SCRIPTS / "training.py"],
    "compiled": [sys.executable, SCRIPTS / "training.py", "--compile"],
    "decoding": [sys.executable, SCRIPTS / "decoding.py"],
    "libraries": [PROGRAMS / "libraries"],
    "thrust": [PROGRAMS / "thrust_sorts"],
    "cupy": [sys.executable, SCRIPTS / "cupy_solver.py"],
    "jax": [sys.executable, SCRIPTS / "jax_training.py"],
}
# What --fixed does, in the words of the top finding. Which of training's two comes first depends on the host's speed.
ADVICE_TAKEN = {"training": [".item()", "pin_memory=True"], "decoding": ["torch.cuda.graph"], "thrust": ["par_nosync"]}
TIMED_RUNS = 3


def record(folder):
    for name, command in WORKLOADS.items():
        Run(folder / name).execute(command)
    for name in ADVICE_TAKEN:
        for i in range(TIMED_RUNS):
            Run(folder / f"{name}.before.{i}").execute(WORKLOADS[name], traced=False)
            Run(folder / f"{name}.after.{i}").execute([*WORKLOADS[name], "--fixed"], traced=False)


def explained(run):
    assert run.numbers("seconds")
    result = report(*run.traces)
    (device,) = result["devices"]
    unexplained = sum(entry["ns"] for entry in device["ledger"] if entry["cause"] == "unexplained") / device["span_ns"]
    assert result["complete"] and result["lost_records"] == 0, result["warnings"]
    assert unexplained < 0.02, f"{unexplained:.1%} unexplained"
    expectations.check_fits_a_screen(output_of("report", *run.traces))
    risky = [finding["advice"] for finding in result["findings"] if finding["needs_independence"]]
    assert all("race" in advice or advice.startswith("none") for advice in risky)
    return f"{device['kernels']:,} kernels, {unexplained:.2%} unexplained, top finding {result['findings'][0]['cause']}"


def advice_wins(folder, name, cures):
    advice = report(*Run(folder / name).traces)["findings"][0]["advice"]
    assert any(cure in advice for cure in cures), advice
    before, after = (
        statistics.median(Run(run).numbers("seconds")[0][0] for run in folder.glob(f"{name}.{when}.*"))
        for when in ("before", "after")
    )
    assert after < 0.95 * before, f"{before} s, then {after} s"
    return f"{before * 1000:.1f} ms, then {after * 1000:.1f} ms: {1 - after / before:.0%} won"


def checks(folder):
    for name in WORKLOADS:
        yield name, partial(explained, Run(folder / name))
    for name, cures in ADVICE_TAKEN.items():
        yield f"{name}, advice taken", partial(advice_wins, folder, name, cures)
