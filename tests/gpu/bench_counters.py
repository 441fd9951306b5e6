"""What sampling the counters adds to a recorded, GPU-bound PyTorch step, and the CPU that it takes.

One worker runs throughout. The sampler is started and ended for each turn, as `ccshim run --counters` does it.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from product import COUNTERS, ROOT, SHIM

TURNS = 7
REQUESTS_PER_TURN = 5  # half a second, in which the sampler clears its image once
INTERVAL_NS = 1_000_000


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(step):
    """`step` runs a few steps, and returns the time of one."""

    def turn():
        return median(step() for _ in range(REQUESTS_PER_TURN))

    step()
    plain, added, spent, elapsed = [turn()], [], 0, 0
    for _ in range(TURNS):
        command = [COUNTERS, str(INTERVAL_NS), sys.executable, ""]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as sampler:
            sampler.stdout.readline()
            cpu, start = cpu_seconds(sampler.pid), time.monotonic()
            sampled = turn()
            spent, elapsed = spent + cpu_seconds(sampler.pid) - cpu, elapsed + time.monotonic() - start
            resident = int(Path(f"/proc/{sampler.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
            if refusal := sampler.communicate()[1]:
                sys.exit(refusal.decode())
        plain.append(turn())
        added.append(2 * sampled / sum(plain[-2:]) - 1)
    low, middle, high = quantiles(added)
    print(f"\nA GPU-bound PyTorch step: {median(plain) / 1e6:.2f} ms recorded. Over {TURNS} turns, counters")
    print(f"  add {middle:+.2%} (quartiles {low:+.2%} to {high:+.2%}; the target is 1%)")
    print(f"  and take {spent / elapsed:.0%} of a core (the target is 50%) and {resident / 2**20:.0f} MiB")


def main():
    command = [sys.executable, ROOT / "tests/gpu/programs/torch_worker.py", "/dev/stdin", "/dev/stdout"]
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "env": {**os.environ, "LD_PRELOAD": str(SHIM)}, "text": True}
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options) as worker:

            def step():
                print("large", file=worker.stdin, flush=True)
                return float(worker.stdout.readline())

            measure(step)


if __name__ == "__main__":
    main()
