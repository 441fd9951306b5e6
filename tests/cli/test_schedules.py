"""A data run joined to a timed one: the join, proved and refuted gains, the longest chain and schedules."""

import copy
import json
import random

import dataflow
from builder import LEGACY
from data_test import JoinedTest, said
from dataflow import TEXTURE, Program
from product import ccshim, json_of, output_of, report


class DataJoin(JoinedTest):
    def unknown(self, answer):
        return {row["data"]["unknown"] for row in answer["kernels"]}

    def test_a_few_steps_stand_for_all(self):
        self.loop(self.branches)
        for steps in ((), (0, 2), (5, 7), (4, 5), (9,)):
            answer = report(*self.files(*steps))
            self.assertEqual((answer["data"]["joined_share"], self.unknown(answer)), (1, {None}), steps)
            self.assertEqual(answer["findings"][0]["basis"], "proved")

    def test_a_shorter_run_does_too(self):
        self.loop(self.branches, 3)
        data = self.data()
        self.loop(self.branches)
        self.assertEqual(self.unknown(report(self.write(self.program.timed()), data)), {None})

    def test_steps_that_the_data_run_does_not_hold_in_a_row_are_not_compared(self):
        self.loop(self.branches)
        self.assertIn("They are independent", said("why", *self.files(4, 6), "score@2", "encode@1"))
        self.assertIn("does not hold both steps in a row", said("why", *self.files(4, 6), "score@3", "encode@2"))

    def test_a_launch_that_the_data_run_lacks_is_independent_only_if_it_is_in_every_like_step(self):
        self.loop(lambda step: self.branches(reads=[self.a] * (step % 2)))
        self.assertIn("They are independent", said("why", *self.files(), "score@3", "encode@3"))
        self.assertIn("They conflict", said("why", *self.files(), "score@4", "encode@4"))
        for launch in range(1, 5):
            self.assertNotIn("are independent", said("why", *self.files(5, 9), f"score@{launch}", f"encode@{launch}"))

    def test_the_export_has_an_arrow_for_each_conflict(self):
        self.loop(self.branches)
        events = json.loads(output_of("export", *self.files(), "--step", 3, "-o", "-"))["traceEvents"]
        arrows = [event["name"] for event in events if event.get("cat") == "data" and event["ph"] == "f"]
        self.assertEqual(arrows, ["read_after_write"] * 2)

    def test_a_mismatch_stops_it_and_is_named(self):
        self.loop(lambda step: self.branches(grid=9))
        data = self.data(2, 6)
        self.loop(self.branches)
        for verb in (["report"], ["whatif"], ["check", "--no-races"], ["export", "-o", "-"]):
            result = ccshim(*verb, self.write(self.program.timed()), data)
            self.assertEqual(result.returncode, 2)
            self.assertRegex(
                result.stderr,
                r"app.data differs from the timed run at operation 2 of step \d: that is score \(app.py:4\) with grid "
                r"8x1x1 .* where the data run has score \(app.py:4\) with grid 9x1x1",
            )

    def test_so_does_other_use_of_streams(self):
        self.loop(lambda step: self.branches(stream=21))
        data = self.data()
        self.loop(self.branches)
        self.assertIn("on another stream", ccshim("report", self.write(self.program.timed()), data).stderr)

    def test_a_step_that_differs_is_unknown_and_is_named(self):
        self.loop(lambda step: self.branches(grid=9 if step == 7 else 8))
        answer = report(*self.files(1, 4))
        self.assertEqual([row["data"]["unknown"] for row in answer["kernels"]].count("not_in_data_run"), 3)
        self.assertIn("operation 2 of step 8", answer["warnings"][0])

    def test_threads_pair_off_however_they_interleave(self):
        def play(choose):
            def step(_number):
                queues = {101: ["load", "fit"], 102: ["load", "fit"]}
                while any(queues.values()):
                    thread = choose.choice([thread for thread, queue in queues.items() if queue])
                    own = self.a if thread == 101 else self.b
                    self.program.kernel(queues[thread].pop(0), thread - 80, writes=[own], thread=thread)

            self.loop(step)

        play(random.Random(1))
        data = self.data()
        play(random.Random(2))
        answer = report(self.write(self.program.timed()), data)
        streams = {row["id"]: row["stream"] for row in answer["kernels"]}
        self.assertEqual(self.unknown(answer), {None})
        self.assertEqual(
            {streams[each] - row["stream"] for row in answer["kernels"] for each in row["data"]["after"]}, {0}
        )

    def test_the_files_may_come_in_either_order(self):
        self.loop(self.branches)
        self.assertEqual(report(*self.files()), report(*reversed(self.files())))

    def test_the_report_has_races_and_the_chain_on_one_screen(self):
        self.loop(lambda step: self.branches(stream=21))
        text = ccshim("report", *self.files()).stdout
        self.assertTrue(text.startswith("Race: merge (app.py:5) reads what score (app.py:4) writes"), text)
        self.assertLessEqual(len(text.splitlines()), 50)
        self.assertIn("longest chain of conflicts is 500 us, 56% of a step's work", " ".join(text.split()))


class DataProofs(JoinedTest):
    def test_a_guess_is_proved(self):
        self.loop(self.branches)
        self.assertEqual(report(self.files()[0])["findings"][0]["basis"], "guessed")
        finding = self.top()
        self.assertEqual((finding["basis"], finding["needs_independence"]), ("proved", False))
        self.assertAlmostEqual(finding["gain_share"], 400 / 915, delta=0.02)
        self.assertEqual(json_of("whatif", *self.files(), "--streams", 2)["predicted_gain_ns"], finding["gain_ns"])

    def test_or_goes_with_its_reason(self):
        self.loop(lambda step: self.branches(reads=[self.a]))
        self.assertEqual(
            {each["gain_ns"] for each in report(*self.files())["findings"] if each["cause"] == "same_stream"}, {0}
        )
        self.assertRegex(
            said("report", *self.files()), r"no gain.*none: (score reads what encode|merge reads what score) writes"
        )
        self.assertIn("nothing to move", said("whatif", *self.files(), "--streams", 4))

    def test_or_stays_where_the_data_is_unknown(self):
        self.loop(lambda step: self.branches(hidden=TEXTURE))
        self.assertEqual(self.top()["basis"], "guessed")
        self.assertEqual(json_of("whatif", *self.files(), "--streams", 4)["predicted_gain_ns"], 0)
        self.assertEqual(report(*self.files())["data"]["chains"][0]["ns"], 900_000)

    def test_a_conflict_in_one_step_of_the_data_run_holds_for_all(self):
        self.loop(lambda step: self.branches(reads=[self.a] * (step == 9)))
        self.assertEqual(json_of("whatif", *self.files(), "--streams", 2)["schedule"]["new_streams"], 0)

    def test_reused_memory_and_workspaces_do_not_count_and_that_is_said(self):
        place, scratch = self.program.memory(kind="tensor"), self.program.memory(kind="workspace")

        def step(_number):
            for name in ("left", "right"):
                own = self.program.memory(kind="tensor", place=place)
                self.program.kernel(name, writes=[own, scratch])
                self.program.kernel(f"{name}_sum", reads=[scratch])

        self.loop(step)
        actions = json_of("whatif", *self.files(), "--streams", 4)["schedule"]["actions"]
        self.assertEqual([action["new_stream"] for action in actions if action["do"] == "launch"], [None, None, 1, 1])
        self.assertIn("call record_stream", said("whatif", *self.files(), "--streams", 4))

    def lanes(self):
        actions = json_of("whatif", *self.files(), "--streams", 4)["schedule"]["actions"]
        return [action["new_stream"] if action["do"] == "launch" else action["do"] for action in actions]

    def test_what_one_call_of_a_framework_launches_stays_together(self):
        def step(_number, hidden=0):
            for own in (self.a, self.b):
                self.program.kernel("mask", writes=[own[:64]], line=3)
                self.program.kernel("attend", writes=[own[64:]], line=3, hidden=hidden)
            self.program.kernel("merge", reads=[self.b[:64]], line=4)

        self.program.process["framework"] = "pytorch"
        self.loop(step)
        self.assertEqual(self.lanes(), ["record", "wait", None, None, 1, 1, 1, "record", "wait"])
        self.loop(lambda number: step(number, TEXTURE))
        self.assertEqual(self.lanes(), [None] * 5)

    def test_a_backward_pass_is_not_the_users_to_move(self):
        self.loop(self.branches)
        timed = self.program.timed()
        timed.add("thread", id=100, name="pt_autograd_0")
        self.assertIn("nothing to move", said("whatif", self.write(timed), self.data(), "--streams", 2))

    def with_event(self, **second):
        def step(_number):
            self.program.kernel("load", 20, writes=[self.c], us=50, line=2)
            self.program.kernel("encode", 20, writes=[self.a], us=400)
            self.program.order(20, 21)
            self.program.kernel("score", 21, **{"us": 400, "line": 6, **second})

        self.loop(step)
        return next(finding for finding in report(*self.files())["findings"] if finding["cause"] == "event_wait")

    def test_an_event_moves_to_what_is_needed(self):
        finding = self.with_event(reads=[self.c])
        self.assertEqual(finding["basis"], "proved")
        self.assertAlmostEqual(finding["gain_share"], 400 / 870, delta=0.03)
        self.assertIn("only where score (app.py:6) reads what load (app.py:2) writes", finding["evidence"])
        self.assertEqual(self.with_event(reads=[self.a])["advice"], "none: score reads what encode writes.")
        self.assertEqual(self.with_event(hidden=TEXTURE)["basis"], "guessed")

    def test_a_host_wait_is_never_proved(self):
        for reads, words in (([], "not needed by the GPU's work"), ([self.a], "score reads what encode writes")):

            def step(_number, reads=reads):
                self.program.kernel("encode", 20, writes=[self.a], us=400)
                self.program.add("stream_sync", stream=20, line=5)
                self.program.kernel("score", 21, reads=reads, us=400)

            self.loop(step)
            found = [each for each in report(*self.files())["findings"] if each["detail"] == "cudaStreamSynchronize"]
            self.assertIn(words, found[0]["evidence"])
            self.assertNotEqual(found[0]["basis"], "proved")
            self.assertEqual(found[0]["gain_share"] > 0.3, not reads)

    def test_the_default_streams_barrier(self):
        self.program.blocking = {21}
        for reads, basis in (([], "proved"), ([self.a], "declared")):

            def step(_number, reads=reads):
                self.program.kernel("encode", LEGACY, writes=[self.a], us=400)
                self.program.kernel("score", 21, reads=reads, us=400)

            self.loop(step)
            self.assertEqual((self.top()["cause"], self.top()["basis"]), ("default_stream", basis))

    def test_a_repeated_upload_is_priced(self):
        def step(number, changes):
            self.program.copy("upload", 20, self.b, self.a, us=300, hash=7 + number * changes)
            self.program.kernel("encode", reads=[self.a], us=300)

        self.loop(lambda number: step(number, False))
        finding = next(each for each in report(*self.files(3, 6))["findings"] if each["detail"] == "repeated_upload")
        self.assertEqual(finding["basis"], "proved")
        self.assertAlmostEqual(finding["gain_share"], 0.49, delta=0.03)
        self.loop(lambda number: step(number, True))
        self.assertNotIn("repeated_upload", [each["detail"] for each in report(*self.files())["findings"]])

    def test_a_round_trip_is_told_from_new_data(self):
        for change, words in ((0, "straight back, unchanged"), (1, "a kernel can do what the host does")):

            def step(number, change=change):
                self.program.kernel("encode", writes=[self.a])
                self.program.copy("download", 20, self.a, self.b, blocks=True, hash=2 * number + 1)
                self.program.copy("upload", 20, self.b, self.a, blocks=True, hash=2 * number + 1 + change)
                self.program.kernel("score", reads=[self.a])

            self.loop(step)
            self.assertIn(words, said("report", *self.files()))

    def test_a_graph_gets_branches(self):
        def step(_number):
            self.program.begin_graph()
            for number, own in enumerate((self.a, self.b, self.a, self.b)):
                self.program.kernel("smooth", writes=[own], after=[number - 1][:number])
            self.program.launch_graph()

        self.loop(step)
        self.assertEqual((self.top(2, 5)["cause"], self.top(2, 5)["basis"]), ("graph_edge", "proved"))
        self.assertAlmostEqual(self.top(2, 5)["gain_share"], 0.48, delta=0.03)


def random_step(seed):
    """Of one or two streams, with no race."""
    choose, program = random.Random(seed), Program()
    buffers, stream = [program.memory() for _ in range(10)], 20
    for number in range(choose.randint(4, 24)):
        if choose.random() < 0.06:
            program.order(stream, stream := 41 - stream, event=1000)
        reads, writes = choose.sample(buffers, choose.randrange(3)), choose.sample(buffers, 1)
        hidden, us = TEXTURE * (choose.random() < 0.04), choose.choice((60, 150, 400))
        program.kernel(f"k{number}", stream, reads, writes, us=us, hidden=hidden)
    program.add("sync")
    return program


def repeated(program, steps=8):
    result = copy.deepcopy(program)
    result.steps = [step * len(program.actions) for step in range(steps + 1)]
    result.actions *= steps
    return result


def obeying(program, schedule):
    """The step as the schedule has it. Each new call stands next to the launch with its id."""
    result, last = copy.deepcopy(program), None
    own, result.actions = result.actions, []
    for action in schedule["actions"]:
        stream = 100 + action["new_stream"] if action["new_stream"] else action["stream"]
        while action["id"] != last and own[0].do != "kernel":
            result.actions.append(own.pop(0))
        last = action["id"]
        if action["do"] == "launch":
            own[0].stream = stream
            result.actions.append(own.pop(0))
        else:
            result.add(action["do"], stream=stream, event=action["event"])
    result.actions += own
    return result


class ScheduleLaws(JoinedTest):
    def test_a_schedule_keeps_every_conflict_in_order_and_wins_what_it_predicts(self):
        gains = []
        for seed in range(40):
            step, streams = random_step(seed), 2 + seed % 3
            self.program = repeated(step)
            answer = json_of("whatif", *self.files(2, 5), "--streams", streams)
            changed = obeying(step, answer["schedule"])
            ops, (before, _) = changed.operations(), dataflow.ancestors(changed)
            for j, op in enumerate(ops):
                for i in set(range(j)) - before[j]:
                    self.assertFalse(dataflow.conflict(ops[i], op) or op.hidden or ops[i].hidden, (seed, i, j))
            old, new = (report(self.write(repeated(each).timed()))["devices"][0]["steps"] for each in (step, changed))
            gains.append(1 - new["median_ns"] / old["median_ns"])
            self.assertAlmostEqual(answer["predicted_gain_share"], gains[-1], delta=0.03, msg=seed)
            self.assertGreaterEqual(new["median_ns"], report(*self.files(2, 5))["data"]["chains"][0]["ns"])
        self.assertGreater(sum(gains) / len(gains), 0.25)
