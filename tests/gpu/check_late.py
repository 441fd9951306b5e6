"""What a window knows of the time before it, and that its end waits for its work."""

from collections import defaultdict
from functools import partial

import cctrace
from product import BUILD, SHIM, report
from runs import Run

PROGRAM = BUILD / "tests/gpu/programs/late"
THREADS, WINDOWS = 8, 40
WAYS = {"loaded": None, "standby": {"CCSHIM_STANDBY": "1"}, "ring": {"CCSHIM_KEEP_LAST": "10s"}}
# Kernels, copies and sets. None of these scenes waits for its work.
RUNNING = {"running_kernels": 6, "running_graph": 6, "running_copy": 2}


def record(folder):
    for way, variables in WAYS.items():
        Run(folder / way).execute([PROGRAM, "interface", SHIM, "."], traced=bool(variables), variables=variables)
    for way, standby in {"resting": "", "awake": "0"}.items():
        variables = {"CCSHIM_PROFILER_API": "1", "CCSHIM_STANDBY": standby}
        Run(folder / way).execute([PROGRAM, "profiler"], variables=variables)
    Run(folder / "crowd").execute([PROGRAM, "crowd", SHIM, "."], traced=False)


def kernels_of(trace):
    result = report(trace)
    assert result["complete"], result["warnings"]
    return result["kernels"]


def verdicts(kernels, *names):
    return {(kernel["cause"], kernel["confidence"]) for kernel in kernels if kernel["name"] in names}


def streams_are_known(folder):
    for scene in ("streams", "streams_again", "open_capture"):
        trace = folder / f"{scene}.cctrace"
        assert verdicts(kernels_of(trace)[-1:], "last") == {("default_stream", "observed")}, scene
        rows = cctrace.read(trace)
        priorities = {stream["id"]: stream["priority"] for stream in rows["stream"]}
        eager = [kernel for kernel in rows["kernel"] if not kernel["graph_node"]]
        assert {("right" in kernel["name"]) == bool(priorities[kernel["stream"]]) for kernel in eager} == {True}


def edges_are_labelled(folder, way):
    old = "observed" if way == "ring" else "inferred"
    for scene, confidence in {"old_graph": old, "new_graph": "observed", "remembered_graph": "observed"}.items():
        found = verdicts(kernels_of(folder / f"{scene}.cctrace"), "right", "last")
        assert found == {("graph_edge", confidence)}, (scene, found)


def running_work_is_waited_for(folder):
    for scene, count in RUNNING.items():
        rows = cctrace.read(folder / f"{scene}.cctrace")
        assert sum(work["start"] > 0 for work in rows["kernel"] + rows["transfer"]) == count, scene


def resting_loses_nothing(folder):
    resting, awake = (cctrace.read(*Run(folder / way).traces) for way in ("resting", "awake"))
    for table, columns in {"kernel": ("name", "registers"), "transfer": ("kind", "bytes"), "edge": ()}.items():
        rows = [sorted([row[key] for key in columns] for row in trace[table]) for trace in (resting, awake)]
        assert rows[0] and rows[0] == rows[1], table


def launches_stay_apart(run):
    assert len(run.traces) == WINDOWS and not run.stderr, run.stderr
    launch, ids = cctrace.enumeration("CctCallKind")["launch"], defaultdict(list)
    for call in cctrace.read(run.folder / f"{WINDOWS - 1}.cctrace")["call"]:
        if call["kind"] == launch:
            ids[call["thread"]].append(call["correlation"])
    assert len(ids) == THREADS and all(1 < len(own) == len(set(own)) for own in ids.values())
    return f"the longest launch took {run.numbers('longest_launch_ms')[0][0]} ms"


def checks(folder):
    for way in WAYS:
        yield f"{way}: flags and priorities of older streams", partial(streams_are_known, folder / way)
        yield f"{way}: edges of graphs", partial(edges_are_labelled, folder / way, way)
        yield f"{way}: work that still runs", partial(running_work_is_waited_for, folder / way)
    yield "resting between profiled stretches", partial(resting_loses_nothing, folder)
    yield "correlation ids after many windows", partial(launches_stay_apart, Run(folder / "crowd"))
