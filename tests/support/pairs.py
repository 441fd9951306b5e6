"""Programs before and after a change, and how well `whatif` predicts the second from the first. Prints the table."""

import sys
from collections import namedtuple
from pathlib import Path
from statistics import median

from product import FIXTURES, json_of

# The model was settled on every other pair, from the first on. The rest are held out.
CHANGES = {
    "large_scale_on_two": "--streams 2",
    "small_scale_on_four": "--streams 4",
    "middle_scale_on_two": "--streams 2",
    "large_iterate_on_two": "--streams 2",
    "small_iterate_on_four": "--streams 4",
    "middle_iterate_on_two": "--streams 2",
    "small_product_on_four": "--streams 4",
    "large_product_on_two": "--streams 2",
    "scale_without_waits": "--drop-sync",
    "product_without_waits": "--drop-sync",
    "large_product_without_waits": "--drop-sync",
    "iterate_without_waits": "--drop-sync",
    "scale_with_a_pool": "--free-async",
    "product_with_a_pool": "--free-async",
    "pinned_uploads": "--pin",
    "pinned_downloads": "--pin",
    "scale_in_a_pipeline": "--copy-streams",
    "product_in_a_pipeline": "--copy-streams",
    "tiny_scale_as_graph": "--graph",
    "tiny_product_as_graph": "--graph",
    "scale_as_graph": "--graph",
    "large_product_as_graph": "--graph",
    "large_scale_without_events": "--drop-wait",
    "iterate_without_events": "--drop-wait",
    "iterate_without_barrier": "--non-blocking",
    "product_without_barrier": "--non-blocking",
    "more_connections": "--connections 32",
    "one_of_the_connections": "--connections 1",
    "urgent_small_kernels": "--priority -5 --stream 14",
    "iterate_on_fewer_blocks": "--grid 66",
    "iterate_on_more_blocks": "--grid 528",
    "scale_in_larger_blocks": "--block 256",
    "iterate_with_less_shared": "--shared 0",
    "iterate_twice_as_fast": "--faster 2",
    "tiny_iterate_twice_as_fast": "--faster 2",
    "product_without_gaps": "--drop-gap",
    "scale_without_slow_calls": "--drop-call",
    "torch_wide_model_as_graph": "--graph",
    "torch_small_model_as_graph": "--graph",
    "torch_large_model_as_graph": "--graph",
    "torch_small_branches_on_two": "--streams 2",
    "torch_large_branches_on_two": "--streams 2",
    "torch_pinned_batches": "--pin",
    "torch_training_without_item": "--drop-sync",
}
SETTLED_ON, HELD_OUT = list(CHANGES)[::2], list(CHANGES)[1::2]
NO_GAIN = 0.03

Outcome = namedtuple("Outcome", "name before after predicted low high adds_overlap")


def outcome(name, folder=FIXTURES / "pairs"):
    found = json_of("whatif", folder / f"{name}.before.cctrace", *CHANGES[name].split())
    after = json_of("report", folder / f"{name}.after.cctrace")["devices"][0]["span_ns"]
    times = (found[f"predicted{key}_ns"] for key in ("", "_low", "_high"))
    return Outcome(name, found["measured_ns"], after, *times, found["adds_overlap"])


def summary(outcomes):
    def width(with_overlap):
        return median((each.high - each.low) / each.predicted for each in outcomes if each.adds_overlap == with_overlap)

    futile = [each for each in outcomes if each.after > (1 - NO_GAIN) * each.before]
    return {
        "median error": median(abs(each.predicted / each.after - 1) for each in outcomes),
        "inside the range": sum(each.low <= each.after <= each.high for each in outcomes) / len(outcomes),
        "median width without new overlap": width(False),
        "median width with it": width(True),
        "pairs that win nothing": len(futile) / len(outcomes),
        "most promised for those": max(1 - each.high / each.before for each in futile),
    }


def check_targets(folder=FIXTURES / "pairs"):
    found = summary([outcome(name, folder) for name in HELD_OUT])
    assert found["median error"] <= 0.05 and found["inside the range"] >= 0.9, found
    assert found["median width without new overlap"] < 0.25 and found["most promised for those"] <= 0.1, found
    return found


def table(names, folder=FIXTURES / "pairs"):
    outcomes = [outcome(name, folder) for name in names]
    lines = ["| Pair | Change | Before | After | Predicted | Range | Error |", "|---|---|---|---|---|---|---|"]
    for each in outcomes:
        before, after, predicted, low, high = (f"{time / 1e6:.2f}" for time in each[1:6])
        error = f"{each.predicted / each.after - 1:+.1%}{'' if each.low <= each.after <= each.high else ', outside'}"
        cells = [each.name, f"`{CHANGES[each.name]}`", before, after, predicted, f"{low} to {high}", error]
        lines.append(f"| {' | '.join(cells)} |")
    totals = "; ".join(f"{key} {value:.1%}" for key, value in summary(outcomes).items())
    return "\n".join([*lines, "", f"In all: {totals}."])


if __name__ == "__main__":
    chosen = SETTLED_ON if "--settled-on" in sys.argv else HELD_OUT
    print(table(chosen, Path(sys.argv[-1]) if Path(sys.argv[-1]).is_dir() else FIXTURES / "pairs"))
