"""Who waits for whom in a job, why, and what the job would win. Each gain is held to the same job run with the cure."""

import json
import random
import unittest

from builder import ORIGIN, TraceTest, at
from product import PUBLIC, ccshim, json_of, output_of
from ranks import COMPUTE, SIDE, Rank, run

MEGABYTE = 1 << 20
SHARED = PUBLIC.parents[1]


def nothing(*_):
    return 0


def data_parallel(stall=nothing, slower=nothing, extra=nothing, size=4 * MEGABYTE, name=None):
    """Each bucket is reduced beside the rest of the backward pass."""

    def step(rank, number):
        rank.host += stall(rank.number, number)
        pace = 1 + slower(rank.number, number)
        rank.compute("forward", 2000 * pace)
        for _ in range(extra(rank.number, number)):
            rank.compute("padding", 1000)
        for _ in range(3):
            rank.compute("backward", 1000 * pace)
            rank.follow(SIDE, COMPUTE)
            yield from rank.meet("all_reduce", size, stream=SIDE, name=name)
        rank.follow(COMPUTE, SIDE)
        rank.compute("update", 300 * pace)

    return step


def mesh(stall=nothing):
    """Pairs of ranks split each layer, and the ranks with the same half reduce their gradients."""

    def step(rank, number):
        rank.host += stall(rank.number, number)
        for _ in range(4):
            rank.compute("layer", 1000)
            yield from rank.meet("all_reduce", MEGABYTE, group=(rank.number & ~1, rank.number | 1))
        yield from rank.meet("reduce_scatter", MEGABYTE, group=range(rank.number % 2, rank.size, 2))
        rank.compute("update", 300)

    return step


def pipeline(stall=nothing, slower=nothing):
    def step(rank, number):
        rank.host += stall(rank.number, number)
        for name, way in ("forward", 1), ("backward", -1):
            for _ in range(4):
                if 0 <= rank.number - way < rank.size:
                    yield from rank.meet("receive", MEGABYTE, peer=rank.number - way)
                rank.compute(name, 1000 * (1 + slower(rank.number, number)))
                if 0 <= rank.number + way < rank.size:
                    yield from rank.meet("send", MEGABYTE, peer=rank.number + way)

    return step


def only(ranks, amount):
    return lambda rank, _: amount * (rank in ranks)


class JobTest(TraceTest):
    def record(self, step, size=4, steps=12, records=True, skews=(0,), drifts=(0,), **options):
        """Writes the job's traces, and keeps its mean step."""
        self.size, self.steps = size, steps
        clocks = [(skews[i // 2 % len(skews)], drifts[i // 2 % len(drifts)]) for i in range(size)]
        self.ranks = [Rank(i, size, records, *clock) for i, clock in enumerate(clocks)]
        self.step = run(self.ranks, step, steps, **options)
        return self.write_ranks()

    def write_ranks(self):
        self.traces = [self.write(rank.trace, f"rank{rank.number}.cctrace") for rank in self.ranks]
        self.answer = json_of("report", self.folder)
        self.job = self.answer["job"]
        return [(late["rank"], late["reason"]) for late in self.job["late"]]

    def assert_gain(self, share, cured, delta=0.02):
        after = run([Rank(i, self.size) for i in range(self.size)], cured, self.steps)
        self.assertGreater(abs(1 - after / self.step), 2 * delta)
        self.assertAlmostEqual(share, 1 - after / self.step, delta=delta)

    def assert_balanced(self, cured, delta=0.02):
        first = self.answer["findings"][0]
        self.assertEqual(first["cause"], "straggler")
        self.assert_gain(first["gain_share"], cured, delta)


class Stragglers(JobTest):
    def test_equal_ranks_have_no_straggler(self):
        nobody, cannot_tell = (
            "No rank holds the others up",
            "of the time, and the traces do not show if one is to blame",
        )
        even = data_parallel(), data_parallel(stall=lambda *_: 3000), mesh()
        for step, headline in [(step, nobody) for step in even] + [(pipeline(), cannot_tell)]:  # its stages wait
            self.assertEqual(self.record(step, skews=(0, 7000)), [])
            self.assertEqual((self.job["matched"], self.answer["straggler"]), (True, None))
            self.assertIn(headline, self.answer["headline"])
            self.assertAlmostEqual(self.job["replayed_step_ns"] / 1000 / self.step, 1, delta=0.01)

    def test_each_reason_is_told_from_the_others(self):
        faults = {
            "host_gap": {"stall": only({2}, 3000)},
            "slower_kernels": {"slower": only({2}, 0.3)},
            "more_work": {"extra": only({2}, 2)},
        }
        for reason, fault in faults.items():
            with self.subTest(reason):
                self.assertEqual(self.record(data_parallel(**fault)), [(2, reason)])
                self.assert_balanced(data_parallel())
        self.assertRegex(self.answer["headline"], r"rank 2 on node1, which has 2\.0\d ms more work \(.* padding\)")

    def test_a_stage_with_a_kernel_of_its_own_can_still_have_slower_ones(self):
        def step(rank, number):
            yield from pipeline(slower=only({3}, 0.5))(rank, number)
            if rank.number == 3:
                rank.compute("loss", 30)

        self.assertEqual(self.record(step), [(3, "slower_kernels")])

    def test_a_host_that_launches_slowly(self):
        def job(slow):
            def step(rank, _):
                for _ in range(20):
                    rank.host += 300 * (rank.number == slow)
                    rank.compute("small", 100)
                yield from rank.meet("all_reduce", MEGABYTE)

            return step

        self.assertEqual(self.record(job(1)), [(1, "slow_host")])
        self.assert_balanced(job(None))

    def test_a_small_difference_is_not_named(self):
        self.assertEqual(self.record(data_parallel(slower=only({1}, 0.03))), [])
        self.assertEqual(self.record(data_parallel(slower=only({1}, 0.07))), [(1, "slower_kernels")])

    def test_two_ranks_that_are_equally_late_are_both_named(self):
        self.assertCountEqual(self.record(data_parallel(only({1, 3}, 3000))), [(1, "host_gap"), (3, "host_gap")])
        self.assert_balanced(data_parallel())
        self.assertIn("wait for ranks 1 and 3", self.answer["headline"])
        self.assertFalse(self.job["rotates"])

    def test_a_different_rank_in_each_step(self):
        late = self.record(data_parallel(lambda rank, step: 4000 * (rank == step % 4)), steps=17)
        self.assertEqual((sorted(late), self.job["rotates"]), ([(i, "host_gap") for i in range(4)], True))
        self.assert_balanced(data_parallel())

    def test_work_whose_size_varies_on_each_rank_and_on_all_alike(self):
        def size(*key):
            return random.Random(str(key)).random()

        self.assertEqual(self.record(data_parallel(slower=lambda _, step: size(step)), steps=24), [])
        self.record(data_parallel(slower=size), size=8, steps=24)
        self.assertTrue(self.job["rotates"])

    def test_a_run_so_short_that_an_inner_loop_is_taken_for_the_step(self):
        self.assertEqual(self.record(data_parallel(only({1}, 3000)), steps=3), [(1, "host_gap")])
        self.assert_balanced(data_parallel())

    def test_a_wait_that_own_time_does_not_explain_is_said_to_be_unexplained(self):
        def step(rank, _):
            rank.compute("layer", 3000)
            rank.free[COMPUTE] += 2000 * (rank.number == 1)  # its next kernel starts late, for no reason on record
            yield from rank.meet("all_reduce", MEGABYTE)

        self.assertEqual(self.record(step), [])
        self.assertIn("wait for rank 1, and the traces do not show why", self.answer["headline"])

    def test_a_stall_of_all_ranks_at_once_is_a_finding_with_the_jobs_gain(self):
        self.assertEqual(self.record(data_parallel(lambda _, step: 9000 * (step % 3 == 2)), steps=19), [])
        first = self.answer["findings"][0]
        self.assertEqual((first["cause"], first["gpus"]), ("host_gap", 4))
        self.assert_gain(first["job_gain_share"], data_parallel())

    def test_a_rank_that_is_late_because_it_waited_is_not_to_blame(self):
        self.assertEqual(self.record(mesh(only({5}, 3000)), size=8, skews=(0, 900, -40_000, 5)), [(5, "host_gap")])
        self.assert_balanced(mesh())
        self.assertEqual([rank["waiting_ns"] > 2_900_000 for rank in self.job["clocks"]], [i != 5 for i in range(8)])

    def test_pipelines(self):
        self.assertEqual(self.record(pipeline(slower=only({2}, 0.5)), skews=(0, 3000)), [(2, "slower_kernels")])
        self.assert_balanced(pipeline())
        self.assertEqual(self.record(pipeline(stall=only({0}, 6000))), [(0, "host_gap")])
        self.assert_balanced(pipeline())

    def test_a_stall_that_the_pipelines_bubble_hides_is_not_blamed(self):
        self.assertEqual(self.record(pipeline(stall=only({3}, 3000))), [])

    def test_the_same_kernels_are_not_slower_on_a_gpu_that_ranks_share(self):
        self.assertEqual(self.record(data_parallel(slower=only({1}, 0.3)), size=2), [(1, "slower_kernels")])
        self.ranks[1].trace.tables["device"][0]["uuid"] = "gpu0"
        self.assertEqual((self.write_ranks(), self.job["takes_turns"]), ([], True))

    def test_the_stall_is_named_with_its_line(self):
        self.record(data_parallel(only({1}, 30_000)))
        trace = self.ranks[1].trace
        frames = [("/app/train.py", "main", 88), ("/site-packages/torch/utils/data/dataloader.py", "__next__", 700)]
        for i, (file, function, line) in enumerate(frames):
            trace.add("stack", id=i + 1, parent=i, language=1, file=file, function=function, place=line)
        for end in self.ranks[1].step_ends[:-1]:
            trace.add("sample", start=at(end), duration=30_000_000, thread=100, state=5, stack=2)
        self.write_ranks()
        self.assertEqual(self.job["late"][0]["text"], "rank 1 waits 30.0 ms for its batch at train.py:88")
        self.assertIn("num_workers", self.answer["findings"][0]["advice"])

    def test_a_rank_by_itself_says_how_long_it_waited(self):
        self.record(data_parallel(only({1}, 6000)))
        waits, is_late = (json_of("report", trace)["devices"][0]["headline"] for trace in self.traces[:2])
        self.assertRegex(waits, r"It waits about [34]\.\d+ ms a step .* every rank's trace")
        self.assertNotIn("It waits", is_late)

    def test_a_report_of_many_ranks_is_one_screen(self):
        self.record(data_parallel(only(range(3, 40, 3), 3000)), size=40, steps=6)
        self.assertEqual(sorted(late["rank"] for late in self.job["late"]), list(range(3, 40, 3)))
        self.assertLessEqual(len(output_of("report", self.folder).splitlines()), 45)


class Matching(JobTest):
    def test_clocks_are_aligned_by_host(self):
        self.record(data_parallel(only({1}, 3000)), size=6, skews=(0, 250_000, -1234))
        for rank, skew in zip(self.job["clocks"], (0, 0, 250_000, 250_000, -1234, -1234)):
            self.assertAlmostEqual(rank["offset_ns"] / 1000, -skew, delta=1)

    def test_a_clock_that_drifts_adds_no_waiting(self):
        self.record(data_parallel(), steps=600, drifts=(0, 2e-4))
        self.assertLess(self.job["waiting_share"], 0.015)

    def test_traffic_by_kind_and_size(self):
        self.record(mesh(only({0}, 2000)), size=8)
        rows = {row["kind"]: row for row in self.job["traffic"]}
        seconds = (10 + MEGABYTE / 10_000) / 1e6
        for kind, ranks, factor in ("all_reduce", 2, 1), ("reduce_scatter", 4, 3):
            self.assertEqual(
                (rows[kind]["ranks"], rows[kind]["bytes"], rows[kind]["hidden_share"]), (ranks, MEGABYTE, 0)
            )
            self.assertAlmostEqual(rows[kind]["bus_bytes_per_s"] * seconds / MEGABYTE, factor, delta=0.01)
        self.assertEqual(self.job["confidence"], "observed")
        self.assertRegex(output_of("report", "-v", self.folder), r"\nreduce_scatter +1\.0\d* M.?B +4 ")

    def test_what_compute_hides(self):
        self.record(data_parallel())
        self.assertAlmostEqual(self.job["hidden_share"], 2 / 3, delta=0.04)

    def test_a_programs_own_kernels_are_matched_by_order(self):
        step = data_parallel(only({3}, 3000), name="two_shot_all_reduce")
        self.assertEqual(self.record(step, records=False, skews=(0, 50_000)), [(3, "host_gap")])
        self.assertEqual(self.answer["straggler"]["confidence"], "inferred")
        self.assert_balanced(data_parallel())

    def test_a_match_that_splits_a_hosts_clock_clears_nobody(self):
        self.ranks = [Rank(i, 2, False, 1_000_000 * i, 0) for i in range(2)]
        run(self.ranks, data_parallel(name="two_shot_all_reduce"), 12)
        self.assertEqual(self.write_ranks(), [])
        self.assertIn("differ within a host, so the traces do not show who waits", self.answer["headline"])

    def test_windows_that_open_at_different_steps(self):
        for records in True, False:
            step = data_parallel(only({2}, 3000))
            self.record(step, 4, 24, records, (0, 20_000), recorded=lambda rank, i: 3 <= i - rank.number < 19)
            for rank in self.ranks:
                rank.trace.add("pause", until=at(rank.clock(rank.step_ends[2 + rank.number])))
            self.assertEqual(self.write_ranks(), [(2, "host_gap")])
            self.assertAlmostEqual(self.job["clocks"][2]["offset_ns"] / 1000, -20_000, delta=1)
            self.assert_balanced(data_parallel())

    def test_messages_on_communicators_that_do_not_know_their_ranks(self):
        def exchange(stall):
            def step(rank, number):
                rank.host += stall(rank.number, number)
                rank.compute("layer", 3000)
                pair, peer = (rank.number & ~1, rank.number | 1), rank.number ^ 1
                for kind in ("send", "receive")[:: 1 if rank.number < peer else -1]:
                    yield from rank.meet(kind, MEGABYTE, pair, peer)
                yield from rank.meet("all_reduce", MEGABYTE, range(rank.number % 2, rank.size, 2))

            return step

        self.record(exchange(only({3}, 3000)))
        for rank in self.ranks:
            for row in rank.trace.tables["collective"]:
                row.update(rank=0, size=0)
        self.assertEqual(self.write_ranks(), [(3, "host_gap")])
        self.assert_balanced(exchange(nothing))

    def test_order_is_not_believed_where_the_times_deny_it(self):
        self.assertEqual(self.record(pipeline(), records=False), [])
        self.assertIn("could not be matched", self.answer["headline"])

    def test_a_missing_rank_is_named_and_costs_only_itself(self):
        self.record(data_parallel(only({1}, 3000)), size=6)
        self.traces[2].write_bytes(b"rubbish")
        self.traces[5].unlink()
        answer = json_of("report", self.folder)
        self.assertEqual((answer["straggler"]["rank"], answer["job"]["missing_ranks"]), (1, [2, 5]))
        self.assertIn("Ranks 2 and 5 are missing.", answer["headline"])
        self.traces[1].unlink()
        self.assertIn("No rank here holds the others up", json_of("report", self.folder)["headline"])

    def test_a_rank_whose_trace_ends_early_costs_only_itself(self):
        step = data_parallel(only({2}, 3000))
        for short in 0, 3:
            late = self.record(step, steps=20, recorded=lambda rank, i, short=short: rank.number != short or i < 2)
            self.assertEqual(late, [(2, "host_gap")])
            self.assertGreater(self.job["steps"], 10)


class Summaries(JobTest):
    def save(self, name, *command):
        path = self.folder / "reports" / f"{name}.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(output_of(*command, "--json"))
        return path

    def save_all(self):
        return [self.save(i, "report", trace) for i, trace in enumerate(self.traces)]

    def test_a_tree_of_merges_gives_the_folders_answer(self):
        self.record(mesh(only({5}, 3000)), size=8, skews=(0, 900))
        parts = self.save_all()
        tree = json_of("merge", self.save("odd", "merge", *parts[1::2]), self.save("even", "merge", *parts[::2]))
        for key in "job", "headline", "straggler", "findings":
            self.assertEqual(tree[key], self.answer[key], key)

    def test_a_long_run_keeps_few_steps_and_its_rare_stalls(self):
        sizes = []
        for steps in 300, 1500:
            step = data_parallel(lambda rank, i: 40_000 * (rank == 1 and i % 37 == 30))
            self.assertEqual(self.record(step, size=2, steps=steps), [(1, "host_gap")])
            self.assert_balanced(data_parallel())
            self.assertAlmostEqual(self.job["late"][0]["step_share"], 1 / 37, delta=0.005)
            sizes.append(len(self.answer["sketches"][0]["packed"]))
        self.assertLess(sizes[1], 1.5 * sizes[0])

    def test_long_pipelines_and_meshes_choose_the_same_steps(self):
        for model in mesh, pipeline:
            self.assertEqual(self.record(model(only({0}, 6000)), steps=200), [(0, "host_gap")])
            self.assert_balanced(model())

    def test_one_stall_that_ranks_feel_in_different_steps_is_kept(self):
        for model in mesh, pipeline:
            step = model(lambda rank, i: 400_000 * ((rank, i) == (2, 133)))
            self.assertEqual(self.record(step, steps=200), [(2, "host_gap")])
            self.assert_balanced(model())

    def test_reports_of_the_last_release_still_merge(self):
        self.record(data_parallel(only({1}, 3000)))
        parts = self.save_all()
        for count, part in enumerate(reversed(parts)):
            part.write_text(json.dumps({**json.loads(part.read_text()), "sketches": None}))
            answer = json_of("merge", *parts)
            self.assertEqual(answer["straggler"]["rank"], 1)
            self.assertEqual("No collectives were matched for" in answer["headline"], count < 2)

    def test_a_damaged_summary_is_named(self):
        self.record(data_parallel(only({1}, 3000)))
        parts = self.save_all()
        report = json.loads(parts[3].read_text())
        (sketch,) = report["sketches"]
        for change in {"packed": sketch["packed"][:-9]}, {"version": 99}:
            parts[3].write_text(json.dumps({**report, "sketches": [{**sketch, **change}]}))
            answer = json_of("merge", *parts)
            self.assertEqual((answer["straggler"]["rank"], answer["complete"]), (1, False))
            self.assertIn(f"collectives of process node1:103:{ORIGIN}", answer["warnings"][0])


class JobPredictions(JobTest):
    def gain(self, *options):
        return json_of("whatif", *self.traces, *options)["predicted_gain_share"]

    def test_a_change_is_made_on_every_rank_that_it_reaches(self):
        self.record(data_parallel(only({1, 3}, 3000)))
        for options in ["--drop-gap"], ["--balance"], ["--finding", "1"], []:
            self.assert_gain(self.gain(*options), data_parallel())
        (gap,) = [finding for finding in self.answer["findings"] if finding["cause"] == "host_gap"]
        self.assertAlmostEqual(self.gain("--finding", gap["number"]), gap["gain_share"], places=3)
        self.assert_gain(self.gain("--drop-gap", "--faster", "2"), data_parallel(slower=lambda *_: -0.5))

    def test_a_cure_on_a_rank_that_is_not_last_wins_nothing(self):
        self.record(data_parallel(stall=only({1}, 2000), extra=only({2}, 3)))
        self.assertGreater(json_of("whatif", self.traces[1], "--drop-gap")["predicted_gain_share"], 0.1)
        self.assertLess(self.gain("--drop-gap"), 0.01)

    def test_another_network(self):
        self.record(data_parallel(size=20 * MEGABYTE))
        self.assert_gain(self.job["gains"]["faster_network"], data_parallel(size=10 * MEGABYTE))
        for factor in 10, 0.5:
            self.assert_gain(self.gain("--network", factor), data_parallel(size=int(20 * MEGABYTE / factor)))

    def test_collectives_that_could_start_during_the_backward_pass(self):
        def afterwards(rank, _):
            rank.compute("forward", 2000)
            for _ in range(3):
                rank.compute("backward", 1000)
            for _ in range(3):
                yield from rank.meet("all_reduce", 8 * MEGABYTE)
            rank.compute("update", 300)

        self.record(afterwards)
        self.assert_gain(self.gain("--early-collectives"), data_parallel(size=8 * MEGABYTE))
        self.record(data_parallel(size=20 * MEGABYTE))
        self.assertLess(self.gain("--early-collectives"), 0.01)

    def test_the_json_has_the_keys_of_one_gpus(self):
        self.record(data_parallel(only({1}, 3000)))
        self.assertLessEqual(set(json_of("whatif", self.traces[1])), set(json_of("whatif", self.folder)))

    def test_what_cannot_be_done_is_refused(self):
        self.record(data_parallel())
        refusals = {
            (self.traces[0], "--balance"): "two or more ranks",
            (self.folder, "--network", "0"): "takes a number",
            (self.folder, "--drop-gap"): "--drop-gap",
            (self.folder, "--finding", "99"): "no finding 99",
            (self.folder, "--balance", "-o", self.folder / "out.json"): "no timeline",
        }
        for arguments, words in refusals.items():
            result = ccshim("whatif", *arguments)
            self.assertEqual((result.returncode, words in result.stderr), (2, True), result.stderr)


@unittest.skipUnless(SHARED.is_dir(), "../shared is not there")
class SharedJobs(unittest.TestCase):
    def test_a_latent_wait_has_no_gain_of_its_own(self):
        findings = json_of("report", SHARED / "workloads/ddp.slow")["findings"]
        self.assertEqual({each["job_gain_share"] for each in findings if "returns at once" in each["title"]}, {None})

    def test_each_gets_its_late_ranks_and_gain(self):
        cases = {
            "workloads/ddp.slow": ([1], 0.61),
            "workloads/ddp.fixed": ([], 0),
            "traces/faults/own_all_reduce": ([2], 0.5),
            "traces/faults/two_slow_ranks": ([1, 3], 0.5),
        }
        for name, (ranks, gain) in cases.items():
            job = json_of("report", SHARED / name)["job"]
            self.assertEqual(
                sorted((late["rank"], late["reason"]) for late in job["late"]), [(rank, "host_gap") for rank in ranks]
            )
            self.assertAlmostEqual(job["gains"]["balanced"], gain, delta=0.03)
