"""torch_worker.py REQUESTS ANSWERS [--profile]: answers each line of the first pipe with nanoseconds on the second.

small   a launch-bound training step, until its last launch returns: other processes may be using the GPU
large   a GPU-bound one, to its end
pin MAIN BACKWARD OTHER...   keeps the two launching threads, and all others, to those cores
"""

import functools
import os
import statistics
import sys
import time
from pathlib import Path

import torch

WORK = {"small": (256, (8, 64), 4, 0), "large": (512, (16, 512), 2, 1)}  # width, batch, steps timed, which time


@functools.cache
def trainer(width, batch_shape):
    layer = torch.nn.TransformerEncoderLayer(width, 4, 4 * width, batch_first=True, device="cuda")
    model = torch.nn.TransformerEncoder(layer, 6)
    optimizer, batch = torch.optim.AdamW(model.parameters()), torch.randn(*batch_shape, width, device="cuda")

    def step():
        start = time.perf_counter_ns()
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        issued = time.perf_counter_ns()
        torch.cuda.synchronize()
        return issued - start, time.perf_counter_ns() - start

    return step


def time_steps(width, batch_shape, count, which):
    step = trainer(width, batch_shape)
    step()  # the caches are another process's
    return statistics.mean(step()[which] for _ in range(count))


def pin(main, backward, *others):
    """Most of the drift between processes is where they run."""
    for task in Path("/proc/self/task").iterdir():
        is_backward = "autograd" in (task / "comm").read_text()
        os.sched_setaffinity(int(task.name), {backward} if is_backward else others)
    os.sched_setaffinity(0, {main})
    return 0


torch.set_num_threads(1)
if "--profile" in sys.argv:
    torch.zeros(1, device="cuda")
    torch.profiler.profile().start()
with open(sys.argv[1]) as requests, open(sys.argv[2], "w") as answers:
    for word, *numbers in map(str.split, requests):
        print(pin(*map(int, numbers)) if word == "pin" else time_steps(*WORK[word]), file=answers, flush=True)
