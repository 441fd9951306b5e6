"""torch_steps.py FOLDER JOB...: runs training and inference steps, each in a process of its own after one import.

A job is MODELS.DTYPE.FORM, and leaves its output and any data in FOLDER/JOB. The form `schemas` runs one step between
cudaProfilerStart and cudaProfilerStop, with each operator in an NVTX range, and prints what its schema says that it
reads and writes. `plain` is the same without recording. `timed` and `untimed` time steps, and `rank0` and `rank1`
share them through NCCL.
"""

import datetime
import json
import os
import signal
import sys
import time
from pathlib import Path

os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # a process that has started CUDA cannot fork
import torch
import torch._dynamo  # an optimizer would import it, which takes seconds
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

JOB_LIMIT_S = int(os.environ.get("JOB_LIMIT_S", "120"))


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right = (
            nn.Sequential(nn.Linear(512, 1024), nn.GELU(), nn.Linear(1024, 512), nn.LayerNorm(512)) for _ in range(2)
        )
        self.head = nn.Linear(1024, 64)

    def forward(self, x):
        return self.head(torch.cat([self.left(x), self.right(x)], -1))


class Residual(nn.Module):
    def __init__(self, inner, outer):
        super().__init__()
        self.main = nn.Sequential(
            nn.Conv2d(inner, outer, 3, 2, 1, bias=False),
            nn.BatchNorm2d(outer),
            nn.ReLU(inplace=True),
            nn.Conv2d(outer, outer, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outer),
        )
        self.skip = nn.Conv2d(inner, outer, 1, 2)

    def forward(self, x):
        return (self.main(x) + self.skip(x)).relu_()


def training(net, x, wrap=lambda net: net):
    optimizer, model = torch.optim.AdamW(net.parameters()), wrap(net)

    def step():
        optimizer.zero_grad()
        loss = model(x).float().square().mean()
        loss.backward()
        optimizer.step()
        return loss

    return step


def encoder(width, layers):
    return nn.Sequential(
        *(nn.TransformerEncoderLayer(width, width // 64, 4 * width, 0.0, batch_first=True) for _ in range(layers))
    )


def convolutions():
    net = nn.Sequential(Residual(32, 64), Residual(64, 128), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 16))
    return training(
        net.to(memory_format=torch.channels_last), torch.randn(32, 32, 32, 32).to(memory_format=torch.channels_last)
    )


def experts(count=8, tokens=128, width=512):
    x, gate = torch.randn(4 * tokens, width), torch.randn(width, count)
    pairs = [(torch.randn(width, 2 * width) / 20, torch.randn(2 * width, width) / 30) for _ in range(count)]

    def step():
        share, picked = (x @ gate).softmax(1).t().topk(tokens)
        taken = x[picked]
        given = torch.empty_like(taken)
        for number, (widen, narrow) in enumerate(pairs):
            torch.mm(nn.functional.gelu(taken[number] @ widen), narrow, out=given[number])
        return (given * share.unsqueeze(2)).float().square().mean()

    return step


def in_place():
    """Libraries that update their input, or hide their memory."""
    a, b, c = (torch.randn(512, 512) / 20 for _ in range(3))
    batch, signal_ = torch.randn(8, 32, 32, dtype=torch.float32), torch.randn(64, 1024, dtype=torch.float32)

    def step():
        before = c.sum()
        c.addmm_(a, b)
        after = c.sum()
        factors = torch.linalg.lu_factor(batch).LU
        return before + after + factors.sum() + torch.fft.rfft(signal_).abs().sum()

    return step


MODELS = {
    "branches": lambda: training(Branches(), torch.randn(1024, 512)),
    "transformer": lambda: training(encoder(256, 6), torch.randn(8, 128, 256)),
    "large": lambda: training(encoder(2048, 4), torch.randn(16, 1024, 2048)),
    "convolutions": convolutions,
    "experts": experts,
    "in_place": in_place,
}


class Schemas(TorchDispatchMode):
    """Notes each operator's tensors as [storage, first byte, end], by the name of the argument."""

    def __init__(self):
        super().__init__()
        self.operators, self.storages = [], {}

    def extents(self, value):
        for tensor in tree_leaves(value):
            if isinstance(tensor, torch.Tensor) and tensor.is_cuda and tensor.numel():
                number = self.storages.setdefault(StorageWeakRef(tensor.untyped_storage()), len(self.storages))
                last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
                yield [number, tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size()]

    def __torch_dispatch__(self, function, _types, args=(), kwargs=None):
        kwargs, entry = kwargs or {}, {"name": str(function), "reads": {}, "writes": {}}
        self.operators.append(entry)
        with torch.cuda.nvtx.range(f"operator {len(self.operators) - 1}"):
            result = function(*args, **kwargs)
        for place, argument in enumerate(function._schema.arguments):
            extents = list(self.extents(args[place] if place < len(args) else kwargs.get(argument.name)))
            if extents:
                entry["writes" if argument.alias_info and argument.alias_info.is_write else "reads"][argument.name] = (
                    extents
                )
        if function == torch.ops.aten.convolution_backward.default and not args[-1][0]:
            del entry["reads"]["weight"]  # only the input's gradient needs more than its shape
        if not any(returned.alias_info for returned in function._schema.returns):
            entry["writes"]["result"] = list(self.extents(result))
        return result


def over_nccl(rank, folder):
    # NCCL refuses two ranks on one GPU of one host. With a host id each, they talk through the loopback device.
    os.environ.update(NCCL_HOSTID=f"host{rank}", NCCL_SOCKET_IFNAME="lo", NCCL_NET_PLUGIN="none", NCCL_RAS_ENABLE="0")
    os.environ.update({f"NCCL_{way}_DISABLE": "1" for way in ("P2P", "SHM", "IB")})
    torch.cuda.set_device(0)
    limit = datetime.timedelta(seconds=JOB_LIMIT_S)
    torch.distributed.init_process_group("nccl", f"file://{folder}/store", limit, world_size=2, rank=rank)
    step = training(
        Branches(),
        torch.randn(256, 512) + rank,
        lambda net: nn.parallel.DistributedDataParallel(net, [0], bucket_cap_mb=1),
    )
    print("result", [step().item() for _ in range(4)][-1])
    torch.distributed.destroy_process_group()


def run_model(model, form):
    with torch.device("cuda"):
        step = MODELS[model]()
    for _ in range(2):
        step().item()
    torch.cuda.profiler.start()
    if form.endswith("timed"):
        for _ in range(3 if model == "large" else 8):
            start = time.perf_counter()
            step().item()
            print(f"{model}_us", round(1e6 * (time.perf_counter() - start)), flush=True)
    else:
        with Schemas() as schemas:
            result = step()
        print("result", result.item())
        print("operators", json.dumps(schemas.operators))
    torch.cuda.profiler.stop()


def run(models, dtype, form):
    torch.manual_seed(0)
    torch.set_default_dtype(getattr(torch, dtype))
    for model in models.split(","):
        if form.startswith("rank"):
            with torch.device("cuda"):
                over_nccl(int(form[-1]), Path.cwd().parent)
        else:
            run_model(model, form)


def start(folder, job):
    """Returns the child's pid, and in the child 0."""
    (folder / job).mkdir(parents=True)
    if child := os.fork():
        return child
    os.chdir(folder / job)
    for descriptor, name in enumerate(("stdout", "stderr"), 1):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT), descriptor)
    model, dtype, form = job.split(".")
    os.environ.update(CCSHIM_OUTPUT="run.data", CCSHIM_PROFILER_API="0" if form.startswith("rank") else "1")
    os.environ["CCSHIM_DISABLE"] = "1" if form in ("plain", "untimed") else "0"
    signal.alarm(JOB_LIMIT_S)
    run(model, dtype, form)
    return 0


def main(folder, jobs):
    """Jobs that are joined by + run together."""
    torch.set_num_threads(1)
    for group in jobs:
        children = {}
        for job in group.split("+"):
            children[job] = start(folder, job)
            if not children[job]:
                return
        for job, child in children.items():
            (folder / job / "returncode").write_text(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
