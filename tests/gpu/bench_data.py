"""How much slower a data run is: for a launch-bound and a GPU-bound step of PyTorch, and before and after a window."""

import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from check_data import DATA_RUN, PROGRAMS, TORCH_STEPS
from runs import Run

STEPS = {"launch-bound step": "transformer", "GPU-bound step": "large"}
NATIVE = {"1,000 tiny launches": "launches_us", "a sweep of 1 GiB": "sweep_us"}


def print_row(title, plain, slow, more=""):
    print(f"{title:22}{plain / 1000:10.2f} ms{slow / 1000:10.2f} ms{slow / plain:8.1f} times{more}", flush=True)


def steps(folder):
    jobs = [f"{','.join(STEPS.values())}.bfloat16.{form}" for form in ("untimed", "timed")]
    Run(folder).execute([*DATA_RUN, "--", sys.executable, TORCH_STEPS, ".", *jobs], False)
    for title, model in STEPS.items():
        times = ([time for (time,) in Run(folder / job).numbers(f"{model}_us")[1:]] for job in jobs)
        print_row(title, *map(statistics.median, times))


def native(folder):
    plain, slow = Run(folder / "plain"), Run(folder / "slow")
    plain.execute([PROGRAMS / "waits", "speed"], False)
    slow.execute([*DATA_RUN, "--profiler-api", "--", PROGRAMS / "waits", "speed"], False)
    for title, label in NATIVE.items():
        usual = statistics.median(time for (time,) in plain.numbers(label))
        before, within, after = (time for (time,) in slow.numbers(label)[1::2])
        print_row(title, usual, within, f"; {before / usual:.2f} before the window, {after / usual:.2f} after it")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (steps, native):
            part(Path(sys.argv[1] if sys.argv[1:] else scratch) / part.__name__)
