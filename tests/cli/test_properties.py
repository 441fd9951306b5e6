"""What holds for any trace, on seeded random ones that no GPU would produce."""

import itertools
import json
import random
from collections import defaultdict

import cctrace
from builder import CALL_KINDS, LEGACY, OVERHEADS, Builder, TraceTest
from product import FIXTURES, ccshim, output_of, report

SEEDS = range(90)
FIRST_RICH_SEED = 50
HOST_NODE, WAIT_NODE, RECORD_NODE = 4, 7, 8


def add_programmatic(trace, pick, stream, time):
    trace.kernel("trigger", stream, time, time + 1, time + 60)
    trace.kernel("dependent", stream, time + 4, time + pick.randint(2, 70), time + 80, call={"flags": 4})


def add_conditional(trace, pick, stream, time):
    graph = pick.randint(1, 2) << 32
    trace.call("cuGraphLaunch", "graph_launch", time, time + 3, stream=stream, object=graph)
    silent = pick.choice([HOST_NODE, WAIT_NODE, RECORD_NODE])
    trace.add("node", id=graph + silent, type=silent, event=1)
    trace.add("edge", node=graph + pick.choice([0, 1, 2, silent]), dependency=graph + pick.choice([0, 1, 2, silent]))
    if pick.random() < 0.5:
        trace.record_only("before", stream, time + 2, time + 4, graph_node=graph)
    for turn in range(pick.randint(0, 4)):
        for node in (1, 2):
            start = time + 20 * turn + 5 * node
            trace.record_only("body", 40, start, start + pick.randint(0, 9), graph_node=graph + node, correlation=0)


def add_green(trace, pick, _, time):
    context = pick.randint(2, 3)
    trace.add("context", id=context, parent=1, sms=16)
    trace.kernel("green", 20 + context, time, time + 1, time + pick.randint(1, 200), context=context)
    kind = pick.choice(["context_record", "context_wait", "device_sync"])
    trace.call("cuWholeContext", kind, time + 1, time + 2, context=pick.randint(1, 3), object=pick.randint(1, 2))


def add_pooled(trace, pick, stream, time):
    block = {"stream": stream, "object": 4096 * pick.randint(1, 3)}
    trace.call("cuMemAllocAsync", "alloc_async", time, time + 1, value=4096 * pick.randint(1, 2), **block)
    trace.kernel("pooled", stream, time + 5, time + pick.randint(6, 200), time + 300)
    trace.call("cuMemFreeAsync", "free_async", time + 6, time + 7, **block)


def random_trace(seed):
    pick, trace = random.Random(seed), Builder()
    streams, length = [LEGACY, *range(10, 10 + pick.randint(1, 5))], pick.choice([300, 3000])
    for stream in streams[1:]:
        trace.stream(stream, pick.choice(["blocking", "non_blocking"]), pick.randint(-1, 0))
    for time in sorted(pick.sample(range(5, length), pick.randint(1, 80))):
        stream, start = pick.choice(streams), time + pick.choice([-2, 1, 1, pick.randint(0, 400)])
        end, choice = start + pick.choice([0, 1, pick.randint(1, 300)]), pick.random()
        shape = {"grid_x": pick.choice([1, 132, 300, 9000]), "block_x": pick.choice([32, 1024])}
        queue = {"channel": pick.randint(0, 1), "channel_type": 1}
        if seed >= FIRST_RICH_SEED and pick.random() < 0.4:
            pick.choice([add_programmatic, add_conditional, add_green, add_pooled])(trace, pick, stream, time)
        elif choice < 0.5:
            trace.kernel(pick.choice("abc"), stream, time, start, end, **shape, **queue)
        elif choice < 0.65:
            trace.copy(pick.choice(["upload", "set"]), stream, time, start, end, source=pick.randint(1, 2), **queue)
        else:
            kind, more = pick.choice(list(CALL_KINDS)), {"object": pick.randint(1, 2), "value": pick.randint(0, 9)}
            trace.call("cuSomething", kind, time, time + pick.choice([1, 200]), stream=stream, **more)
            trace.overhead(pick.choice(list(OVERHEADS)), time, time + pick.randint(0, 50))
            if pick.random() < 0.5:
                trace.record_only("d", stream, start, end, graph_node=pick.randint(0, 3), **shape)
                trace.add("edge", node=pick.randint(1, 4), dependency=pick.randint(1, 4))
    trace.kernel("last", 10, length, length + 1, length + 9)
    return trace


def count_by_brute_force(result, start=None, end=None):
    rows = result["kernels"] + result["copies"]
    first, last = min(row["start_ns"] for row in rows), max(row["end_ns"] for row in rows)
    instants = range(max(first, start or 0), min(last, end or last), 1000)
    depths = [sum(row["start_ns"] <= now < row["end_ns"] for row in result["kernels"]) for now in instants]
    return {
        "span_ns": 1000 * len(instants),
        "busy_ns": 1000 * sum(any(row["start_ns"] <= now < row["end_ns"] for row in rows) for now in instants),
        "kernel_busy_ns": 1000 * sum(depth >= 1 for depth in depths),
        "concurrent_ns": 1000 * sum(depth >= 2 for depth in depths),
        "max_concurrency": max(depths, default=0),
    }


def shuffled_chunks(tables, pick):
    chunks = [defaultdict(list) for _ in range(3)]
    for table, rows in tables.items():
        for row in pick.sample(rows, len(rows)):
            pick.choice(chunks)[table].append(row)
    return [dict(pick.sample(list(chunk.items()), len(chunk))) for chunk in chunks]


class Properties(TraceTest):
    def assert_books_balance(self, result):
        for device in result["devices"]:
            self.assertEqual(sum(entry["ns"] for entry in device["ledger"]), device["span_ns"])
            self.assertEqual(sum(device["depth_ns"]), device["span_ns"])
            concurrent = [entry["ns"] for entry in device["ledger"] if entry["cause"] == "concurrent"]
            self.assertEqual(sum(concurrent), device["concurrent_ns"])
        ranks = [(f["basis"] != "guessed" and f["gain_share"] >= 0.05, f["gain_ns"]) for f in result["findings"]]
        self.assertEqual(ranks, sorted(ranks, reverse=True))
        for finding in result["findings"]:
            self.assertTrue(0 <= finding["sure_gain_ns"] <= finding["gain_ns"] and finding["gain_share"] <= 1, finding)

    def test_the_ledger_equals_the_span_and_the_sweep_a_brute_force_count(self):
        for seed in SEEDS:
            path = self.write(random_trace(seed))
            for start, end in ((None, None), (100_000, 310_000)):
                options = ["--from", f"{start}ns", "--to", f"{end}ns"] if start else []
                with self.subTest(seed=seed, start=start):
                    if start and "no GPU work" in ccshim("report", path, *options).stderr:
                        continue
                    result = report(path, *options)
                    self.assert_books_balance(result)
                    expected = count_by_brute_force(result, start, end)
                    self.assertEqual({key: result["devices"][0][key] for key in expected}, expected)

    def test_the_books_of_every_recording_balance(self):
        for path in FIXTURES.rglob("*.cctrace"):
            with self.subTest(path.name):
                self.assert_books_balance(report(path))

    def test_nothing_is_issued_before_the_run_began_or_after_it_started(self):
        built = (self.write(random_trace(seed)) for seed in SEEDS)
        for path in itertools.chain(built, FIXTURES.rglob("*.cctrace")):
            result, tables = report(path), cctrace.read(path)
            rows = result["kernels"] + result["copies"]
            if not rows:  # a job that hung before its window
                continue
            first_work = min(row["start"] for row in tables["kernel"] + tables["transfer"])
            began = min(row["start_ns"] for row in rows) + min(
                0, min(row["start"] for row in tables["call"]) - first_work
            )
            for row in rows:
                if row["wait_ns"] is not None or (row["name"] == "body" and path.is_relative_to(FIXTURES)):
                    self.assertTrue(began <= row["start_ns"] - row["wait_ns"] <= row["start_ns"], (path, row))

    def test_the_order_of_records_changes_nothing(self):
        recorded = [cctrace.read(path) for path in (FIXTURES / "random").rglob("*.cctrace")]
        for seed, tables in enumerate([*(random_trace(seed).tables for seed in SEEDS), *recorded]):
            with self.subTest(seed=seed):
                path = self.folder / "shuffled.cctrace"
                expected = report(cctrace.write(path, tables))
                self.assertEqual(report(cctrace.write(path, *shuffled_chunks(tables, random.Random(seed)))), expected)

    def test_absurd_values_crash_no_verb(self):
        extremes = [0, 1, 2**31, 2**32 - 1, 2**61 - 1, 2**63, 2**64 - 1, 1_700_000_001 * 10**9, 2**58]
        for seed in SEEDS:
            pick, trace = random.Random(seed), random_trace(seed)
            for _ in range(pick.choice([3, 40])):
                table = pick.choice([*trace.tables, "kernel", "kernel", "call", "attribute", "loss", "range"])
                row = pick.choice(trace.tables[table] or [trace.add(table)])
                row[pick.choice([n for n, coding in cctrace.SCHEMA[table] if coding != "TEXT"])] = pick.choice(extremes)
            path = self.write(trace)
            with self.subTest(seed=seed):
                self.assertIn("GPU", output_of("report", "--verbose", path))
                self.assertIn("traceEvents", json.loads(output_of("export", path, "-o", "-")))
                self.assertIn(ccshim("why", path, "a", "b").returncode, (0, 2))
