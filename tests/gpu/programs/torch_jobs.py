"""One rank of a job over NCCL, for check_jobs.py. It obeys its arguments, or else the lines of its input.

The ranks share one GPU. NCCL allows that between hosts, so each names itself a host and they talk over loopback.
"""

import ctypes
import datetime
import gc
import os
import queue
import sys
import time

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
os.environ |= {"NCCL_HOSTID": f"host{RANK}", "NCCL_SOCKET_IFNAME": "lo", "NCCL_NET_PLUGIN": "none"}
os.environ |= {"NCCL_DEBUG_FILE": "/dev/stderr", "TORCH_NCCL_SHOW_EAGER_INIT_P2P_SERIALIZATION_WARNING": "false"}
os.environ |= {f"NCCL_{transport}_DISABLE": "1" for transport in ("P2P", "SHM", "IB")} | {"NCCL_RAS_ENABLE": "0"}

import torch  # noqa: E402
import torch.distributed as distributed  # noqa: E402

WIDTH, ROWS = 256, 32768
MORE_ROWS = 24  # times as many, on a rank with uneven work
LOADING_S = COLLECTING_S = 0.03
HEAP_OBJECTS = 50_000  # collected again and again: one large collection takes 35 to 70 ms from run to run
MICROBATCHES = 2


def network():
    return torch.nn.Sequential(*(torch.nn.Sequential(torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU()) for _ in range(2)))


def training(model):
    optimizer = torch.optim.SGD(model.parameters(), 0.01)

    def step(batch):
        optimizer.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()

    return step


def ddp():
    return training(torch.nn.parallel.DistributedDataParallel(network().cuda(), bucket_cap_mb=0.25))


def fsdp():
    from torch.distributed.fsdp import fully_shard

    model = network().cuda()
    fully_shard(model[0], reshard_after_forward=False)
    return training(fully_shard(model, reshard_after_forward=False))


def pipeline():
    """Activations go down the ranks, and then a message goes back up for each."""
    stage, message = network().cuda().requires_grad_(False), torch.zeros(16, WIDTH, device="cuda")

    def sweep(batch, source, target):
        for part in batch.chunk(MICROBATCHES):
            if 0 <= source < SIZE:
                distributed.recv(message, source)
            result = stage(part + message[0])[:16]
            if 0 <= target < SIZE:
                distributed.send(result, target)
        return result

    def step(batch):
        sweep(batch, RANK - 1, RANK + 1)
        sweep(batch, RANK + 1, RANK - 1).sum().item()

    return step


def graph():
    model, total = network().cuda().requires_grad_(False), torch.zeros(16, WIDTH, device="cuda")
    distributed.all_reduce(total)
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured, capture_error_mode="thread_local"):
        total.mul_(0.5)
        distributed.all_reduce(total)
        total.div_(SIZE)

    def step(batch):
        total.add_(model(batch)[:16])
        captured.replay()
        total.sum().item()

    return step


def mesh():
    """Two by two: split communicators, and a group that exchanges with a neighbour."""
    groups = [[distributed.new_group(ranks) for ranks in way] for way in ([[0, 1], [2, 3]], [[0, 2], [1, 3]])]
    row, column = groups[0][RANK // 2], groups[1][RANK % 2]
    model, theirs = network().cuda().requires_grad_(False), torch.zeros(16, WIDTH, device="cuda")

    def step(batch):
        result = model(batch)[:16]
        both = [(distributed.isend, result), (distributed.irecv, theirs)]
        for work in distributed.batch_isend_irecv([distributed.P2POp(*way, RANK ^ 1, row) for way in both]):
            work.wait()
        result = model(batch + theirs[0])[:32]
        distributed.all_reduce(result, group=column)
        result.sum().item()

    return step


class Rank:
    """Each public method is a command."""

    def __init__(self):
        torch.cuda.set_device(0)
        distributed.init_process_group(
            "nccl",
            f"file://{os.environ['STORE']}",
            datetime.timedelta(minutes=2),
            SIZE,
            RANK,
            device_id=torch.device("cuda:0"),
        )
        gc.disable()
        self.data = torch.randn(ROWS, WIDTH, device="cuda")
        self.steps, self.heap, self.more_data = {}, None, None

    def make(self, model):
        self.steps[model] = {build.__name__: build for build in (ddp, fsdp, pipeline, graph, mesh)}[model]()
        for _ in range(2):
            self.steps[model](self.data)

    def prepare_faults(self):
        self.more_data = self.data.repeat(MORE_ROWS, 1)
        self.heap = [[] for _ in range(HEAP_OBJECTS)]

    def load(self, fault, is_faulty):
        if is_faulty and fault == "loader":
            time.sleep(LOADING_S)  # the late loader
        elif is_faulty and fault == "garbage":
            until = time.perf_counter() + COLLECTING_S
            while time.perf_counter() < until:
                gc.collect()  # the collection
        return self.more_data if is_faulty and fault == "uneven" else self.data

    def run(self, model, count, fault="healthy", culprit=0):
        """Returns when each step ended."""
        ends = []
        for number in range(int(count)):
            faulty = number % SIZE if fault == "garbage" else int(culprit)
            self.steps[model](self.load(fault, faulty == RANK))
            ends.append(time.perf_counter())
        return ends

    def hang(self, model, fault, culprit):
        self.run(model, 3)
        if int(culprit) != RANK:
            self.run(model, 1)
        elif fault == "stuck":
            queue.Queue().get()  # the loader that never delivers
        elif fault == "disagree":
            distributed.broadcast(self.data[0], 0)
            self.data[0, 0].item()
        time.sleep(600)  # past the skipped step

    def start(self, path):
        assert ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).ccshim_record_start(path.encode()) == 0

    def stop(self):
        assert ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).ccshim_record_stop() == 0

    def profile(self, path, *models):
        with torch.profiler.profile() as profiler:
            for model in models:
                self.run(model, 4, "loader", 1)
        profiler.export_chrome_trace(path)


rank = Rank()
for line in sys.argv[1:] or sys.stdin:
    command, *arguments = line.split()
    print("done", *getattr(rank, command)(*arguments) or [], flush=True)
torch.cuda.synchronize()
rank.steps.clear()  # NCCL waits for the graphs that hold it
gc.collect()
distributed.destroy_process_group()
