"""Times programs that repeat. Their processes start together, which is the slow part, and then run one at a time."""

import contextlib
import functools
import json
import os
import select
import signal
import socket
import subprocess
import sys
from statistics import median

import score
from product import ROOT, SHIM

PROCESSES = 3
SILENCE_LIMIT_S = 25  # six PyTorch processes start in a few seconds


@functools.cache
def torch_forks(preload):
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        variables = {"PYTHONHASHSEED": "0", **os.environ, **({"LD_PRELOAD": preload} if preload else {})}
        subprocess.Popen([sys.executable, ROOT / "tests/gpu/programs/torch_forks.py"], stdin=theirs, env=variables)
    return ours


class Process:
    """A program or a PyTorch script, recorded if `trace` names a file. Leaving its `with` block ends it."""

    def __init__(self, command, trace=None, settings=None):
        self.command = list(map(str, command))
        # What LD_PRELOAD would set, since it is too late for that in a fork.
        injected = dict.fromkeys(("CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"), str(SHIM))
        variables = ({**injected, "CCSHIM_OUTPUT": str(trace)} if trace else {}) | (settings or {})
        (its_input, requests), (answers, its_output) = os.pipe(), os.pipe()
        self.requests, self.answers = os.fdopen(requests, "wb", 0), os.fdopen(answers, "rb", 0)
        self.child, self.ended = None, False
        if self.command[0].endswith(".py"):
            forks = torch_forks(variables.get("LD_PRELOAD"))
            socket.send_fds(forks, [json.dumps([self.command, variables]).encode()], [its_input, its_output])
            self.pid = int(forks.recv(32))
        else:
            self.child = subprocess.Popen(self.command, stdin=its_input, stdout=its_output, env=os.environ | variables)
            self.pid = self.child.pid
        os.close(its_input)
        os.close(its_output)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if not self.ended:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
        self.requests.close()
        self.answers.close()
        if self.child:
            self.child.wait()

    def words(self):
        """Those of its next line, or none once it has ended."""
        if not select.select([self.answers], [], [], SILENCE_LIMIT_S)[0]:
            raise TimeoutError(f"{' '.join(self.command)} said nothing for {SILENCE_LIMIT_S} s")
        line = self.answers.readline()
        self.ended = not line
        return line.decode().split()

    def expect(self, first_word):
        words = self.words()
        if words[:1] != [first_word]:
            raise ChildProcessError(f"{' '.join(self.command)} failed: expected '{first_word}', and got {words}")
        return words

    def figures(self):
        words = self.expect("steps")
        return dict(zip(words[::2], map(float, words[1::2])))

    def ask(self, request):
        self.requests.write(f"{request}\n".encode())
        return self.figures()


@contextlib.contextmanager
def waiting(commands_and_traces):
    """Processes that have all started, and time their steps when asked."""
    with contextlib.ExitStack() as stack:
        group = [stack.enter_context(Process([*command, "--on-request"], to)) for command, to in commands_and_traces]
        for process in group:
            process.expect("ready")
        yield group


def record(command, trace, settings=None):
    """Runs the command to its end under the shim, and returns the figures that it printed."""
    with Process(command, trace, settings) as process:
        figures = process.figures()
        while not process.ended:
            process.words()
    if not trace.exists():
        raise FileNotFoundError(f"{' '.join(process.command)} left no trace")
    return figures


def measure_pair(name, command, folder):
    with waiting([(command, None), ([*command, "--fixed"], None)] * PROCESSES) as group:
        times = [process.ask(name)["median_us"] for process in group]
        traced = record(command, folder / f"{name}.slow.cctrace")
    slow, fixed = times[::2], times[1::2]
    print(f"{name}: slow {slow}, fixed {fixed}, traced {traced['median_us']} us", flush=True)
    return {
        "steps": round(traced["steps"]),
        "slow_step_us": round(median(slow)),
        "fixed_step_us": round(median(fixed)),
        "traced_step_us": round(traced["median_us"]),
    }


def measure_pairs(cases, command_of, folder):
    """`cases` maps a name to its causes, cures and fix. Writes cases.tsv, without the programs that failed."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for name, (causes, cures, fix) in cases.items():
        try:
            times = measure_pair(name, command_of(name), folder)
        except OSError as error:
            print(error, file=sys.stderr)
            continue
        rows.append({"name": name, **times, "causes": causes, "cures": cures, "fix": fix})
        score.write_table(folder / "cases.tsv", rows)
