"""A program of known reads and writes, which gives its timed trace, its data run, and the truth about both."""

import itertools
import random
from collections import defaultdict
from types import SimpleNamespace

import cctrace
from builder import LEGACY, TRANSFERS, Builder, at
from stacks import Stacks, script

READ, WRITE, ATOMIC = range(3)
PATCH, CALL, SUPPOSED = range(3)
OBJECTS = cctrace.enumeration("CctObjectKind")
PAGEABLE, PINNED, DEVICE = 1, 2, 3
TEXTURE = 1 << 2
GRANULE = 32
CALL_TIME = 4  # microseconds
CALLS = {
    "record": ("cuEventRecord", "event_record"),
    "wait": ("cuStreamWaitEvent", "event_wait"),
    "sync": ("cuCtxSynchronize", "device_sync"),
    "stream_sync": ("cuStreamSynchronize", "stream_sync"),
    "event_sync": ("cuEventSynchronize", "event_sync"),
    "query": ("cuEventQuery", "event_query"),
    "free": ("cuMemFree", "free"),
    "free_async": ("cuMemFreeAsync", "free_async"),
    "memory_wait": ("cuStreamWaitValue32", "memory_wait"),
    "host_function": ("cuLaunchHostFunc", "host_function"),
}


class Memory(SimpleNamespace):
    def __getitem__(self, part):
        start, stop, _ = part.indices(self.size)
        return self.but(address=self.address + start, size=stop - start)

    def but(self, **changes):
        return Memory(**{**vars(self), **changes})

    def runs(self):
        return [(self.address + i * self.stride, self.address + i * self.stride + self.size) for i in range(self.count)]


class Program:
    def __init__(self, **process):
        self.process, self.actions, self.objects, self.blocking = process, [], [], set()
        self.thread, self.steps, self.graph = 100, [], None

    def memory(self, size=4096, kind="device", place=None):
        """`place` is other memory whose address this reuses."""
        address = place.address if place else (len(self.objects) + 1) << 24
        self.objects.append({"id": len(self.objects) + 1, "address": address, "size": size, "kind": OBJECTS[kind]})
        return Memory(address=address, size=size, object=len(self.objects), count=1, stride=0, basis=PATCH)

    def add(self, do, **more):
        fields = {"stream": 0, "event": 0, "thread": self.thread, "line": 0, "touches": [], "hidden": 0, "hash": 0}
        action = SimpleNamespace(do=do, **{**fields, **more})
        (self.actions if self.graph is None else self.graph).append(action)
        return action

    def kernel(self, name, stream=20, reads=(), writes=(), atomics=(), us=200, grid=8, **more):
        touches = [(mode, part) for mode, parts in enumerate((reads, writes, atomics)) for part in parts]
        return self.add("kernel", name=name, stream=stream, touches=touches, us=us, grid=grid, **more)

    def copy(self, kind, stream, source, target, us=100, blocks=False, **more):
        """A source or target of None is pageable memory, or nothing for a set."""
        size = (source or target).size
        host = Memory(address=1 << 40, size=size, object=0, count=1, stride=0, basis=CALL)
        touches = [(mode, (part or host).but(basis=CALL)) for mode, part in ((READ, source), (WRITE, target))]
        pageable = kind != "set" and not (source and target)
        return self.add(
            "copy", kind=kind, stream=stream, touches=touches[kind == "set" :], us=us, size=size, blocks=blocks,
            pageable=pageable, **more,
        )  # fmt: skip

    def order(self, first, second, event=1, **more):
        self.add("record", stream=first, event=event)
        self.add("wait", stream=second, event=event, **more)

    def begin_graph(self):
        """Kernels then take `after`, a list of earlier nodes' numbers."""
        self.graph = []

    def launch_graph(self, stream=20):
        nodes, self.graph = self.graph, None
        self.add("graph", stream=stream, nodes=nodes)

    def step(self):
        self.steps.append(len(self.actions))

    def operations(self):
        return [op for a in self.actions for op in (a.nodes if a.do == "graph" else [a] if hasattr(a, "us") else [])]

    def timed(self):
        return Run(self, False).trace

    def data(self, first=0, end=None):
        """Of the steps from `first` to `end`, counted from 0."""
        start, stop = self.steps[first] if first else 0, len(self.actions) if end is None else self.steps[end]
        return Run(self, True, start, stop).trace


class Run:
    """Plays a program on a GPU with room for everything."""

    def __init__(self, program, is_data, start=0, stop=None):
        self.program, self.is_data, self.trace = program, is_data, Builder(**program.process)
        self.stacks, self.now, self.tails, self.events = Stacks(self.trace), 100, defaultdict(float), {}
        self.ids = 500 * is_data  # a data run numbers streams and graphs in its own way
        actions = program.actions[start:stop]
        for stream in sorted({action.stream for action in program.actions} - {0, LEGACY}):
            self.trace.stream(stream + self.ids, "blocking" if stream in program.blocking else "non_blocking")
        if is_data:
            self.trace.add("data", granule=GRANULE)
        for action in actions:
            self.play(action)
        self.trace.tables["object"] += program.objects * is_data  # after the accesses, as in a recorded chunk
        if start:
            self.trace.add("pause", until=at(50))
        if start + len(actions) < len(program.actions):
            self.trace.add("pause", **{"from": at(self.now + 1), "until": at(10**7)})

    def id_of(self, stream):
        return stream if stream in (0, LEGACY) else stream + self.ids

    def ready(self, stream):
        blocking = self.program.blocking
        others = blocking if stream == LEGACY else {LEGACY} if stream in blocking else ()
        return max(self.tails[each] for each in (stream, *others))

    def call(self, action, name, kind, until=0, **more):
        start, self.now = self.now, max(self.now + CALL_TIME - 1, until + 2) + 1
        self.trace.call(name, kind, start, self.now - 1, thread=action.thread, **more)
        if action.line:
            self.stacks.give(script(action.line, file="/app/app.py"))
        return start

    def work(self, op, issued, ready, stream, **more):
        start = issued + 1 if self.is_data else max(issued + CALL_TIME + 1, ready + 1.5)
        start += more.get("graph_node", 0) % 2**32 / 1000 * self.is_data
        end = start + (0.001 if self.is_data else op.us)
        if op.do == "kernel":
            self.trace.record_only(op.name, self.id_of(stream), start, end, grid_x=op.grid, **more)
        else:
            host = PAGEABLE if op.pageable else PINNED
            ends = {"source": host if op.kind == "upload" else DEVICE}
            ends["destination"] = host if op.kind == "download" else DEVICE
            self.trace.work("transfer", self.id_of(stream), start, end, kind=TRANSFERS[op.kind], bytes=op.size, **ends)
        key = {"correlation": self.trace.correlation, "graph_node": more.get("graph_node", 0)}
        for mode, part in op.touches if self.is_data else ():
            self.trace.add("access", **key, mode=mode, **vars(part))
        if self.is_data:
            self.trace.add("footprint", **key, accesses=len(op.touches), hidden=op.hidden, hash=op.hash)
        return end

    def play_graph(self, action):
        issued, ends = self.call(action, "cuGraphLaunch", "graph_launch", stream=self.id_of(action.stream)), []
        graph, ready = (self.ids + len(action.nodes)) << 32, self.ready(action.stream)
        for number, node in enumerate(action.nodes):
            after = getattr(node, "after", [])
            self.trace.tables["edge"] += [{"node": graph + number, "dependency": graph + each} for each in after]
            start = max([ready, *(ends[each] - 1 for each in after)])
            ends.append(self.work(node, issued, start, action.stream, graph=graph >> 32, graph_node=graph + number))
        self.tails[action.stream] = max(ends)

    def play(self, action):
        stream = action.stream
        if action.do == "graph":
            self.play_graph(action)
        elif action.do == "kernel":
            self.tails[stream] = self.work(
                action, self.call(action, "cuLaunchKernel", "launch"), self.ready(stream), stream
            )
        elif action.do == "copy":
            name = ("cuMemcpy", "copy_blocking") if action.blocks else ("cuMemcpyAsync", "copy")
            until = max(self.now + CALL_TIME, self.ready(stream)) + 2 + action.us if action.blocks else 0
            issued = self.call(action, *(("cuMemsetD8Async", "set") if action.kind == "set" else name), until)
            self.tails[stream] = self.work(action, issued, self.ready(stream), stream)
        else:
            event = self.events.get(action.event, 0)
            awaited = {"stream_sync": self.ready(stream), "event_sync": event, "query": event}
            everything = max(self.tails.values(), default=0) * (action.do in ("sync", "free"))
            thing = action.event or (action.do in ("free", "free_async", "memory_wait"))
            self.call(
                action, *CALLS[action.do], awaited.get(action.do, everything), stream=self.id_of(stream), object=thing
            )
            if action.do == "record":
                self.events[action.event] = self.tails[stream] = self.ready(stream)
            elif action.do == "wait":
                self.tails[stream] = max(self.ready(stream), event)


def overlaps(first, second):
    """The modes of each pair of their touches that share a byte."""
    return [
        (mode, other_mode)
        for (mode, part), (other_mode, other) in itertools.product(first.touches, second.touches)
        if any(a < d and c < b for a, b in part.runs() for c, d in other.runs())
    ]


def conflict(first, second):
    return any(modes != (READ, READ) for modes in overlaps(first, second))


def could_race(first, second):
    return any(modes not in ((READ, READ), (ATOMIC, ATOMIC)) for modes in overlaps(first, second))


def ancestors(program, without=()):
    """For each operation of a program without graphs, the set of those that have to end before it. Also the same for
    the host after each of its waits. All by brute force. The waits on the lines `without` wait for nothing."""
    streams, events, host, everything, result, seen = defaultdict(set), defaultdict(set), set(), set(), [], []
    for action in program.actions:
        others = program.blocking if action.stream == LEGACY else {LEGACY} if action.stream in program.blocking else ()
        before = host.union(streams[action.stream], *(streams[other] for other in others))
        if action.do in ("kernel", "copy"):
            result.append(before)
            streams[action.stream] = before | {len(result) - 1}
            everything.add(len(result) - 1)
        elif action.do == "record":
            events[action.event] = streams[action.stream] = before
        elif action.do == "wait":
            streams[action.stream] = before | (set() if action.line in without else events[action.event])
        elif action.line not in without:
            host = {"sync": set(everything), "stream_sync": before}.get(action.do, host | events[action.event])
            seen.append(host)
    return result, seen


def closure(edges):
    """`edges` has the direct predecessors of each, by number."""
    reached = []
    for sources in edges:
        reached.append(set(sources).union(*(reached[source] for source in sources)))
    return reached


def in_order(answer):
    return sorted(answer["kernels"] + answer["copies"], key=lambda row: row["data"]["order"])


def random_program(seed, streams=(LEGACY, 20, 21, 22), waits=0.3, length=60):
    """Every overlap is of two granules or more, and every operation has its own name."""
    choose, program = random.Random(seed), Program()
    buffers = [program.memory(1024) for _ in range(choose.choice((3, 12)))]
    program.blocking = set(choose.sample(streams[1:], min(len(streams) - 1, choose.randrange(3))))

    def some(chance):
        starts = [64 * choose.randrange(16) for _ in range(2) if choose.random() < chance]
        return [choose.choice(buffers)[start : start + 64 * choose.randint(1, 12)] for start in starts]

    for number in range(length):
        if choose.random() < waits:
            do = choose.choice(("record", "record", "wait", "wait", "wait", "stream_sync", "event_sync", "sync"))
            stream = choose.choice(streams) if do in ("record", "wait", "stream_sync") else 0
            program.add(
                do, stream=stream, event=choose.randint(1, 3) * ("sync" not in do or "event" in do), line=number + 1
            )
        else:
            reads, atomics = ([], some(0.6)) if choose.random() < 0.15 else (some(0.7), [])
            hidden, us = TEXTURE * (choose.random() < 0.03), choose.choice((20, 100, 300))
            program.kernel(f"k{number}", choose.choice(streams), reads, some(0.4), atomics, us, hidden=hidden)
    return program
