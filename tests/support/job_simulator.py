"""Runs a seeded job of many ranks, by CUDA's and NCCL's rules and with no code in common with the product.

Times are true microseconds; job_traces.py turns them into what each host would record.
"""

import random
from collections import Counter, namedtuple
from dataclasses import dataclass, field

COMPUTE, REDUCING, FORWARD, BACKWARD = 20, 21, 22, 23  # streams
CALL, LAUNCH_LATENCY, NEXT_IN_STREAM, WAKE_UP, NETWORK_LATENCY = 3, 4, 1.5, 6, 15
LOADER_LINE, COLLECTOR_LINE = 88, 97

# The axes are data, pipeline and tensor parallelism.
LAYOUTS = ("data", "overlapped", "sharded", "tensor", "pipeline", "all_three")
FAULTS = ("loader", "more_kernels", "larger_kernels", "slower_kernels", "several", "rotating")
HEALTHY = ("none", "all_load_slowly", "all_collect_at_once")
REASONS = {
    "loader": "host_gap",
    "collector": "host_gap",
    "more_kernels": "more_work",
    "larger_kernels": "more_work",
    "slower_kernels": "slower_kernels",
}

# `size` is the share of its work, or for a stall of a healthy step, that is added. `steps` is None for all.
Fault = namedtuple("Fault", "kind size steps")


@dataclass
class Job:
    seed: int
    layout: str
    planted: str
    data: int
    pipeline: int
    tensor: int
    layers: int
    batches: int
    steps: int
    kernel: float
    bytes_per_us: float
    jitter: float
    per_host: int
    has_numbers: bool
    has_ranges: bool
    opens_late: bool
    healthy_step: float = 0
    faults: dict = field(default_factory=dict)  # by rank

    @property
    def size(self):
        return self.data * self.pipeline * self.tensor

    def place(self, rank):
        return rank // (self.pipeline * self.tensor), rank // self.tensor % self.pipeline, rank % self.tensor


@dataclass
class Meeting:
    """A collective, or a send with its receive. Data moves once all have started."""

    size: int
    moving: float
    starts: list = field(default_factory=list)
    end: float = None


@dataclass
class Kernel:
    name: str
    stream: int
    blocks: int
    start: float
    end: float = None
    meeting: Meeting = None
    collective: dict = None


Call = namedtuple("Call", "kind start end stream event kernel", defaults=(0, 0, None))
Stall = namedtuple("Stall", "kind start end")


class Rank:
    """Its methods are generators, which yield a meeting whose end they cannot go on without."""

    def __init__(self, job, rank, meetings, fault):
        self.job, self.rank, self.meetings, self.fault = job, rank, meetings, fault
        self.random = random.Random(f"{job.seed} rank {rank}")
        self.speed = self.random.uniform(0.995, 1.005)
        self.now = self.random.uniform(0, 200)
        self.before = {}  # for each stream, the kernels that its next one waits for
        self.numbers = Counter()
        self.calls, self.stalls, self.steps = [], [], []

    def extra(self, kind):
        is_on = self.fault and self.fault.kind == kind and len(self.steps) in (self.fault.steps or [len(self.steps)])
        return self.fault.size if is_on else 0

    def call(self, kind, **more):
        start = self.now + self.random.uniform(4, 9)
        self.now = start + CALL
        self.calls.append(Call(kind, start, self.now, **more))

    def stall(self, kind, length):
        if length:
            self.stalls.append(Stall(kind, self.now, self.now + length))
            self.now += length

    def drained(self, stream):
        for kernel in self.before.get(stream, ()):
            if kernel.end is None:
                while kernel.meeting.end is None:
                    yield kernel.meeting
                kernel.end = kernel.meeting.end + self.random.uniform(0, 3)
        return max((kernel.end for kernel in self.before.get(stream, ())), default=0)

    def launch(self, name, stream, blocks):
        ready = yield from self.drained(stream)
        kernel = Kernel(name, stream, blocks, 0)
        self.call("launch", stream=stream, kernel=kernel)
        kernel.start = max(self.now + LAUNCH_LATENCY, ready + NEXT_IN_STREAM)
        self.before[stream] = [kernel]
        return kernel

    def compute(self, name, weight):
        larger = 1 + self.extra("larger_kernels")
        length = self.job.kernel * weight * self.speed * self.random.gauss(1, self.job.jitter)
        kernel = yield from self.launch(name, COMPUTE, round(1056 * larger))
        kernel.end = kernel.start + length * larger * (1 + self.extra("slower_kernels"))
        if name == "backward" and self.extra("more_kernels"):
            yield from self.compute("recompute", 3 * self.extra("more_kernels"))

    def order(self, first, second):
        """What `second` is given from now on waits for what `first` has."""
        self.call("event_record", stream=first, event=0x1000 + first)
        self.call("event_wait", stream=second, event=0x1000 + first)
        self.before[second] = self.before.get(second, []) + self.before.get(first, [])

    def communicate(self, kind, group, stream, size, peer=None):
        communicator, rank, ranks = group
        pair = None if peer is None else (rank, peer) if kind == "send" else (peer, rank)
        number = self.numbers[communicator, pair]
        self.numbers[communicator, pair] += 1
        key = (communicator, pair, number)
        if key not in self.meetings:
            on_wire = size * (1 if pair else (ranks - 1) * (2 / ranks if kind == "all_reduce" else 1))
            noise = random.Random(f"{self.job.seed} {key}").uniform(0.97, 1.06)
            self.meetings[key] = Meeting(
                2 if pair else ranks, NETWORK_LATENCY + noise * on_wire / self.job.bytes_per_us
            )
        kernel = yield from self.launch(kind, stream, 8)
        meeting = kernel.meeting = self.meetings[key]
        kernel.collective = {"communicator": communicator, "number": number, "bytes": size}
        kernel.collective.update(rank=rank, size=ranks, peer=peer)
        meeting.starts.append(kernel.start)
        if len(meeting.starts) == meeting.size:
            meeting.end = max(meeting.starts) + meeting.moving

    def group(self, axis):
        """Its communicator along an axis, its rank there, and their number."""
        place = self.job.place(self.rank)
        first, second = place[:axis] + place[axis + 1 :]
        sizes = (self.job.data, self.job.pipeline, self.job.tensor)
        return (axis + 1) << 40 | first << 20 | second, place[axis], sizes[axis]

    def layer(self, name, weight):
        if self.job.layout == "sharded":
            yield from self.communicate("all_gather", self.group(0), REDUCING, (8 << 20) // self.job.data)
            self.order(REDUCING, COMPUTE)
        yield from self.compute(name, weight)
        if self.job.tensor > 1:
            yield from self.communicate("all_reduce", self.group(2), COMPUTE, 2 << 20)

    def reduce_gradients(self, size):
        self.order(COMPUTE, REDUCING)
        if self.job.layout == "sharded":
            yield from self.communicate("reduce_scatter", self.group(0), REDUCING, size // self.job.data)
        else:
            yield from self.communicate("all_reduce", self.group(0), REDUCING, size)

    def sweep(self, name, weight, way, stream):
        """One microbatch through this stage's layers, forwards or backwards."""
        stages = self.group(1)
        _, stage, count = stages
        if 0 <= stage - way < count:
            yield from self.communicate("receive", stages, COMPUTE, 1 << 20, stage - way)
        for _ in range(self.job.layers):
            yield from self.layer(name, weight)
            if way < 0 and self.job.layout in ("overlapped", "sharded"):
                yield from self.reduce_gradients(8 << 20)
        if 0 <= stage + way < count:
            self.order(COMPUTE, stream)
            yield from self.communicate("send", stages, stream, 1 << 20, stage + way)
        elif way > 0:
            yield from self.compute("loss", 0.03)

    def step(self):
        job, start, stage = self.job, self.now, self.job.place(self.rank)[1]
        self.now += self.random.uniform(20, 60)
        self.stall("loader", job.healthy_step * self.extra("loader") * self.random.uniform(0.9, 1.1))
        self.stall("collector", job.healthy_step * self.extra("collector"))
        yield from self.compute("prepare", 0.05)
        ahead = min(job.pipeline - 1 - stage, job.batches)  # one forward, one backward
        for turn in range(job.batches + ahead):
            if turn < job.batches:
                yield from self.sweep("forward", 1, 1, FORWARD)
            if turn >= ahead:
                yield from self.sweep("backward", 2, -1, BACKWARD)
        if job.data > 1 and job.layout not in ("overlapped", "sharded"):
            yield from self.reduce_gradients(24 << 20)
        for stream in (REDUCING, FORWARD, BACKWARD):
            if stream in self.before:
                self.order(stream, COMPUTE)
        yield from self.compute("update", 0.4)
        done = yield from self.drained(COMPUTE)
        self.call("stream_sync", stream=COMPUTE)
        self.now = max(self.now, done + WAKE_UP)
        self.calls[-1] = self.calls[-1]._replace(end=self.now)
        self.steps.append((start, self.now))

    def program(self):
        for _ in range(self.job.steps):
            yield from self.step()


def run(job, faults):
    meetings = {}
    ranks = [Rank(job, rank, meetings, faults.get(rank)) for rank in range(job.size)]
    blocked = [(rank.program(), None) for rank in ranks]
    while blocked:
        ready = [program for program, meeting in blocked if not meeting or meeting.end is not None]
        assert ready, f"job {job.seed} hangs"
        blocked = [(program, meeting) for program, meeting in blocked if meeting and meeting.end is None]
        blocked += [(program, meeting) for program in ready if (meeting := next(program, None))]
    return ranks


def mean_step(ranks):
    return sum(rank.steps[-1][1] - rank.steps[0][1] for rank in ranks) / len(ranks) / (len(ranks[0].steps) - 1)


def draw_axes(choose, layout, ranks):
    """`ranks` is a power of two, from 4."""
    tensor = min(choose.choice((2, 4, 8)), ranks // 2) if layout in ("tensor", "all_three") else 1
    pipeline = min(choose.choice((2, 4)), ranks // tensor) if layout in ("pipeline", "all_three") else 1
    return ranks // tensor // pipeline, pipeline, tensor


def draw_faults(choose, job):
    def steady(kind):
        return Fault(kind, choose.uniform(0.25, 0.9), None)

    everyone = range(job.size)
    if job.planted == "none":
        return {}
    if job.planted == "all_load_slowly":
        return dict.fromkeys(everyone, Fault("loader", choose.uniform(0.1, 0.3), None))
    if job.planted == "all_collect_at_once":
        return dict.fromkeys(everyone, Fault("collector", choose.uniform(0.3, 1), range(2, job.steps, 4)))
    if job.planted == "several":
        count = choose.randint(2, min(5, job.size // 2))
        return {rank: steady(choose.choice(FAULTS[:4])) for rank in choose.sample(everyone, count)}
    if job.planted == "rotating":
        turns, size = [choose.choice(everyone)], choose.uniform(0.3, 1)
        while len(turns) < job.steps:
            turns.append((turns[-1] + choose.randrange(1, job.size)) % job.size)
        return {rank: Fault("collector", size, [i for i, late in enumerate(turns) if late == rank]) for rank in turns}
    return {choose.choice(everyone): steady(job.planted)}


def draw(seed, ranks=None, layout=None, planted=None, **fixed):
    """A third of the jobs are healthy. What is not given comes from the seed."""
    choose = random.Random(seed)
    drawn = choose.choice((4, 4, 8, 8, 16, 32)), choose.choice(LAYOUTS), choose.choice(FAULTS + HEALTHY)
    ranks, layout, planted = (given or other for given, other in zip((ranks, layout, planted), drawn))
    data, pipeline, tensor = draw_axes(choose, layout, ranks)
    options = {
        "layers": choose.randint(2, 4) if pipeline == 1 else choose.randint(1, 2),
        "batches": 1 if pipeline == 1 else choose.randint(2, 4),
        "steps": choose.choice((14, 14, 18, 40)) if ranks <= 32 else 14,
        "kernel": choose.uniform(800, 4000),
        "bytes_per_us": choose.uniform(15e3, 80e3),
        "jitter": choose.choice((0.005, 0.01, 0.02)),
        "per_host": choose.choice((1, 2, 4, 8)),
        "has_numbers": choose.random() < 0.8 or pipeline * tensor > 1,  # order alone cannot tell communicators apart
        "has_ranges": choose.random() < 0.3,
        "opens_late": choose.random() < 0.6,
    }
    job = Job(seed, layout, planted, data, pipeline, tensor, **{**options, **fixed})
    few = Job(**{**vars(job), "steps": 3, "data": min(data, 4)})
    job.healthy_step = mean_step(run(few, {}))
    job.faults = draw_faults(choose, job)
    return job
