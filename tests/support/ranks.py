"""Small jobs, written as what each rank does, in microseconds. A rank's program yields at each collective."""

import random
from collections import Counter, defaultdict

import cctrace
from builder import FULL, Builder, at

KINDS = cctrace.enumeration("CctCollectiveKind")
COMPUTE, SIDE = 20, 21
HAND_OVER = 2
BYTES_A_MICROSECOND = 10_000


class Rank:
    def __init__(self, number, size, records=True, skew=0, drift=0):
        self.number, self.size, self.records, self.skew, self.drift = number, size, records, skew, drift
        self.trace = Builder(pid=100 + number, rank=str(number), host=f"node{number // 2}")
        self.trace.tables["device"][0]["uuid"] = f"gpu{number}"
        self.host, self.free, self.counts, self.events = 10.0, defaultdict(float), Counter(), 0
        self.noise, self.step_ends, self.is_recording = random.Random(number), [], True

    def clock(self, time):
        return time * (1 + self.drift) + self.skew

    def launch(self, name, stream, start, end, **more):
        if self.is_recording:
            self.trace.kernel(name, stream, self.clock(self.host), self.clock(start), self.clock(end), **more)
        self.free[stream] = end

    def next_start(self, stream):
        self.host += 5
        return max(self.host, self.free[stream]) + HAND_OVER

    def compute(self, name, length, **shape):
        start = self.next_start(COMPUTE)
        self.launch(name, COMPUTE, start, start + length * self.noise.uniform(0.99, 1.01), **{**FULL, **shape})

    def follow(self, stream, other):
        self.events += 1
        self.host += 4
        if self.is_recording:
            self.trace.record(other, self.events, self.clock(self.host - 2))
            self.trace.wait(stream, self.events, self.clock(self.host))
        self.free[stream] = max(self.free[stream], self.free[other])

    def meet(self, kind, size, group=None, peer=None, stream=COMPUTE, name=None):
        group = tuple(range(self.size) if group is None else group)
        channel = group, peer is not None and (self.number, peer)[:: 1 if kind == "send" else -1]
        number, start = self.counts[channel], self.next_start(stream)
        self.counts[channel] += 1
        joined = yield (channel, number), len(group) if peer is None else 2, start
        name = name or "ncclDevKernel_" + (kind.title().replace("_", "") if peer is None else "SendRecv")
        self.launch(name, stream, start, joined + 10 + size / BYTES_A_MICROSECOND)
        if self.records and self.is_recording:
            known = {"number": number, "rank": group.index(self.number), "size": len(group)}
            known.update({} if peer is None else {"peer": group.index(peer)})
            row = {"time": at(self.clock(self.host - 4)), "thread": 100, "correlation": self.trace.correlation}
            row.update(communicator=sum(1 << each for each in group), kind=KINDS[kind], bytes=size)
            self.trace.add("collective", **row, **{key: 1 + value for key, value in known.items()})

    def end_step(self):
        end = max(self.host + 3, *self.free.values()) + 2
        if self.is_recording:
            self.trace.call("cuCtxSynchronize", "device_sync", self.clock(self.host + 1), self.clock(end))
        self.host = end
        self.step_ends.append(end)


def run(ranks, step, steps, recorded=lambda rank, number: True):
    """`step(rank, number)` is a generator. Returns the mean step, without the first."""

    def program(rank):
        for number in range(steps):
            rank.is_recording = recorded(rank, number)
            yield from step(rank, number)
            rank.end_step()

    waiting, ready = defaultdict(list), [(program(rank), None) for rank in ranks]
    while ready:
        each, joined = ready.pop()
        try:
            meeting, size, start = each.send(joined)
        except StopIteration:
            continue
        waiting[meeting].append((each, start))
        if len(waiting[meeting]) == size:
            parts = waiting.pop(meeting)
            ready += [(part, max(start for _, start in parts)) for part, _ in parts]
    assert not waiting, "the job hangs"
    return (ranks[0].step_ends[-1] - ranks[0].step_ends[0]) / (steps - 1)
