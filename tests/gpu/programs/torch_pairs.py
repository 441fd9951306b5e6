"""torch_pairs.py NAME...: PyTorch programs without and with one change, each recorded in a process of its own."""

import os
import sys
import traceback

import torch


def network(width, layers):
    return torch.nn.Sequential(
        *(part for _ in range(layers) for part in (torch.nn.Linear(width, width), torch.nn.GELU()))
    ).cuda()


def graphed(after, width, rows, layers):
    model, batch = network(width, layers).requires_grad_(False), torch.randn(rows, width, device="cuda")
    model(batch)
    graph = torch.cuda.CUDAGraph()
    if after:
        with torch.cuda.graph(graph):
            model(batch)

    def step():
        graph.replay() if after else model(batch)
        torch.cuda.synchronize()

    return step


def training(after):
    model, batch = network(2048, 8), torch.randn(512, 2048, device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), 0.01)

    def step():
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        after or loss.item()
        loss.backward()
        optimizer.step()

    return step


def uploading(after):
    model, batch = network(2048, 4).requires_grad_(False), torch.randn(2048, 2048)
    batch = batch.pin_memory() if after else batch
    return lambda: model(batch.to("cuda", non_blocking=True))


def branches(after, size):
    matrix, streams = torch.randn(size, size, device="cuda"), [torch.cuda.Stream() for _ in range(2)]

    def step():
        for i in range(4):
            with torch.cuda.stream(streams[i % 2 if after else 0]):
                matrix @ matrix

    return step


PAIRS = {
    "torch_small_model_as_graph": lambda after: graphed(after, 256, 8, 40),
    "torch_large_model_as_graph": lambda after: graphed(after, 4096, 1024, 4),
    "torch_wide_model_as_graph": lambda after: graphed(after, 1024, 64, 30),
    "torch_training_without_item": training,
    "torch_pinned_batches": uploading,
    "torch_small_branches_on_two": lambda after: branches(after, 128),
    "torch_large_branches_on_two": lambda after: branches(after, 2048),
}


def record(name, side):
    os.environ["CCSHIM_OUTPUT"] = f"{name}.{side}.cctrace"
    step = PAIRS[name](side == "after")
    for recording in (False, True):
        if recording:
            torch.cuda.profiler.start()
        for _ in range(15):
            step()
        torch.cuda.synchronize()
    torch.cuda.profiler.stop()


torch.set_num_threads(1)
for name in sys.argv[1:]:
    for side in ("before", "after"):
        if os.fork() == 0:
            try:
                record(name, side)
            except RuntimeError:
                traceback.print_exc()
            sys.exit()
        os.wait()
