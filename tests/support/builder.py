"""Builds traces by hand, in microseconds, for what no recording shows."""

import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

import cctrace
from product import report

ORIGIN = 1_700_000_000 * 10**9
LEGACY = 7
CALL_KINDS = cctrace.enumeration("CctCallKind")
OVERHEADS = cctrace.enumeration("CctOverheadKind")
TRANSFERS = cctrace.enumeration("CctTransferKind")
STREAM_KINDS = cctrace.enumeration("CctStreamKind")
H100 = {"name": "H100", "major": 9, "sms": 132}
USES = ("sms", "warps", "issue", "tensor", "fma", "fp64", "l1", "l2", "dram_read", "dram_write")
FULL = {"grid_x": 264, "block_x": 1024}


def at(microseconds):
    return ORIGIN + round(microseconds * 1000)


def times(start, end):
    return {"start": at(start), "duration": at(end) - at(start)}


class Builder:
    def __init__(self, pid=100, **process):
        self.tables = defaultdict(list)
        self.correlation = 0
        self.add("process", **{"pid": pid, "start": ORIGIN, "name": "app", **process})
        self.add("end", time=at(10**7))
        self.gpu(0, "first")
        self.stream(LEGACY, "legacy")

    def add(self, table, **row):
        self.tables[table].append(row)
        return row

    def gpu(self, number, uuid):
        self.add("device", id=number, uuid=uuid, **H100)
        self.add("context", id=number + 1, device=number)

    def stream(self, number, kind="non_blocking", priority=0, context=1):
        self.add("stream", id=number, kind=STREAM_KINDS[kind], priority=priority & 0xFFFFFFFF, context=context)

    def call(self, name, kind, start, end, **more):
        self.correlation += 1
        row = {"name": name, "kind": CALL_KINDS[kind], "correlation": self.correlation, "thread": 100, "context": 1}
        return self.add("call", **{**row, **times(start, end), **more})

    def work(self, table, stream, start, end, **more):
        context = more.get("context", 1)
        if all(known["id"] != stream for known in self.tables["stream"]):
            self.stream(stream, context=context)
        row = {"stream": stream, "context": context, "correlation": self.correlation}
        return self.add(table, **{**row, **times(start, end), **more})

    def record_only(self, name, stream, start, end, **more):
        shape = {f"{part}_{axis}": 1 for part in ("grid", "block") for axis in "xyz"}
        return self.work(
            "kernel", stream, start, end, **{"name": name, **shape, "block_x": 32, "registers": 16, **more}
        )

    def kernel(self, name, stream, issued, start, end, call=None, **more):
        self.call("cuLaunchKernel", "launch", issued - 3, issued, **{"context": more.get("context", 1), **(call or {})})
        return self.record_only(name, stream, start, end, **more)

    def copy(self, kind, stream, issued, start, end, **more):
        self.call("cuMemcpyAsync", "copy", issued - 3, issued)
        return self.work("transfer", stream, start, end, **{"kind": TRANSFERS[kind], "bytes": 1 << 20, **more})

    def record(self, stream, event, time, **more):
        self.call("cuEventRecord", "event_record", time - 1, time, stream=stream, object=event, **more)

    def wait(self, stream, event, time, **more):
        self.call("cuStreamWaitEvent", "event_wait", time - 1, time, stream=stream, object=event, **more)

    def overhead(self, kind, start, end):
        self.add("overhead", kind=OVERHEADS[kind], thread=100, correlation=self.correlation, **times(start, end))

    def sample(self, start, end, device=0, to_device=0, to_host=0, **percents):
        """One sample of the counters. Those not named read 0, and None was not measured."""
        shares = {**dict.fromkeys(USES, 0), **percents}
        stored = {name: 0 if share is None else 1 + round(100 * share) for name, share in shares.items()}
        bus = {"pcie_to_device": 1 + to_device, "pcie_to_host": 1 + to_host}
        return self.add("counter", device=device, **times(start, end), **stored, **bus)

    def count(self, uses, interval=1000, device=0):
        """Samples over all kernels so far. `uses` has the percentages of each by its name, as `sample` takes them."""
        step, sums = round(interval * 1000), defaultdict(lambda: defaultdict(float))
        for row in self.tables["kernel"]:
            start, end = row["start"] - ORIGIN, row["start"] + row["duration"] - ORIGIN
            for slot in range(start // step, (end - 1) // step + 1) if row.get("device", 0) == device else ():
                for name, percent in uses.get(row["name"], {}).items():
                    sums[slot][name] += percent * (min(end, (slot + 1) * step) - max(start, slot * step)) / step
        for slot in range(max(sums) + 1):
            self.sample(slot * interval, (slot + 1) * interval, device, **sums[slot])

    def range(self, name, start, end, depth=0):
        self.add("range", time=at(start), thread=100, action=0, key=depth, name=name)
        self.add("range", time=at(end), thread=100, action=1, key=depth)


class TraceTest(unittest.TestCase):
    """A scratch folder, and a trace to build in it."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.trace = Builder()

    def write(self, builder=None, name="built.cctrace"):
        return cctrace.write(self.folder / name, (builder or self.trace).tables)

    def report(self, *options):
        return report(self.write(), *options)

    def assert_verdict(self, name, cause, **more):
        row = [row for row in self.report()["kernels"] if row["name"] == name][-1]
        self.assertEqual({key: row[key] for key in ("cause", *more)}, {"cause": cause, **more}, row)

    def finding(self, cause):
        (found,) = [finding for finding in self.report()["findings"] if finding["cause"] == cause]
        return found

    def ledger(self, *options):
        """Microseconds by cause, on the first GPU."""
        return {entry["cause"]: entry["ns"] / 1000 for entry in self.report(*options)["devices"][0]["ledger"]}
