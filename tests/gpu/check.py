"""The checks that need a GPU. Each suite records first, and then judges what it recorded."""

import argparse
import importlib
import sys
import tempfile
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

SUITES = ["samples", "recording", "random", "workloads", "hazards", "connections", "versions", "sources", "pairs"]
SUITES += [
    "orders",
    "steps",
    "pressure",
    "held_out",
    "stalls",
    "uses",
    "partners",
    "windows",
    "graphs",
    "late",
    "counters",
    "jobs",
    "races",
    "schedules",
]
SUITES += ["data"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"any of {', '.join(SUITES)}; all by default")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the recordings here")
    parser.add_argument("--replay", type=Path, metavar="FOLDER", help="judge recordings that were kept; needs no GPU")
    options = parser.parse_args()

    passed = failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.suites:
            suite = importlib.import_module(f"check_{name}")
            folder = Path(options.replay or options.keep or scratch).resolve() / name
            if not options.replay:
                suite.record(folder)
            for title, check in suite.checks(folder):
                try:
                    print(f"ok    {title}  {check() or ''}", flush=True)
                    passed += 1
                except (AssertionError, LookupError, OSError, ValueError):
                    print(f"FAIL  {title}\n{traceback.format_exc(limit=-1)}", flush=True)
                    failed += 1
    print(f"{passed} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
