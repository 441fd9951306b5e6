"""The order within CUDA graphs: loops, programmatic launches, second roots and wide barriers."""

import json
import resource
import subprocess

from builder import FULL, TraceTest
from product import CCSHIM, FIXTURES, json_of, report

GRAPH = 3 << 32
STREAM, DRIVERS = 10, 20


def launch(trace, time, executable=1):
    trace.call("cuGraphLaunch", "graph_launch", time - 4, time, stream=STREAM, object=executable)


def node(trace, name, number, start, end, **more):
    trace.record_only(name, DRIVERS, start, end, graph_node=GRAPH + number, **more)


def issued_at(row):
    return (row["start_ns"] - row["wait_ns"]) // 1000


def loop(trace, start, turns, **more):
    """Returns when the last turn ends."""
    for turn in range(turns):
        node(trace, "solve", 1, start + 120 * turn, start + 120 * turn + 110, **more)
        node(trace, "test", 2, start + 120 * turn + 111, start + 120 * turn + 113, **more)
    return start + 120 * turns - 7


class LaunchedBeforeTheRecording(TraceTest):
    def test_the_drivers_stream_is_not_taken_for_the_programs(self):
        self.trace.stream(STREAM)
        node(self.trace, "root", 1, 10, 500)
        node(self.trace, "branch", 2, 501, 1000)
        self.trace.kernel("later", STREAM, 2000, 2002, 2100)
        row = self.report()["kernels"][1]
        self.assertEqual((row["cause"], row["blocker"], row["confidence"]), ("graph_edge", "root", "inferred"))


class Loops(TraceTest):
    def setUp(self):
        super().setUp()
        self.trace.stream(STREAM)

    def rows(self, name):
        return [row for row in self.report()["kernels"] if row["name"] == name]

    def assert_turns_follow(self, turns):
        for number, row in enumerate(self.rows("solve")):
            if number % turns:
                self.assertEqual((row["cause"], row["blocker"]), ("graph_edge", "test"), row)
        self.assertEqual({(row["cause"], row["blocker"]) for row in self.rows("test")}, {("graph_edge", "solve")})
        self.assertNotIn("unexplained", self.ledger())
        replay = json_of("whatif", self.write())
        self.assertAlmostEqual(replay["replayed_ns"] / replay["measured_ns"], 1, delta=0.02)

    def test_each_turn_follows_the_last(self):
        launch(self.trace, 10)
        self.trace.add("edge", node=GRAPH + 2, dependency=GRAPH + 1)
        loop(self.trace, 15, 5)
        self.assert_turns_follow(5)

    def test_a_body_without_correlation_ids_belongs_to_its_launch(self):
        for step in range(3):
            launch(self.trace, 10 + 1000 * step)
            end = loop(self.trace, 15 + 1000 * step, 4, correlation=0)
            self.trace.call("cuStreamSynchronize", "stream_sync", 11 + 1000 * step, end + 5, stream=STREAM)
        self.assert_turns_follow(4)
        issued = [issued_at(row) for row in self.rows("solve")]
        self.assertEqual(issued, [10] * 4 + [1010] * 4 + [2010] * 4)

    def test_queued_launches_are_told_apart_by_the_work_around_the_loop(self):
        for before, after in ((True, False), (False, True), (True, True)):
            with self.subTest(before=before, after=after):
                self.setUp()
                time = 30
                for step in range(3):
                    launch(self.trace, 10 + 5 * step)
                    if before:
                        node(self.trace, "prepare", 0, time, time + 50)
                    time = loop(self.trace, time + 53 * before, 3, correlation=0) + 3
                    if after:
                        node(self.trace, "finish", 5, time, time + 50)
                    time += 53 * after
                self.assert_turns_follow(3)
                self.assertEqual([issued_at(row) for row in self.rows("test")], [10] * 3 + [15] * 3 + [20] * 3)
                self.assertEqual({row["blocker"] for row in self.rows("finish")}, {"test"} if after else set())

    def test_a_launch_whose_condition_was_false_takes_no_later_body(self):
        self.trace.stream(11)
        self.trace.call("cuGraphLaunch", "graph_launch", 1, 5, stream=11, object=2)
        self.trace.kernel("before", STREAM, 300, 302, 900)
        launch(self.trace, 310)
        loop(self.trace, 908, 2, correlation=0)
        self.assertEqual([issued_at(row) for row in self.rows("solve")], [310, 310])
        self.assert_turns_follow(2)

    def test_a_body_belongs_to_the_launch_of_the_work_before_it(self):
        self.trace.stream(11)
        self.trace.call("cuGraphLaunch", "graph_launch", 1, 5, stream=11, object=2)
        launch(self.trace, 20)
        node(self.trace, "prepare", 0, 22, 50)
        loop(self.trace, 58, 2, correlation=0)
        self.assertEqual([issued_at(row) for row in self.rows("solve")], [20, 20])


class Barriers(TraceTest):
    def build(self, width, launches, has_empty_node):
        trace, empty = self.trace, GRAPH + 2 * width
        trace.stream(STREAM)
        for first in range(width):
            for later in [empty] if has_empty_node else range(GRAPH + width, empty):
                trace.add("edge", node=later, dependency=GRAPH + first)
            if has_empty_node:
                trace.add("edge", node=GRAPH + width + first, dependency=empty)
        for step in range(launches):
            launch(trace, 10 + 100 * step)
            for number in range(width):
                node(
                    trace,
                    "early" if number else "longest",
                    number,
                    12 + 100 * step,
                    100 * step + (40 if number else 50),
                )
                node(trace, "late", width + number, 51 + 100 * step, 90 + 100 * step)

    def test_all_after_a_barrier_wait_for_the_last_before_it(self):
        for has_empty_node in (True, False):
            self.setUp()
            self.build(12, 2, has_empty_node)
            late = {(row["cause"], row["blocker"]) for row in self.report()["kernels"] if row["name"] == "late"}
            self.assertEqual(late, {("graph_edge", "longest")})

    def test_a_wide_barrier_takes_memory_in_proportion_to_the_trace(self):
        self.build(3000, 6, has_empty_node=True)  # an edge for each pair would take 430 MB
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        subprocess.run([CCSHIM, "report", self.write()], check=True, capture_output=True)
        self.assertLessEqual(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, max(before, 350_000))


class Imported(TraceTest):
    def imported(self, kernels, steps=3, **shape):
        """`kernels` are (name, stream, start, end), counted from each step's launch."""
        events, length = [], max(end for *_, end in kernels) + 10
        for step in range(steps):
            at, host = 1000 + step * length, {"ph": "X", "cat": "cuda_runtime", "pid": 1, "tid": 1}
            ids = {"correlation": 2 * step + 1}
            events.append({**host, "name": "cudaGraphLaunch", "ts": at - 4, "dur": 4, "args": ids})
            wait = {"name": "cudaDeviceSynchronize", "ts": at + 1, "dur": length - 7}
            events.append({**host, **wait, "args": {"correlation": 2 * step + 2}})
            for name, stream, start, end in kernels:
                grid = {"grid": [shape.get("grid_x", 8), 1, 1], "block": [shape.get("block_x", 64), 1, 1]}
                place = {"device": 0, "context": 1, "stream": stream, "registers per thread": 16, **grid, **ids}
                time = {"ts": at + start, "dur": end - start}
                events.append(
                    {"ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": stream, **time, "args": place}
                )
        path = self.folder / "graph.json"
        gpu = {"id": 0, "name": "NVIDIA H100", "computeMajor": 9, "computeMinor": 0, "numSms": 132}
        path.write_text(json.dumps({"deviceProperties": [gpu], "traceEvents": events}))
        result = report(path)
        causes = {entry["cause"] for entry in result["devices"][0]["ledger"]}
        return {row["name"]: (row["cause"], row["blocker"]) for row in result["kernels"]}, causes

    def test_a_programmatic_launch_follows_the_kernel_that_it_starts_inside(self):
        for overlap in (0.5, 2, 8, 40):
            for shape in ({}, FULL):
                with self.subTest(overlap=overlap, shape=shape):
                    chain = [
                        ("a", 7, 3, 90),
                        ("b", 7, 90 - overlap, 150),
                        ("c", 7, 150 - overlap, 152),
                        ("d", 7, 153, 170),
                    ]
                    verdicts, causes = self.imported(chain, **shape)
                    self.assertEqual([verdicts[name] for name in "bcd"], [("graph_edge", name) for name in "abc"])
                    self.assertFalse(causes & {"unexplained", "resources"})

    def test_recordings_of_torch_profiler(self):
        for name, blocker in (("loop_between", "decide"), ("programmatic_graph", "trigger")):
            result = report(FIXTURES / "orders" / f"{name}.json.gz")
            waiters = {(row["cause"], row["blocker"]) for row in result["kernels"] if row["name"] == "waiter"}
            self.assertEqual(waiters, {("graph_edge", blocker)})
            self.assertNotIn("unexplained", {row["cause"] for row in result["kernels"]})

    def test_a_second_root_waited_for_nothing(self):
        for stream in (7, 8):
            verdicts, _ = self.imported([("first", 7, 3, 200), ("second", stream, 5, 120)])
            self.assertEqual((verdicts["first"][0], verdicts["second"][0]), ("host_sync", "none"))
