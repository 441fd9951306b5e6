"""torch_worker.py REQUESTS ANSWERS [--profile]: for each "small" or "large" read from the first pipe, writes the
nanoseconds that a launch-bound or a GPU-bound training step takes to the second."""

import os
import statistics
import sys
import time
from pathlib import Path

import torch


def trainer(width, batch_shape):
    layer = torch.nn.TransformerEncoderLayer(width, 4, 4 * width, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda()
    optimizer, batch = torch.optim.AdamW(model.parameters()), torch.randn(*batch_shape, width, device="cuda")

    def step():
        start = time.perf_counter_ns()
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()
        return time.perf_counter_ns() - start

    step()
    return step


def pin_launching_threads():
    """To the same cores in every worker: most of the drift between processes is where they run."""
    cores = sorted(os.sched_getaffinity(0))
    for task in Path("/proc/self/task").iterdir():
        if "autograd" in (task / "comm").read_text():
            os.sched_setaffinity(int(task.name), {cores[len(cores) // 4]})
    os.sched_setaffinity(0, {cores[len(cores) // 2]})


torch.set_num_threads(1)
steps = {"small": (trainer(256, (8, 64)), 2), "large": (trainer(512, (16, 512)), 2)}
if "--profile" in sys.argv:
    torch.profiler.profile().start()
pin_launching_threads()
with open(sys.argv[1]) as requests, open(sys.argv[2], "w") as answers:
    for request in requests:
        step, count = steps[request.strip()]
        step()
        print(statistics.median(step() for _ in range(count)), file=answers, flush=True)
