"""Every sample gets the right verdict, is timed truly, and behaves as the verdict predicts once its cause is gone."""

import re
import statistics
from functools import partial

import expectations
from expectations import FINDINGS, VERDICTS, waiter_of
from product import BUILD, ROOT, report
from runs import Run

SAMPLES = sorted(source.stem for source in (ROOT / "samples").glob("*.cu"))
VARIANTS = {"": [], ".fixed": ["--fixed"]}
NO_DEVICE_FOR_IT = "77"
# A record's end comes after CUPTI has counted every block out, which takes up to 20 us for thousands of blocks.
START_TOLERANCE_NS, END_TOLERANCE_NS = 5_000, 30_000
# CUPTI instruments every block, which lengthens kernels of many waves.
OVERLAP_TOLERANCE = 0.05
# One slow launch moves a short sample by a few points, so one that moves by half the tolerance is judged by a median.
REPEATS = 4
# A process's first cooperative launch is slow, and about 100 us slower when traced. The overlap is that much shorter.
UNSTEADY_LAUNCH_US = {"cooperative.fixed": 200}
# The cure is about the run as a whole, and moves no single start.
SHORTER_RUN = ["launch_latency", "small_blocks", "copy_overlap", "time_slice", "underfilled", "tail"]
NOTHING_TO_CURE = ["none", "small_grids"]
NOTHING_WILL_HELP = ["large_matrices", "contention"]


def pair_in(folder, variant):
    return Run(folder / variant), Run(folder / f"{variant}.untraced")


def record_pair(pair, command, variables):
    for run, traced in zip(pair, (True, False)):
        run.execute(command, traced=traced, variables=variables)


def record(folder, variables=None):
    for name in SAMPLES:
        for suffix, options in VARIANTS.items():
            command, pair = [BUILD / "samples" / name, "--stamps", *options], pair_in(folder, name + suffix)
            record_pair(pair, command, variables)
            if all(run.ending[0] == 0 for run in pair) and abs(overlap_change(pair)) > OVERLAP_TOLERANCE / 2:
                for number in range(REPEATS):
                    record_pair(pair_in(folder / f"repeat{number}", name + suffix), command, variables)


def true_figures(run):
    """The span and overlap by the kernels' own clock, in microseconds, of the slowest process."""
    return max((int(a), int(b)) for a, b in re.findall(r"in (\d+) us, overlapped for (\d+) us", run.stdout))


def times_agree(run):
    result, stamps = report(*run.traces), run.numbers("stamp")
    assert result["complete"] and len(result["kernels"]) == len(stamps), result["warnings"]
    ours = [sorted(kernel[edge] for kernel in result["kernels"]) for edge in ("start_ns", "end_ns")]
    theirs = [sorted(times) for times in zip(*stamps)]
    clock_offset = statistics.median_low(a - b for a, b in zip(ours[0], theirs[0]))
    errors = [max(abs(a - b - clock_offset) for a, b in zip(*edges)) for edges in zip(ours, theirs)]
    assert errors[0] < START_TOLERANCE_NS and errors[1] < END_TOLERANCE_NS, f"{errors} ns from the stamps"
    return errors


def overlap_change(pair):
    traced, untraced = (overlap / span for span, overlap in map(true_figures, pair))
    return traced - untraced


def overlap_is_unchanged(folder, variant):
    pairs = [pair_in(place, variant) for place in (folder, *folder.glob("repeat*")) if (place / variant).exists()]
    changes = list(map(overlap_change, pairs))
    change = abs(statistics.median(changes))
    allowed = OVERLAP_TOLERANCE + 2 * UNSTEADY_LAUNCH_US.get(variant, 0) / true_figures(pairs[0][1])[0]
    assert change < allowed, f"the overlapped share moved by {changes}"
    return change


def variant_is_right(folder, name, suffix):
    run = Run(folder / (name + suffix))
    result = report(*run.traces)
    (expectations.check_cure if suffix else expectations.check_mistake)(result, name)
    assert "unexplained" not in [row["cause"] for row in result["kernels"]]
    (start, end), change = times_agree(run), overlap_is_unchanged(folder, name + suffix)
    return f"starts {start / 1000:.1f} us and ends {end / 1000:.1f} us from the stamps; overlap moved {change:.1%}"


def delay_of(result, name):
    if name == "copy_engine":  # the cure swaps the copies, so the kernel that needs the small one is timed
        return next(row for row in result["kernels"] if row["name"] == "second")["start_ns"] - first_start(result)
    return waiter_of(result, VERDICTS[name])["start_ns"] - result["kernels"][0]["start_ns"]


def first_start(result):
    return min(row["start_ns"] for row in result["kernels"] + result["copies"])


def counterfactual(folder, name):
    pairs = [pair_in(folder, name + suffix) for suffix in VARIANTS]
    before, after = (report(*traced.traces) for traced, _ in pairs)
    spans = [true_figures(untraced)[0] for _, untraced in pairs]
    if name in NOTHING_WILL_HELP:
        assert abs(spans[0] - spans[1]) < 0.05 * spans[0], spans
        if name in VERDICTS:
            assert "more streams will not help" in before["devices"][0]["headline"]
            assert waiter_of(after, VERDICTS[name])["cause"] == waiter_of(before, VERDICTS[name])["next_cause"]
        return f"nothing will help: {spans[0]} us, then {spans[1]} us"
    if name in SHORTER_RUN:
        assert spans[1] < 0.7 * spans[0], spans
        return f"the run takes {spans[0]} us, then {spans[1]} us"
    delays = [delay_of(result, name) // 1000 for result in (before, after)]
    assert delays[1] < 0.5 * delays[0], delays
    return f"it starts after {delays[0]} us, then {delays[1]} us"


def checks(folder):
    assert sorted([*VERDICTS, *FINDINGS]) == SAMPLES, "every sample needs an expectation"
    for name in SAMPLES:
        if (folder / name / "returncode").read_text() == NO_DEVICE_FOR_IT:
            print(f"skip  {name}: {Run(folder / name).stderr.splitlines()[0]}")
            continue
        for suffix in VARIANTS:
            yield name + suffix, partial(variant_is_right, folder, name, suffix)
        if name not in NOTHING_TO_CURE:
            yield f"{name}, counterfactual", partial(counterfactual, folder, name)
