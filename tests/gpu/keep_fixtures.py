"""keep_fixtures.py FOLDER: copies what `check.py --keep FOLDER` recorded into tests/fixtures, without names or paths.

A fixture that is there already stays: it is the proof that traces of its version still open.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import cctrace
from product import FIXTURES
from runs import Run

WORKLOADS = ["training", "libraries", "thrust"]


def keep(trace, copy):
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        cctrace.write(copy, cctrace.scrub(cctrace.read(trace)))


def main(folder):
    for run in map(Run, [*folder.glob("samples/*"), *(folder / "workloads" / name for name in WORKLOADS)]):
        for number, trace in enumerate(run.traces):
            suffix = f".{number}" if len(run.traces) > 1 else ""
            keep(trace, FIXTURES / run.folder.parent.name / f"{run.folder.name}{suffix}.cctrace")
    for run in map(Run, [] if (FIXTURES / "random").exists() else sorted(folder.glob("random/*"))[:1]):
        copy = FIXTURES / "random" / run.folder.name
        keep(*run.traces, copy / "programs.cctrace")
        (copy / "stdout").write_text(run.stdout)
        (copy / "returncode").write_text("0")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
