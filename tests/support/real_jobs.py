"""The jobs that tests/gpu/ranks.py records over real NCCL, and the answers that their planted faults call for."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

import cctrace
from product import json_of, output_of

MODELS = {2: ["ddp", "fsdp", "pipeline", "graph"], 4: ["ddp", "fsdp", "pipeline", "graph", "mesh"]}
FAULTS = ["healthy", "loader", "uneven", "garbage"]
# The model, its ranks, the fault, the rank that has it, and how the traces are got.
HANGS = [
    ("ddp", 2, "skip", 1, "killed"),
    ("ddp", 4, "skip", 2, "record"),
    ("fsdp", 4, "stuck", 3, "stall"),
    ("pipeline", 4, "stuck", 1, "killed"),
    ("graph", 2, "skip", 0, "killed"),
    ("ddp", 2, "disagree", 1, "killed"),
]
# Those that are fixtures too.
KEPT = [("ddp", 2, "loader"), ("ddp", 4, "healthy"), ("ddp", 4, "garbage"), ("fsdp", 2, "uneven")]
KEPT += [("pipeline", 4, "loader"), ("graph", 2, "loader"), ("mesh", 4, "loader")]
KEPT += [("graph", 2, "garbage"), ("pipeline", 2, "garbage")]
REASONS = {
    "loader": ("host_gap", "sleep"),
    "uneven": ("more_work", None),
    "garbage": ("host_gap", "garbage_collection"),
}
DOINGS = {"skip": "sleeps at torch_jobs.py", "stuck": "waits for a lock or queue at torch_jobs.py"}
TOLERANCE = 0.10
KINDS = list(cctrace.enumeration("CctCollectiveKind"))


def culprit_of(model, size, fault):
    """Only a pipeline's first stage loads."""
    return 0 if (model, fault) == ("pipeline", "loader") else size // 2


def name_of(*parts):
    return "_".join(map(str, parts))


def merged(traces):
    with tempfile.TemporaryDirectory() as scratch:
        for trace in traces:
            Path(scratch, f"{trace.name}.json").write_text(output_of("report", "--json", trace))
        return json_of("merge", scratch)


def check_calls(folder, model, size):
    """Every call has an NCCL kernel, and the same kind and size on all of its ranks."""
    parts = defaultdict(list)
    for path in (folder / name_of(model, size, "healthy")).glob("*.cctrace"):
        trace = cctrace.read(path)
        kernels = {row["correlation"] for row in trace["kernel"] if "nccl" in row["name"] and not row["graph_node"]}
        calls = [row for row in trace["collective"] if row["correlation"] or row["node"]]
        assert kernels == {row["correlation"] for row in calls if not row["node"]}, path
        for row in calls:
            own = row["rank"] or 3 - row["peer"]  # a split gives none, and has two ranks; both are stored as 1 more
            route = {"send": (own, row["peer"]), "receive": (row["peer"], own)}.get(KINDS[row["kind"]])
            parts[row["communicator"], route, row["number"]].append((route or row["kind"], row["bytes"], row["size"]))
    assert parts
    for (_, route, _), calls in parts.items():
        assert len(set(calls)) == 1 and len(calls) == (2 if route or not calls[0][2] else calls[0][2] - 1), calls
    return f"{len(parts)} matched"


def untraced_us(folder, *name):
    return json.loads((folder / name_of(*name) / "times.json").read_text())["untraced_us"]


def check_blame(found, model, size, fault):
    """Returns the gain that it predicts."""
    job = found["job"]
    assert job["confidence"] == ("inferred" if model == "graph" else "observed"), found["headline"]  # by their order
    late = sorted(rank["rank"] for rank in job["late"])
    if fault == "healthy":
        assert not late and not found["straggler"], found["headline"]
        return 0
    assert late, found["headline"]
    assert job["rotates"] if fault == "garbage" else late == [culprit_of(model, size, fault)], found["headline"]
    worst, first = job["late"][0], found["findings"][0]
    assert (worst["reason"], worst["state"]) == REASONS[fault], worst
    assert fault == "uneven" or worst["site"]["file"].endswith("torch_jobs.py"), worst
    assert first["cause"] == "straggler", first["title"]
    return first["job_gain_share"]


def check_fault(folder, model, size, fault):
    traces = folder / name_of(model, size, fault)
    predicted = check_blame(json_of("report", traces), model, size, fault)
    apart = check_blame(merged(traces.glob("*.cctrace")), model, size, fault)
    won = 1 - untraced_us(folder, model, size, "healthy") / untraced_us(folder, model, size, fault)
    figures = f"predicted {predicted:.0%}, merged {apart:.0%}, won {won:.0%}"
    assert abs(predicted - won) <= TOLERANCE, figures
    return figures


def check_hang(folder, model, size, fault, culprit, way):
    traces = folder / name_of("hang", model, size, fault, culprit, way)
    hang, *_ = json_of("report", traces)["hangs"]
    assert merged(traces.glob("*.cctrace"))["hangs"][0]["text"] == hang["text"]
    if fault == "disagree":
        kinds = {member["rank"]: member["kind"] for member in hang["joined"]}
        assert hang["reason"] == "disagreement" and kinds == {0: "all_reduce", 1: "broadcast"}, hang
        return hang["text"]
    assert hang["reason"] == "absence" and [member["rank"] for member in hang["absent"]] == [culprit], hang
    assert len(hang["joined"]) == (1 if model == "pipeline" else size - 1), hang
    assert way == "record" or hang["absent"][0]["doing"].startswith(DOINGS[fault]), hang["text"]
    return hang["text"]


def check_other_tool(folder):
    found = json_of("report", folder)
    job = found["job"]
    assert job["traffic"] and all(row["bytes"] for row in job["traffic"]), job["traffic"]
    assert [rank["reason"] for rank in job["late"]] == ["host_gap"], found["headline"]
    assert Path(found["straggler"]["trace"]).name.startswith("rank1."), found["straggler"]
    return found["headline"]
