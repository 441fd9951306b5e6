"""Planted races are found with both their lines, and no correct program is accused."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from check_workloads import WORKLOADS
from product import BUILD, CCSHIM, ROOT, ccshim, json_of
from runs import Run

SOURCES = {"native": ROOT / "tests/gpu/programs/races.cu", "torch": ROOT / "tests/gpu/programs/torch_races.py"}
SAMPLES = [source.relative_to(ROOT).with_suffix("") for source in sorted(ROOT.glob("samples/*.cu"))]
SAMPLES += [source.relative_to(ROOT).with_suffix("") for source in sorted(ROOT.glob("samples/steps/*.cu"))]
FORMS = {"": [], ".fixed": ["--fixed"]}
NO_DEVICE_FOR_IT = 77


def planted(source):
    """The earlier and the later line of each case."""
    cases = {}
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if mark := re.search(r"(earlier|later): (\w+)$", line):
            cases.setdefault(mark[2], {})[mark[1]] = number
    return cases


def commands():
    """The slow ones first."""
    programs = {"torch": [sys.executable, SOURCES["torch"]]}
    programs |= {f"planted/{case}": [BUILD / "tests/gpu/programs/races", case] for case in planted(SOURCES["native"])}
    programs |= {str(sample): [BUILD / sample] for sample in SAMPLES}
    forms = {name + form: [*command, *options] for name, command in programs.items() for form, options in FORMS.items()}
    return {f"workloads/{name}": command for name, command in WORKLOADS.items()} | forms


def record_one(folder, name, command):
    Run(folder / name).execute([CCSHIM, "run", "--data", "--report", "none", "-o", "%p.data", "--", *command], False)


def record(folder):
    with ThreadPoolExecutor(os.cpu_count() // 2) as pool:
        list(pool.map(lambda each: record_one(folder, *each), commands().items()))


def files_of(run):
    assert run.stdout
    return sorted(run.folder.glob("*.data"))


def is_found(run, case, lines):
    def lines_of(race):
        return {side: (race[side]["site"] or {}).get("line") for side in lines}

    races = json_of("report", *files_of(run))["data"]["races"]
    found = [race for race in races if lines_of(race) == lines and not race["doubt"]]
    assert found, [race["title"] for race in races]
    assert ("record_stream" in found[0]["advice"]) == (case == "record_stream"), found[0]["advice"]
    assert ccshim("check", "--no-races", *files_of(run)).returncode == 1
    return found[0]["title"]


def is_not_accused(run):
    if run.ending[0] == NO_DEVICE_FOR_IT:
        return "skipped"
    answer = json_of("report", *files_of(run))
    data = answer["data"]
    assert not [race for race in data["races"] if not race["doubt"]], [race["title"] for race in data["races"]]
    assert answer["complete"] and data["operations"] and data["searched_in_full"], answer["warnings"]
    return f"{data['operations']:,} operations, {sum(data['unknown'].values())} unknown, {len(data['races'])} possible"


def checks(folder):
    for kind, source in SOURCES.items():
        for case, lines in planted(source).items():
            run = Run(folder / ("torch" if kind == "torch" else f"planted/{case}"))
            yield f"race: {case}", partial(is_found, run, case, lines)
    for name in commands():
        if name.endswith(".fixed") or not name.startswith(("torch", "planted")):
            yield f"no race: {name}", partial(is_not_accused, Run(folder / name))
