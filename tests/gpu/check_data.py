"""Data runs: no conflict is called independent, most independent pairs are found, and no program hangs or changes."""

import json
import os
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cctrace
from data_truth import Answers, operator_touches, random_program, tally
from product import BUILD, CCSHIM
from runs import Run

PROGRAMS = BUILD / "tests/gpu/data"
TORCH_STEPS = Path(__file__).resolve().parent / "data/torch_steps.py"
DATA_RUN = [CCSHIM, "run", "--data", "--report=none", "-o", "run.data"]
AT_ONCE = 6  # nothing here is timed
LIMIT = ["timeout", "-s", "KILL", os.environ.get("JOB_LIMIT_S", "120")]

RANDOM = [(seed, ("streams", "serial", "graph")[seed % 3]) for seed in range(9)]
GROUPS = ("pointers", "transfers", "textures", "aliases", "tma", "graphs", "tma_graphs")
# Programs of data/waits.cu: the kernels that each launches while recording, and how many of them cannot be known.
WAITS = {
    "each_other": (2, 0),
    "later_kernel": (2302, 0),
    "host": (201, 0),
    "window": (100, 100),
    "for_ever": (11, 1),
    "threads": (4000, 0),
    "reset": (20, 0),
    "fault": (11, 1),
}
STEPS = (
    "branches.bfloat16",
    "branches.float32",
    "transformer.bfloat16",
    "convolutions.bfloat16",
    "experts.bfloat16",
    "in_place.bfloat16",
)
RANKS = ("branches.float32.rank0", "branches.float32.rank1")
LEAST_PAIRS, LEAST_FOUND, LEAST_FOUND_IN_STEPS = 10_000, 0.9, 0.75


def record(folder):
    def both(name, command, *options, stdin=""):
        yield partial(Run(folder / name).execute, [*DATA_RUN, *options, "--", *LIMIT, *command], False, stdin=stdin)
        yield partial(Run(folder / f"{name}.plain").execute, [*LIMIT, *command], False, stdin=stdin)

    steps = "+".join([*(f"{step}.schemas" for step in STEPS), *RANKS]), "+".join(f"{step}.plain" for step in STEPS)
    jobs = [partial(Run(folder / "torch").execute, [*DATA_RUN, "--", sys.executable, TORCH_STEPS, ".", *steps], False)]
    for name in WAITS:
        jobs += both(name, [PROGRAMS / "waits", name], *(["--profiler-api"] if name == "window" else []))
    for group in GROUPS:
        jobs += both(group, [PROGRAMS / "cases", group])
    for seed, form in RANDOM:
        jobs += both(f"random{seed}", [PROGRAMS / "accesses", form], "--profiler-api", stdin=random_program(seed)[0])
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(lambda job: job(), jobs))


def answers_of(run, plain=None):
    """Once the program is known to have given the same result as without ccshim."""
    results = [
        [line for line in each.stdout.splitlines() if line.startswith(("sum", "result"))]
        for each in (run, plain or run)
    ]
    assert results[0] and results[0] == results[1], results
    return Answers(run.folder / "run.data")


def beside_plain(folder, name):
    return answers_of(Run(folder / name), Run(folder / f"{name}.plain"))


def summary(counts, least):
    text = "{pairs} pairs, {conflicts} conflicts; found {found} of {independent} independent".format_map(counts)
    assert counts["conflicts"] and counts["found"] >= least * counts["independent"] > 0, text
    return text


def random_programs_are_judged(folder):
    total = Counter()
    for seed, form in RANDOM:
        touches = random_program(seed)[1] * (2 if form == "graph" else 1)
        races = form == "streams"  # and so its sum may differ
        answers = answers_of(Run(folder / f"random{seed}")) if races else beside_plain(folder, f"random{seed}")
        assert len(answers.rows) == len(touches), (seed, len(answers.rows))
        counts, missed = tally(answers, [[place] for place in range(len(touches))], touches)
        assert not missed, (seed, missed)
        total += counts
    assert total["pairs"] > LEAST_PAIRS
    return summary(total, LEAST_FOUND)


def hard_cases_are_judged(folder):
    counts, lost = Counter(), []
    for group in GROUPS:
        answers = beside_plain(folder, group)
        for name, places in answers.by_range().items():
            if name == "twins":
                continue
            assert len(places) == 2, (name, places)
            is_found, conflicts = answers.are_independent(places[:1], places[1:]), name.endswith(": conflict")
            assert not (is_found and conflicts), name
            counts.update(pairs=1, conflicts=conflicts, independent=not conflicts, found=is_found)
            lost += [name.split(":")[0]] if not is_found and not conflicts else []
    return f"{summary(counts, LEAST_FOUND)}; not {lost}"


def twin_nodes_keep_their_own_maps(folder):
    answers = beside_plain(folder, "tma_graphs")
    first, second, reader = answers.by_range()["twins"]
    assert answers.are_independent([first], [reader]) and not answers.are_independent([second], [reader])
    assert not answers.report["data"]["races"]


def step_is_judged(folder, step):
    run = Run(folder / f"torch/{step}.schemas")
    answers = answers_of(run, Run(folder / f"torch/{step}.plain"))
    operators, ranges = json.loads(run.stdout.split("operators ")[1]), answers.by_range()
    working = [
        (operator, ranges[f"operator {number}"])
        for number, operator in enumerate(operators)
        if ranges[f"operator {number}"]
    ]
    counts, missed = tally(
        answers, [places for _, places in working], [operator_touches(operator) for operator, _ in working]
    )
    assert not missed, [(working[earlier][0]["name"], working[later][0]["name"]) for earlier, later in missed]
    return f"{summary(counts, LEAST_FOUND_IN_STEPS)}; {len(answers.unknown)} of {len(answers.rows)} unknown"


def waiting_program_ends(folder, name):
    answers = beside_plain(folder, name)
    kernels = answers.report["kernels"]
    assert (len(kernels), sum(bool(row["data"]["unknown"]) for row in kernels)) == WAITS[name], (
        len(kernels),
        Counter(answers.unknown.values()),
    )


def nccl_ends(folder):
    for rank in RANKS:
        answers = answers_of(Run(folder / "torch" / rank))
        collectives = [row for row in answers.rows if "nccl" in row["name"].lower()]
        assert collectives and not any(row["data"]["unknown"] for row in collectives), Counter(answers.unknown.values())
    return f"{len(collectives)} of its kernels a rank"


def nobody_is_accused(folder):
    names = [
        *GROUPS,
        *(f"random{seed}" for seed, form in RANDOM if form != "streams"),
        *(f"torch/{step}.schemas" for step in STEPS),
        *(f"torch/{rank}" for rank in RANKS),
    ]
    for name in names:
        assert not Answers(folder / name / "run.data").report["data"]["races"], name


def equal_bytes_have_equal_hashes(folder):
    """The pinned buffer goes up unchanged three times, and once more after a kernel has written it."""
    trace = cctrace.read(folder / "transfers/run.data")
    hashes = {row["correlation"]: row["hash"] for row in trace["footprint"]}
    pinned = cctrace.enumeration("CctMemory")["pinned"]
    uploads = [hashes[row["correlation"]] for row in trace["transfer"] if row["source"] == pinned]
    assert uploads[0] and uploads[:3] == [uploads[0]] * 3 and uploads[0] not in uploads[3:], uploads


def checks(folder):
    yield "random programs", partial(random_programs_are_judged, folder)
    yield "hard cases", partial(hard_cases_are_judged, folder)
    yield "twin nodes", partial(twin_nodes_keep_their_own_maps, folder)
    for step in STEPS:
        yield step, partial(step_is_judged, folder, step)
    for name in WAITS:
        yield name, partial(waiting_program_ends, folder, name)
    yield "NCCL", partial(nccl_ends, folder)
    yield "no correct program races", partial(nobody_is_accused, folder)
    yield "hashes", partial(equal_bytes_have_equal_hashes, folder)
