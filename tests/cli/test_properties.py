"""What holds for any trace, on seeded random ones that no GPU would produce."""

import json
import random
from collections import defaultdict

import cctrace
from builder import CALL_KINDS, LEGACY, OVERHEADS, Builder, TraceTest
from product import FIXTURES, ccshim, output_of, report

SEEDS = range(60)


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
        if choice < 0.5:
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
        gains = [finding["gain_ns"] for finding in result["findings"]]
        self.assertEqual(gains, sorted(gains, reverse=True))
        for finding in result["findings"]:
            self.assertTrue(0 <= finding["sure_gain_ns"] <= finding["gain_ns"] <= finding["ns"], finding)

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
