"""A program that obeys the printed schedule keeps its results, and wins what was predicted. It is timed untraced."""

import json
import statistics
from functools import partial

from product import BUILD, CCSHIM, json_of, output_of
from runs import Run

PROGRAM = BUILD / "tests/gpu/programs/schedules"
STREAMS = {"towers": 2, "experts": 4, "wavefront": 3, "tree": 4, "tasks": 4, "graph": 4}
DATA_STEPS = 3  # of the timed run's 20
TOLERANCE, LEAST_GAIN = 0.10, 0.15


def files_of(folder, name):
    return *Run(folder / f"{name}.timed").traces, folder / f"{name}.data/app.data"


def record_data(folder, name):
    command = [CCSHIM, "run", "--data", "--report", "none", "-o", "app.data", "--", PROGRAM, name, DATA_STEPS]
    Run(folder / f"{name}.data").execute(command, traced=False)


def record_times(folder, name):
    Run(folder / f"{name}.timed").execute([PROGRAM, name])
    answer = output_of("whatif", "--json", *files_of(folder, name), "--streams", STREAMS[name])
    (folder / f"{name}.json").write_text(answer)
    actions = json.loads(answer)["schedule"]["actions"]
    lines = [f"{action['do']} {action['new_stream'] or 0} {action.get('event', 0)}\n" for action in actions]
    Run(folder / f"{name}.obeyed").execute([PROGRAM, name, "--obey"], traced=False, stdin="".join(lines))


def record(folder):
    for name in STREAMS:
        record_data(folder, name)
        record_times(folder, name)


def wins_what_was_predicted(folder, name):
    serial, scheduled = (Run(folder / f"{name}.obeyed").numbers(label) for label in ("serial", "scheduled"))
    assert len({checksum for _, checksum in serial + scheduled}) == 1, "the results differ"
    before, after = (statistics.median(time for time, _ in turns) for turns in (serial, scheduled))
    real, predicted = 1 - after / before, json.loads((folder / f"{name}.json").read_text())["predicted_gain_share"]
    outcome = f"{before:.0f} us, then {after:.0f} us: {real:.1%} won, {predicted:.1%} predicted"
    assert real >= LEAST_GAIN and abs(real - predicted) <= TOLERANCE, outcome
    return outcome


def is_proved(folder, name):
    answer = json_of("report", *files_of(folder, name))
    finding, data = answer["findings"][0], answer["data"]
    assert (finding["basis"], finding["cures"]) == ("proved", ["more_streams"]), finding["title"]
    assert (data["joined_share"], data["races"], data["unknown"]) == (1, [], {}), data
    return f"the longest chain is {data['chains'][0]['ns'] / data['chains'][0]['work_ns']:.0%}"


def checks(folder):
    for name in STREAMS:
        yield f"{name}, proved", partial(is_proved, folder, name)
        yield f"{name}, obeyed", partial(wins_what_was_predicted, folder, name)
