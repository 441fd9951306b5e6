"""Graphs that are recorded whole: each launch is one operation, and the report agrees with the program's own clock."""

from functools import partial

import cctrace
from product import BUILD, CCSHIM, report
from runs import Run

SAMPLES, LAUNCHES = ("graph_launches", "graph_gaps"), 16  # one launch for each step, with the warm-up
WHOLE = {"CCSHIM_GRAPHS": "whole"}
ORDERS = {"captured_record": 2, "captured_wait": 2, "host_node": 8, "loop_between": 8}  # and their launches
MOST_ERROR = 0.05


def record(folder):
    for name in SAMPLES:
        command = [BUILD / "samples/steps" / name, "--fixed"]
        Run(folder / name).execute([CCSHIM, "run", "--graphs=whole", "--report=none", "--", *command], traced=False)
        Run(folder / f"{name}.untraced").execute(command, traced=False)
    for name in ORDERS:
        Run(folder / name).execute([BUILD / "tests/gpu/programs/orders", name], variables=WHOLE)


def device_of(run, launches):
    result = report(*run.traces)
    assert result["complete"] and not result["work_missing"], result["warnings"]
    (device,) = result["devices"]
    assert device["whole_graphs"] == launches, device["whole_graphs"]
    assert not any(row["graph_node"] for row in cctrace.read(*run.traces).get("kernel", []))
    return device


def step_is_right(run, untraced):
    device, real = device_of(run, LAUNCHES), 1000 * float(untraced.stdout.split()[-1])
    error = device["steps"]["untraced_ns"] / real - 1
    unexplained = sum(entry["ns"] for entry in device["ledger"] if entry["cause"] == "unexplained")
    assert abs(error) < MOST_ERROR and unexplained < MOST_ERROR * device["span_ns"], (error, device["ledger"])
    return f"{real / 1000:.0f} us untraced; the report is {error:+.1%} off"


def launches_are_counted(run, launches):
    assert run.ending[0] == 0
    device_of(run, launches)


def checks(folder):
    for name in SAMPLES:
        yield name, partial(step_is_right, Run(folder / name), Run(folder / f"{name}.untraced"))
    for name, launches in ORDERS.items():
        yield name, partial(launches_are_counted, Run(folder / name), launches)
