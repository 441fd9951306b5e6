"""How much slower a data run is: for a launch-bound and a GPU-bound step of PyTorch, and before and after a window."""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from check_data import DATA_RUN, PROGRAMS, TORCH_STEPS
from runs import Run

STEPS = {"launch-bound step": "transformer.bfloat16", "GPU-bound step": "large.bfloat16"}
NATIVE = {"1,000 tiny launches": "launches_us", "a sweep of 1 GiB": "sweep_us"}


def print_row(title, plain, slow, more=""):
    print(f"{title:22}{plain / 1000:10.2f} ms{slow / 1000:10.2f} ms{slow / plain:8.1f} times{more}", flush=True)


def main(folder):
    plain, slow = Run(folder / "plain"), Run(folder / "slow")
    plain.execute([PROGRAMS / "waits", "speed"], False)
    slow.execute([*DATA_RUN, "--profiler-api", "--", PROGRAMS / "waits", "speed"], False)
    for title, label in NATIVE.items():
        usual = statistics.median(time for (time,) in plain.numbers(label))
        before, within, after = (time for (time,) in slow.numbers(label)[1::2])
        print_row(title, usual, within, f"; {before / usual:.2f} before the window, {after / usual:.2f} after it")
    jobs = [f"{step}.{form}" for step in STEPS.values() for form in ("untimed", "timed")]
    Run(folder / "torch").execute([*DATA_RUN, "--", sys.executable, TORCH_STEPS, ".", *jobs], False)
    for title, step in STEPS.items():
        runs = (Run(folder / f"torch/{step}.{form}") for form in ("untimed", "timed"))
        print_row(title, *(statistics.median(time for (time,) in run.numbers("step_us")[1:]) for run in runs))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
