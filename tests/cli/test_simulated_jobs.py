"""Seeded jobs from a simulator that knows what it planted."""

import job_score
import job_traces
from builder import TraceTest
from job_simulator import FAULTS, HEALTHY, LAYOUTS, Fault, draw, mean_step, run
from product import ccshim, json_of, output_of


class Simulator(TraceTest):
    def test_a_seed_gives_one_job(self):
        first, second = (run(job, job.faults) for job in (draw(3), draw(3)))
        self.assertEqual([rank.steps for rank in first], [rank.steps for rank in second])

    def test_one_ranks_stall_delays_all_by_its_length(self):
        job = draw(0, 4, "data", "none")
        added = mean_step(run(job, {2: Fault("collector", 0.5, None)})) - mean_step(run(job, {}))
        self.assertAlmostEqual(added / job.healthy_step, 0.5, delta=0.03)

    def test_the_score_refuses_wrong_answers(self):
        job = draw(0, 4, "data", "slower_kernels")
        truth, (planted,) = job_score.truth_of(job, run(job, job.faults)), job.faults

        def fault_in(*late):
            named = [{"rank": rank, "reason": reason} for rank, reason in late]
            return job_score.fault_in({"straggler": None, "job": {"matched": True, "late": named}}, job, truth)

        self.assertIsNone(fault_in((planted, "slower_kernels")))
        self.assertIn("misses", fault_in())
        self.assertIn("but planted", fault_in((planted, "more_work")))
        self.assertIn("but planted", fault_in((planted, "slower_kernels"), (planted ^ 1, "slower_kernels")))


class SimulatedJobs(TraceTest):
    def assert_right(self, job, with_merge=False):
        with self.subTest(seed=job.seed, layout=job.layout, planted=job.planted):
            score = job_score.score(job, self.folder / str(job.seed), with_merge)
            self.assertIsNone(score.fault)
            self.assertLess(abs(score.gain_error or 0), 0.1)
            self.assertLess(abs(score.replay_error), 0.03)

    def test_each_fault_in_each_layout(self):
        cases = [(layout, planted) for layout in LAYOUTS for planted in FAULTS + HEALTHY]
        for seed, (layout, planted) in enumerate(cases):
            self.assert_right(draw(seed, 8 if layout == "all_three" else 4, layout, planted, steps=14))

    def test_summaries_give_the_same_answer_flat_and_as_a_tree(self):
        for seed, planted in enumerate(("several", "rotating", "none")):
            self.assert_right(draw(seed, 8, "all_three", planted), with_merge=True)


class DamagedJobs(TraceTest):
    """Rank 5 of 8 is late, and something has befallen rank 2."""

    def setUp(self):
        super().setUp()
        job = draw(1, 8, "tensor", "none", steps=14)
        self.traces = job_traces.write(job, run(job, {5: Fault("loader", 0.5, None)}), self.folder / "traces")
        self.whole = json_of("report", self.folder / "traces")["job"]

    def assert_costs_only_itself(self, verb, folder, named):
        answer = json_of(verb, folder)
        self.assertEqual([row["rank"] for row in answer["ranks"]], [0, 1, 3, 4, 5, 6, 7])
        self.assertEqual([(late["rank"], late["reason"]) for late in answer["job"]["late"]], [(5, "host_gap")])
        self.assertAlmostEqual(answer["job"]["gains"]["balanced"], self.whole["gains"]["balanced"], delta=0.02)
        self.assertEqual(answer["job"]["missing_ranks"], [2])
        result = ccshim(verb, folder)
        self.assertRegex(" ".join(result.stdout.split()), r"[Rr]ank 2\b[^.]* missing")
        self.assertIn(named, result.stderr)

    def test_a_missing_trace(self):
        self.traces[2].unlink()
        self.assert_costs_only_itself("report", self.folder / "traces", "")

    def test_a_bad_trace(self):
        for content in (b"", b"not a trace", self.traces[2].read_bytes()[:20]):
            with self.subTest(content):
                self.traces[2].write_bytes(content)
                self.assert_costs_only_itself("report", self.folder / "traces", "rank2.cctrace")

    def test_a_bad_report(self):
        reports = self.folder / "reports"
        reports.mkdir()
        for trace in self.traces:
            (reports / f"{trace.stem}.json").write_text(output_of("report", "--json", trace))
        whole = (reports / "rank2.json").read_text()
        for content in ("", whole[:1], whole[:20], whole[: len(whole) // 2], whole[:-9], "\0" * 99, '{"a": 1}'):
            with self.subTest(content[:20]):
                (reports / "rank2.json").write_text(content)
                self.assert_costs_only_itself("merge", reports, "rank2.json")
        (reports / "rank2.json").write_text(whole[:20])
        self.assertFalse(json_of("merge", reports)["complete"])
