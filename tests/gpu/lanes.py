"""Compares ways to run one program, which stay alive and take turns: timings drift with process and time.

A lane has one process of each mode. What a mode adds is taken within each turn of a lane.
"""

import contextlib
import os
import random
import select
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import turns

UNTRACED = "untraced"
PATIENCE_S = 60
MEDIAN_ERROR = 0.93  # the standard error of a median, in distances between quartiles, times the root of the count


class Mode(NamedTuple):
    variables: dict = {}  # noqa: RUF012  never changed
    prefix: tuple = ()
    suffix: tuple = ()


class Worker:
    """Reads requests from one named pipe, and answers each with a number on another: a tool may take its streams."""

    def __init__(self, folder, command, mode):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        pipes = [self.folder / name for name in ("requests", "answers")]
        for pipe in pipes:
            os.mkfifo(pipe)
        self.requests, self.answers = (pipe.open("r+b", 0) for pipe in pipes)
        variables = {"CCSHIM_OUTPUT": str(self.folder), "CCSHIM_QUIET": "1", **mode.variables}
        command = [*command, *pipes, *mode.suffix]
        if command[0].suffix == ".py" and not mode.prefix:
            self.process = turns.Process(command, settings=variables)
        else:
            options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "start_new_session": True}
            python = [sys.executable] if command[0].suffix == ".py" else []
            self.process = subprocess.Popen([*mode.prefix, *python, *command], env=os.environ | variables, **options)

    def is_alive(self):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        return False

    def ask(self, request):
        self.requests.write(f"{request}\n".encode())
        deadline = time.monotonic() + PATIENCE_S
        while not select.select([self.answers], [], [], 0.5)[0]:
            if not self.is_alive() or time.monotonic() > deadline:
                raise ChildProcessError(f"no answer to '{request}'")
        return float(self.answers.readline())

    def finish(self):
        """Lets it write its trace."""
        self.requests.close()
        deadline = time.monotonic() + PATIENCE_S
        while self.is_alive() and time.monotonic() < deadline:
            time.sleep(0.01)

    def kill(self):
        """The other tools would spend minutes on their reports."""
        self.requests.close()
        self.answers.close()
        if self.is_alive():
            (os.killpg if isinstance(self.process, subprocess.Popen) else os.kill)(self.process.pid, signal.SIGKILL)


def drop(lanes, mode, error):
    print(f"Skipped {mode}: {error}", flush=True)
    for lane in lanes:
        lane.pop(mode, None)


def on_each(lanes, action):
    """Calls `action(mode, lane number, worker)` on all at once. A mode that fails is left out from then on."""
    with ThreadPoolExecutor(sum(map(len, lanes))) as pool:
        jobs = [
            (mode, pool.submit(action, mode, number, worker))
            for number, lane in enumerate(lanes)
            for mode, worker in lane.items()
        ]
    for mode, error in {mode: job.exception() for mode, job in jobs if job.exception()}.items():
        drop(lanes, mode, error)


@contextlib.contextmanager
def started(folder, command, modes, count, first_request):
    with contextlib.ExitStack() as stack:
        lanes = [{} for _ in range(count)]
        for name, mode in sorted(modes.items(), key=lambda item: not item[1].prefix):  # those are slow to start
            for lane in lanes:
                lane[name] = Worker(folder, command, mode)
                stack.callback(lane[name].kill)
        on_each(lanes, lambda _, __, worker: worker.ask(first_request))
        yield lanes


def take_turns(lanes, request, seconds, at_once=False):
    """Returns the answers of each turn, by mode."""
    end = time.monotonic() + seconds

    def turns_of(group):
        taken = []
        while time.monotonic() < end or len(taken) < 2:
            taken += [
                {mode: lane[mode].ask(request) for mode in random.sample(list(lane), len(lane))} for lane in group
            ]
        return taken

    with ThreadPoolExecutor(len(lanes)) as pool:
        return [
            turn for taken in pool.map(turns_of, [[lane] for lane in lanes] if at_once else [lanes]) for turn in taken
        ]


def median_and_error(values):
    low, middle, high = quantiles(values)
    return middle, MEDIAN_ERROR * (high - low) / len(values) ** 0.5


def print_table(title, taken, unit):
    scale = {"us": 1e3, "ms": 1e6}[unit]
    untraced = median(turn[UNTRACED] for turn in taken) / scale
    print(
        f"\n{title}: {untraced:.2f} {unit} untraced. Added, as the median of {len(taken)} turns and its standard error:"
    )
    added = {mode: median_and_error([turn[mode] / turn[UNTRACED] - 1 for turn in taken]) for mode in taken[0]}
    for mode, (share, error) in sorted(added.items(), key=lambda item: item[1]):
        if mode != UNTRACED:
            print(f"  {mode:40}{share * untraced:+9.2f} {unit}{share:+9.1%} ± {error:.1%}", flush=True)
