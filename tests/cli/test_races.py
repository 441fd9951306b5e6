"""A data run by itself: conflicts, races, and needless waits and uploads."""

import json

import cctrace
import dataflow
from builder import LEGACY
from data_test import DataTest, said
from dataflow import SUPPOSED, TEXTURE, Program, random_program
from product import ccshim, report


class DataPairs(DataTest):
    def pair(self, first, second):
        self.program.kernel("encode", **first)
        self.program.kernel("score", **second)
        text = said("why", self.data(), "score", "encode")
        self.program.actions.clear()
        return text

    def test_each_kind_of_conflict_is_named(self):
        a = [self.a]
        self.assertIn("They conflict: score reads what encode writes.", self.pair({"writes": a}, {"reads": a}))
        self.assertIn("score overwrites what encode reads.", self.pair({"reads": a}, {"writes": a}))
        self.assertIn("score overwrites what encode writes.", self.pair({"writes": a}, {"writes": a}))
        self.assertIn("They conflict", self.pair({"atomics": a}, {"atomics": a}))

    def test_readers_halves_and_columns_are_independent(self):
        left, right = (self.a[start : start + 64].but(count=32, stride=128) for start in (0, 64))
        for first, second in (
            ({"reads": [self.a]}, {"reads": [self.a]}),
            ({"writes": [self.a[:2048]]}, {"writes": [self.a[2048:]]}),
            ({"writes": [left]}, {"writes": [right]}),
        ):
            self.assertIn("independent in this run", self.pair(first, second))
        self.assertIn("They conflict", self.pair({"writes": [left]}, {"reads": [self.a[3968:4000]]}))

    def test_what_is_hidden_or_supposed_is_unknown(self):
        self.assertIn("unknown: score may use a texture", self.pair({}, {"hidden": TEXTURE}))
        self.assertIn("unknown: encode may touch memory", self.pair({"hidden": 1 << 40}, {}))
        supposed = {"writes": [self.a.but(basis=SUPPOSED)]}
        self.assertIn("unknown: score may read what encode writes", self.pair(supposed, {"reads": [self.a]}))
        self.assertIn("They conflict", self.pair({"writes": [self.a], "hidden": TEXTURE}, {"reads": [self.a]}))

    def test_an_operation_whose_rows_are_not_all_there_is_unknown(self):
        self.program.kernel("encode", writes=[self.a, self.b])
        self.program.kernel("score", reads=[self.c])
        for table, change in (
            ("access", lambda rows: rows.pop(1)),
            ("footprint", lambda rows: rows.pop(0)),
            ("access", lambda rows: rows[1].update(count=1 << 40, stride=1 << 40)),
        ):
            trace = self.program.data()
            change(trace.tables[table])
            self.assertIn("unknown: encode has no whole record", said("why", self.write(trace), "score", "encode"))

    def test_a_row_of_too_many_runs_counts_as_all_that_it_spans(self):
        sparse = self.a[:32].but(count=1 << 30, stride=64)
        self.assertIn("unknown: score may read", self.pair({"writes": [sparse]}, {"reads": [self.a[32:64]]}))

    def test_reused_memory_is_a_conflict_that_says_so(self):
        old = self.program.memory(kind="tensor")
        new, whole = self.program.memory(kind="tensor", place=old), self.program.memory(place=old)
        self.assertIn("With memory of its own, it would not", self.pair({"reads": [old]}, {"writes": [new]}))
        self.assertIn("score overwrites what", self.pair({"reads": [old]}, {"writes": [whole]}))

    def test_a_chain_through_a_third_is_named(self):
        self.program.kernel("encode", writes=[self.a])
        self.program.kernel("pool", reads=[self.a], writes=[self.b])
        self.program.kernel("score", reads=[self.b])
        self.assertIn("a chain of conflicts through pool", said("why", self.data(), "score", "encode"))


class DataRaces(DataTest):
    def around(self, between, first=20, second=21):
        self.program.actions.clear()
        self.program.kernel("encode", first, writes=[self.a], line=3)
        between()
        self.program.kernel("score", second, reads=[self.a], line=7)
        return self.races()

    def test_a_race_fails_the_check_with_both_lines_and_the_missing_wait(self):
        self.around(lambda: None)
        result = ccshim("check", "--no-races", self.data())
        text = " ".join(result.stdout.split())
        self.assertEqual(result.returncode, 1)
        self.assertIn("score (app.py:7) reads what encode (app.py:3) writes, and nothing orders the two", text)
        self.assertIn("cudaEventRecord after encode", text)
        self.assertIn("1 race.", said("report", self.data()))

    def test_every_kind_of_wait_orders(self):
        add, record = self.program.add, lambda: self.program.add("record", stream=20, event=1)
        for between in (
            lambda: self.program.order(20, 21),
            lambda: (self.program.order(20, 22), self.program.order(22, 21, 2)),
            lambda: add("sync"),
            lambda: add("free"),
            lambda: add("stream_sync", stream=20),
            lambda: add("stream_sync", stream=20, thread=101),
            lambda: add("host_function", stream=20),
            lambda: add("memory_wait", stream=21),
            lambda: (record(), add("event_sync", event=1)),
            lambda: (record(), add("query", event=1)),
            lambda: self.program.copy("download", 20, self.b, None),
            lambda: self.program.copy("download", 20, self.b, self.c, blocks=True),
        ):
            self.assertEqual(self.around(between), [], self.program.actions)
        self.assertIn("No race was found.", said("check", "--no-races", self.data()))

    def test_the_wrong_wait_does_not(self):
        for between in (
            lambda: self.program.order(21, 20),
            lambda: self.program.add("stream_sync", stream=21),
            lambda: (self.program.add("wait", stream=21, event=1), self.program.add("record", stream=20, event=1)),
            lambda: self.program.copy("download", 20, self.b, self.c),
            lambda: self.program.copy("on_device", 20, self.b, self.c, blocks=True),
        ):
            self.assertEqual(self.around(between), [("encode", "score", None)], self.program.actions)

    def test_the_default_stream_orders_only_blocking_streams(self):
        self.assertEqual(len(self.around(lambda: None, LEGACY)), 1)
        self.program.blocking.add(21)
        self.assertEqual(self.around(lambda: None, LEGACY), [])

    def test_atomics_race_with_reads_and_not_with_each_other(self):
        self.program.kernel("count", 20, atomics=[self.a])
        self.program.kernel("swap", 21, reads=[self.a], atomics=[self.a])
        self.assertEqual(self.races(), [])
        self.program.kernel("total", 21, reads=[self.a])
        self.assertEqual(self.races(), [("count", "total", None)])

    def test_one_shared_granule_is_only_possible_and_passes(self):
        self.program.kernel("left", 20, writes=[self.a[:1056]])
        self.program.kernel("right", 21, writes=[self.a[1024:]])
        self.assertEqual(self.races(), [("left", "right", "granule")])
        self.assertIn("Possible race", said("check", "--no-races", self.data()))

    def test_a_copy_is_exact(self):
        self.program.copy("set", 20, None, self.a[:4])
        self.program.copy("set", 21, None, self.a[4:8])
        self.assertEqual(self.races(), [])
        self.program.copy("set", 22, None, self.a[3:4])
        self.assertEqual([race[2] for race in self.races()], [None])

    def test_kernels_that_share_a_flag_may_order_themselves(self):
        self.program.kernel("produce", 20, writes=[self.a, self.b[:32]])
        self.program.kernel("consume", 21, reads=[self.a, self.b[:32]])
        self.assertEqual(self.races(), [("produce", "consume", "signal")])

    def test_a_wait_on_memory_may_be_for_later_work(self):
        self.program.add("memory_wait", stream=20)
        self.program.kernel("consume", 20, reads=[self.a])
        self.program.kernel("produce", 21, writes=[self.a])
        self.assertEqual(self.races(), [("consume", "produce", "order")])

    def test_what_is_only_supposed_or_pageable_never_races(self):
        self.program.kernel("encode", 20, writes=[self.a.but(basis=SUPPOSED)])
        self.program.kernel("score", 21, reads=[self.a])
        self.program.copy("upload", 20, None, self.b)
        self.program.copy("download", 21, self.c, None)
        self.assertEqual(self.races(), [])

    def test_a_tensor_on_a_side_stream_needs_record_stream(self):
        old = self.program.memory(kind="tensor")
        self.program.kernel("side", 21, reads=[old])
        self.program.kernel("fill", 20, writes=[self.program.memory(kind="tensor", place=old)])
        (race,) = self.found()["races"]
        self.assertTrue(race["reuse"])
        self.assertIn("record_stream", race["advice"])

    def test_a_pool_orders_reuse_after_the_stream_that_frees(self):
        for freer, count in ((20, 0), (22, 1)):
            self.program.actions.clear()
            self.program.kernel("old", 20, writes=[self.a])
            self.program.add("free_async", stream=freer)
            self.program.kernel("new", 21, writes=[self.program.memory(place=self.a)])
            self.assertEqual(len(self.races()), count)

    def test_a_graph_needs_its_edges(self):
        for after, count in (([0], 0), ([], 1)):
            self.program.actions.clear()
            self.program.begin_graph()
            self.program.kernel("encode", writes=[self.a])
            self.program.kernel("score", reads=[self.a], after=after)
            self.program.launch_graph()
            self.assertEqual([race["advice"][:16] for race in self.found()["races"]], ["Missing: an edge"] * count)

    def test_processes_share_no_addresses(self):
        other = Program(pid=200)
        other.kernel("score", 21, writes=[other.memory()])
        self.program.kernel("encode", 20, writes=[self.a])
        self.assertIn(
            "No race was found", said("check", "--no-races", self.data(), self.write(other.data(), "other.data"))
        )

    def test_a_check_that_could_not_look_does_not_pass(self):
        self.program.kernel("score")
        for status in (0, 1):
            self.program.kernel("encode", hidden=TEXTURE)
            self.assertEqual(ccshim("check", "--no-races", self.data()).returncode, status)
        self.program.actions.clear()
        for stream in range(2100):
            self.program.kernel("wide", 20 + stream)
        result = ccshim("check", "--no-races", "--json", self.data())
        self.assertIn("too tangled", json.loads(result.stdout)["rules"][0]["evidence"])
        self.assertEqual(result.returncode, 1)

    def test_a_data_run_is_known_by_its_first_chunks(self):
        self.program.kernel("encode")
        tables = self.program.data().tables
        opening = {"process": tables.pop("process")}
        self.assertIn("No race was found", said("report", cctrace.write(self.folder / "early", opening, tables)))
        late = cctrace.write(self.folder / "late", opening, {}, tables)
        self.assertIn("a data run whose beginning is damaged", ccshim("report", late).stderr)

    def test_each_kind_of_file_is_asked_for(self):
        self.program.kernel("encode")
        for arguments, words in (
            (("check", "--no-races", self.write(self.program.timed())), "needs a data run"),
            (("check", "--max-idle", "5%", self.data()), "has no times"),
            (("whatif", self.data()), "has no times"),
            (("export", "-o", "-", self.data()), "has no times"),
            (("report", "--step", "2", self.data()), "judged whole"),
        ):
            result = ccshim(*arguments)
            self.assertEqual(result.returncode, 2)
            self.assertIn(words, result.stderr)


class DataWaits(DataTest):
    def worths(self):
        return {(wait["site"] or {}).get("line"): wait["needed_by"] for wait in self.found()["waits"]}

    def two_streams(self, **second):
        self.program.actions.clear()
        self.program.kernel("encode", 20, writes=[self.a])
        self.program.order(20, 21, line=5)
        self.program.kernel("score", 21, **second)

    def test_an_event_wait_is_judged_by_what_it_alone_orders(self):
        for second, worth in (({"reads": [self.a]}, "gpu"), ({"hidden": TEXTURE}, "unknown"), ({}, "nothing")):
            self.two_streams(**second)
            self.assertEqual(self.worths(), {5: worth})
        self.assertIn("Needless: cudaStreamWaitEvent (app.py:5) holds score", said("report", self.data()))

    def test_one_through_which_the_host_waits_is_not_needless(self):
        self.two_streams()
        self.program.add("stream_sync", stream=21, line=9)
        self.assertEqual(self.worths()[5], "host")

    def test_of_two_that_do_the_same_one_is_needed(self):
        self.two_streams(reads=[self.a])
        self.program.actions.insert(2, self.program.add("wait", stream=21, event=1, line=4))
        self.program.actions.pop()
        self.assertEqual(self.worths(), {4: "nothing", 5: "gpu"})

    def test_a_host_wait_is_never_called_needless(self):
        self.program.kernel("encode", 20, writes=[self.a])
        self.program.add("sync", line=5)
        self.program.kernel("score", 21, writes=[self.b])
        self.assertEqual(self.worths(), {5: "host"})
        self.assertIn("not needed by the GPU's work", said("report", "-v", self.data()))


class DataUploads(DataTest):
    def kinds(self, between, first="upload", digest=5):
        self.program.actions.clear()
        self.program.copy(first, 20, *((None, self.a) if first == "upload" else (self.a, None)), hash=5)
        self.program.kernel("work", **between)
        self.program.copy("upload", 20, None, self.a, hash=digest)
        return [upload["kind"] for upload in self.found()["uploads"]]

    def test_bytes_that_are_already_there(self):
        self.assertEqual(self.kinds({"reads": [self.a]}), ["already_there"])
        self.assertEqual(self.kinds({}, "download"), ["round_trip"])

    def test_their_needed_twins(self):
        self.assertEqual(self.kinds({}, digest=6), [])
        self.assertEqual(self.kinds({"writes": [self.a[64:96]]}), [])
        self.assertEqual(self.kinds({"hidden": TEXTURE}), [])
        self.a = self.program.memory(kind="managed")
        self.assertEqual(self.kinds({}), [])


class DataLaws(DataTest):
    def each(self, race_free=False):
        for seed in range(60):
            self.program = random_program(seed, waits=(0.3, 0.7)[seed % 2])
            ops, (before, _) = self.program.operations(), dataflow.ancestors(self.program)
            for j, op in enumerate(ops if race_free else ()):
                if any(i not in before[j] and dataflow.conflict(ops[i], op) for i in range(j)):
                    op.touches = []
            yield ops, report(self.data())

    def test_the_edges_are_conflicts_and_imply_all_others(self):
        for ops, answer in self.each():
            rows = dataflow.in_order(answer)
            places = {row["id"]: place for place, row in enumerate(rows)}
            edges = [[places[each] for each in row["data"]["after"]] for row in rows]
            truth = [[i for i in range(j) if dataflow.conflict(ops[i], ops[j])] for j in range(len(ops))]
            self.assertTrue(all(set(own) <= set(true) for own, true in zip(edges, truth)))
            self.assertEqual(dataflow.closure(edges), dataflow.closure(truth))

    def test_every_race_is_true_and_the_first_is_found(self):
        racing = 0
        for ops, answer in self.each():
            before, _ = dataflow.ancestors(self.program)
            truth = [
                (ops[i].name, ops[j].name)
                for j in range(len(ops))
                for i in range(j)
                if i not in before[j] and dataflow.could_race(ops[i], ops[j])
            ]
            found = [(race["earlier"]["name"], race["later"]["name"]) for race in answer["data"]["races"]]
            self.assertLessEqual(set(found), set(truth))
            self.assertEqual([later for _, later in found[:1]], [later for _, later in truth[:1]])
            racing += bool(truth)
        self.assertTrue(20 < racing < 60, racing)

    def test_all_needless_waits_can_go_together(self):
        freed = 0
        for ops, answer in self.each(race_free=True):
            self.assertEqual(answer["data"]["races"], [])
            waits = [wait for wait in answer["data"]["waits"] if wait["site"]]
            events = {wait["site"]["line"] for wait in waits if wait["needed_by"] == "nothing"}
            hosts = {wait["site"]["line"] for wait in waits if wait["kind"] == wait["needed_by"] == "host"}
            before, known = dataflow.ancestors(self.program)
            self.assertEqual(dataflow.ancestors(self.program, events)[1], known)
            for lines in (events, hosts, events | hosts):
                for j, after in enumerate(dataflow.ancestors(self.program, lines)[0]):
                    freed += len(before[j] - after)
                    for i in before[j] - after:
                        self.assertFalse(ops[i].hidden or ops[j].hidden or dataflow.conflict(ops[i], ops[j]))
        self.assertGreater(freed, 1000)
