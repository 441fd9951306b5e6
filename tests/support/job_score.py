"""Holds the answers on simulated jobs to what was planted in them.

job_score.py FIRST_SEED COUNT [--ranks N] [--merge] [--keep FOLDER]
"""

import argparse
import json
import tempfile
from collections import defaultdict, namedtuple
from pathlib import Path
from statistics import median

import job_traces
from job_simulator import FAULTS, HEALTHY, LAYOUTS, REASONS, draw, mean_step, run
from product import json_of, output_of

LEAST_GAIN = 0.05  # a fault that costs the job less, behind a worse one or in a pipeline's slack, may go unnamed
LEAST_STALL = 0.15  # the same for one stall, as a share of its step
EDGE_STEPS = 3  # at either end of a run, which not every rank's window holds whole
KEPT_STEPS = 24  # of a longer run a report keeps only some, so not every rotating rank can be named
FAN_IN = 3

# `must` and `may` have the reason for each rank.
Truth = namedtuple("Truth", "must may gain")
Score = namedtuple("Score", "job fault gain_error replay_error")


def truth_of(job, ranks):
    if job.planted in HEALTHY:
        return Truth({}, {}, 0)
    fixed = mean_step(run(job, {}))
    may = {rank: REASONS[fault.kind] for rank, fault in job.faults.items()}
    gain = 1 - fixed / mean_step(ranks)

    def matters(rank, fault):
        whole = [step for step in fault.steps or () if EDGE_STEPS <= step < job.steps - EDGE_STEPS]
        if fault.steps and (not whole or job.steps > KEPT_STEPS):
            return False
        if fault.steps:
            return (mean_step(run(job, {rank: fault._replace(steps=whole[:1])})) / fixed - 1) * job.steps >= LEAST_STALL
        return (1 - fixed / mean_step(run(job, {rank: fault})) if len(may) > 1 else gain) >= LEAST_GAIN

    return Truth({rank: may[rank] for rank, fault in job.faults.items() if matters(rank, fault)}, may, gain)


def fault_in(answer, job, truth):
    """What is wrong with an answer, or None."""
    across = answer["job"]
    if not across or not across["matched"]:
        return "not matched"
    named = {late["rank"]: late["reason"] for late in across["late"]}
    if answer["straggler"] and answer["straggler"]["rank"] not in truth.may:
        return f"accuses {answer['straggler']['rank']}"
    if wrong := {rank: reason for rank, reason in named.items() if truth.may.get(rank) != reason}:
        return f"names {wrong}, but planted {truth.may}"
    if missed := {rank: reason for rank, reason in truth.must.items() if rank not in named}:
        return f"misses {missed}, names {named}"
    if truth.gain >= LEAST_GAIN and not named:
        return "names nobody"
    for late in across["late"]:
        stall = job_traces.STALLS.get(job.faults[late["rank"]].kind)
        if stall and (late["site"] or {}).get("line") != stall[2]:
            return f"gives rank {late['rank']} the line {late['site']}"
    return None


def merged(traces, folder):
    """The answers of one flat merge, and of a tree of them."""

    def save(name, *command):
        (folder / name).write_text(output_of(*command, "--json"))
        return folder / name

    level = [save(f"{trace.stem}.json", "report", trace) for trace in traces]
    flat = json_of("merge", *level)
    while len(level) > 1:
        fan_in = max(FAN_IN, len(level) // 32)
        level = [save(f"m{level[i].name}", "merge", *level[i : i + fan_in]) for i in range(0, len(level), fan_in)]
    return {"merge": flat, "tree": json.loads(level[0].read_text())}


def score(job, folder, with_merge=False):
    ranks = run(job, job.faults)
    truth, traces = truth_of(job, ranks), job_traces.write(job, ranks, folder / "traces")
    answers = {"report": json_of("report", folder / "traces"), **(merged(traces, folder) if with_merge else {})}
    faults = [f"{way}: {fault}" for way, answer in answers.items() if (fault := fault_in(answer, job, truth))]
    across = answers["report"]["job"]
    if not across or not across["matched"]:
        return Score(job, faults[0], None, None)
    gain_error = across["gains"]["balanced"] - truth.gain if truth.may else None
    return Score(job, faults[0] if faults else None, gain_error, across["replayed_step_ns"] / across["step_ns"] - 1)


def print_row(title, scores):
    gains = [abs(each.gain_error) for each in scores if each.gain_error is not None]
    cells = [title, len(scores), sum(not each.fault for each in scores)]
    cells += [f"{100 * median(gains):.1f}", sum(error <= 0.1 for error in gains)] if gains else ["", ""]
    print("|", " | ".join(map(str, cells)), "|")


def print_table(scores):
    print("| Planted | Jobs | Right | Gain: median error, points | Within 10 |\n|---|---|---|---|---|")
    by_kind = defaultdict(list)
    for each in scores:
        by_kind[each.job.planted].append(each)
    for kind in FAULTS + HEALTHY:
        if by_kind[kind]:
            print_row(f"`{kind}`", by_kind[kind])
    print_row("All faults", [each for each in scores if each.job.planted in FAULTS])
    print_row("All healthy", [each for each in scores if each.job.planted in HEALTHY])
    print(f"The unchanged replay is off by at most {max(abs(each.replay_error or 0) for each in scores):.1%}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--ranks", type=int, help="a power of two; otherwise 4 to 32")
    parser.add_argument("--layout", choices=LAYOUTS)
    parser.add_argument("--planted", choices=FAULTS + HEALTHY)
    parser.add_argument("--merge", action="store_true", help="also through report --json and merge, flat and as a tree")
    parser.add_argument("--keep", type=Path, help="leave each job's files in a folder under this one")
    options, scores = parser.parse_args(), []
    for seed in range(options.first_seed, options.first_seed + options.count):
        job = draw(seed, options.ranks, options.layout, options.planted)
        with tempfile.TemporaryDirectory() as scratch:
            scores.append(score(job, (options.keep or Path(scratch)) / str(seed), options.merge))
        _, fault, gain_error, replay_error = scores[-1]
        if fault or abs(gain_error or 0) > 0.1 or abs(replay_error) > 0.03:
            shape = f"{job.layout} {job.data}x{job.pipeline}x{job.tensor}, {job.steps} steps, {job.planted}"
            errors = f"gain {gain_error or 0:+.2f}, replay {replay_error or 0:+.3f}"
            print(f"Seed {seed} ({shape}): {fault or 'right'}; {errors}", flush=True)
    print_table(scores)


if __name__ == "__main__":
    main()
