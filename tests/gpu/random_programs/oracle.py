"""Judges verdicts by what the generator issued, the interpreter's host times and the kernels' own stamps.

It shares nothing with the analyzer: no recorded call, no graph edge, no channel and no placement model.
"""

from dataclasses import dataclass, field

US = 1000
HAND_OVER = 20 * US
SLACK = 10 * US  # between our clocks and the records'
HOST_STEPS = {
    "host_sync": {"sync_stream", "sync_event", "sync_device", "poll"},
    "implicit_sync": {"free", "pageable_copy"},
}
# One H100 SM, and what the interpreter's two kinds of kernel are allocated.
SM = {"block_slots": 32, "warps": 64, "registers": 65536, "shared_memory": 233472}
REGISTERS = (16, 120)


@dataclass(eq=False)
class Item:
    """Anything that takes a place in a stream."""

    verb: str
    stream: int
    step: int = 0
    values: tuple = ()
    waits_for: list = field(default_factory=list)  # (item, kind of edge)
    issued: int = 0
    row: dict = None
    start: int = 0
    last_block: int = 0
    end: int = 0

    @property
    def is_kernel(self):
        return self.verb in ("kernel", "node")

    def demand(self, resource):
        _, grid, block, shared, hungry, _ = self.values
        per_block = {"block_slots": 1, "warps": block // 32, "registers": block * REGISTERS[hungry]}
        return grid, per_block.get(resource, shared + 1024)

    def nearest(self, kinds=frozenset(), seen=None):
        """The operations and callbacks that it waits for with no operation between, and the edges on the way."""
        seen = set() if seen is None else seen
        for item, kind in self.waits_for:
            through = kinds | {kind}
            if (item, through) in seen:
                continue
            seen.add((item, through))
            if item.row or item.verb == "callback":
                yield item, through
            if not item.row:
                yield from item.nearest(through, seen)


class Program:
    def __init__(self, steps, host_times):
        self.steps, self.host_times = steps, host_times
        self.items, self.tails, self.events, self.nodes = [], {}, {}, {}
        self.blocking, self.priority = {}, {0: 0}
        for number, step in enumerate(steps):
            self.add_step(number, *step)
        self.work = [item for item in self.items if item.verb in ("kernel", "node", "copy", "set")]

    def append(self, item):
        others = (
            [s for s in self.blocking if self.blocking[s]] if item.stream == 0 else [0] * self.blocking[item.stream]
        )
        item.waits_for += [(self.tails[s], "default_stream") for s in others if s in self.tails]
        if item.stream in self.tails:
            item.waits_for.append((self.tails[item.stream], "same_stream"))
        self.tails[item.stream] = item
        self.items.append(item)
        return item

    def add_step(self, number, verb, stream, *values):
        item = Item(verb, stream, number, values)
        if verb == "stream":
            self.blocking[stream], self.priority[stream] = not values[0], values[1]
        elif verb in ("kernel", "copy", "set", "callback"):
            self.append(item)
        elif verb == "record":
            self.events[values[0]] = self.append(item)
        elif verb == "wait":
            self.append(item).waits_for.append((self.events[values[0]], "event_wait"))
        elif verb == "node":
            self.nodes[values[0]] = item
        elif verb == "edge":
            self.nodes[values[0]].waits_for.append((self.nodes[values[1]], "graph_edge"))
        elif verb == "launch_graph":
            self.append(item)
            for node in self.nodes.values():
                node.stream, node.step = stream, number
                node.waits_for.append((item, "same_stream"))
            self.items += self.nodes.values()
            self.append(Item("graph_end", stream, number, (), [(n, "same_stream") for n in self.nodes.values()]))
            self.nodes = {}

    def verb_of(self, number):
        verb, *values = self.steps[number]
        return "pageable_copy" if verb == "copy" and not values[3] else verb

    def running(self, item):
        return [
            k for k in self.work if k.is_kernel and k is not item and k.start < item.start < k.end + HAND_OVER + SLACK
        ]

    def drained_in_a_call(self, item):
        """Whether its own step began well before all earlier work had ended, and returned soon after."""
        began, returned = self.host_times[item.step]
        drained = max((w.end for w in self.work if w.step < item.step), default=0)
        return began + 500 * US < drained < returned < drained + (drained - began) / 10

    def stretch(self, item):
        """The steps from the last launch to this item's own, with their durations."""
        earlier = [w.step for w in self.work if w.step < item.step and (w.is_kernel or not item.is_kernel)]
        numbers = range(max(earlier, default=0), item.step + 1)
        return [(self.verb_of(n), self.host_times[n][1] - self.host_times[n][0]) for n in numbers], not earlier


def near(time, item):
    return item.start - HAND_OVER - SLACK <= time <= item.start + SLACK


def judge_host(program, item, ordered):
    cause = item.row["cause"]
    steps, follows_other_program = program.stretch(item)
    began, returned = program.host_times[item.step]
    if not began - SLACK <= item.start <= returned + HAND_OVER + SLACK:
        return "it did not start once issued"
    if ordered > returned + SLACK:
        return "its order gate opened after it was issued"
    if follows_other_program:  # the interpreter's own synchronize and set-up lie in the stretch
        return None
    waited = max((ns for verb, ns in steps if verb.startswith(("sync", "poll"))), default=0)
    total = sum(ns for _, ns in steps)
    if cause == "none":
        beside = program.running(item) or (
            not item.is_kernel and any(w.start < item.start < w.end + SLACK for w in program.work if w is not item)
        )
        if not beside:
            return "nothing ran beside it"
        return "a synchronize held its launch" if waited > 2 * HAND_OVER + SLACK else None
    if cause == "implicit_sync" and program.drained_in_a_call(item):
        return None
    if cause in HOST_STEPS:
        return None if any(verb in HOST_STEPS[cause] for verb, _ in steps) else "no such call came before it"
    if cause == "host_gap":
        return None if any(ns > 1000 * US and verb not in HOST_STEPS["host_sync"] for verb, ns in steps) else "no gap"
    if cause == "slow_call":
        return None if any(ns > 100 * US and verb != "sleep" for verb, ns in steps) else "no call was slow"
    slept = sum(ns for verb, ns in steps if verb == "sleep")
    return "a wait or a gap took most of the stretch" if max(waited, slept) > total / 2 + HAND_OVER else None


def judge_order(item, blocker, nearest, ordered):
    cause = item.row["cause"]
    if cause == "host_function":
        return None if any(other.verb == "callback" for other, _ in nearest) else "it follows no host function"
    paths = [kinds for other, kinds in nearest if other is blocker]
    if not any(kinds == {cause} if cause == "same_stream" else cause in kinds for kinds in paths):
        return "no such edge leads to its blocker"
    if not near(blocker.end, item) or ordered > blocker.end + SLACK:
        return "its blocker was not the last to end"
    return None


def judge_queue(item, blocker, nearest):
    if any(other is blocker for other, _ in nearest) and blocker.verb != "node" and blocker.stream == item.stream:
        return "its blocker is in its own stream"
    if item.row["cause"] == "copy_engine":
        return (
            None if not blocker.is_kernel and not item.is_kernel and near(blocker.end, item) else "no copy ended then"
        )
    released = [blocker.start, blocker.end, *(other.end for other, _ in blocker.nearest() if other.row)]
    if blocker.step > item.step or not any(near(time, item) for time in released):
        return "its blocker was not ahead of it, or was not released then"
    return None


def judge_room(program, item, blocker, sms):
    running, detail = program.running(item), item.row["detail"]
    if item.row["cause"] == "head_of_line":
        if program.priority[blocker.stream] > program.priority[item.stream]:
            return "its blocker has a lower priority"
        return None if blocker.last_block >= item.start - HAND_OVER - SLACK else "its blocker had placed every block"
    if blocker not in running:
        return "its blocker was not running"
    if not item.is_kernel:
        return None
    if detail == "carveout":
        return None if sum(k.values[1] for k in running) >= sms else "an SM was empty"
    for resource in detail.split("+"):
        # Some SM must be unable to take a block: by the pigeonhole principle, at least this much must be asked for.
        asked = sum(grid * each for grid, each in (k.demand(resource) for k in running))
        if asked < (SM[resource] - item.demand(resource)[1]) * sms / 2:
            return f"the running kernels do not ask for enough {resource}"
    return None


def judge(program, item, by_id, sms):
    """What contradicts the item's verdict, or None."""
    cause, blocker = item.row["cause"], by_id.get(item.row["blocker_id"])
    nearest = list(item.nearest())
    ordered = max((other.end for other, _ in nearest), default=0)
    if cause == "unexplained":
        return None
    if cause in ("none", "launch_latency", "host_gap", "host_sync", "implicit_sync", "slow_call", "tracer"):
        return judge_host(program, item, ordered)
    if item.start < program.host_times[item.step][0]:
        return "it started before it was issued"
    if cause in ("same_stream", "default_stream", "event_wait", "graph_edge", "host_function"):
        return judge_order(item, blocker, nearest, ordered)
    if item.start - max(ordered, item.issued) < HAND_OVER - SLACK:
        return "it started as soon as it was issued and ordered"
    if cause in ("hardware_queue", "copy_engine"):
        return judge_queue(item, blocker, nearest)
    if cause in ("resources", "head_of_line"):
        return judge_room(program, item, blocker, sms)
    return "nothing in these programs can cause that"
