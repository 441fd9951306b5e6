"""What counters add to predictions: how kernels slow each other, and which make good partners."""

import partners
from builder import FULL, TraceTest
from expectations import check_fits_a_screen
from product import FIXTURES, json_of, output_of

USES = {
    "stream": {"sms": 100, "warps": 25, "issue": 5, "l2": 36, "dram_read": 92},
    "other_stream": {"sms": 100, "warps": 25, "issue": 5, "l2": 36, "dram_read": 92},
    "product": {"sms": 100, "warps": 25, "issue": 14, "tensor": 88, "l2": 12, "dram_read": 8},
    "chase": {"sms": 100, "warps": 25, "issue": 1, "l2": 1, "dram_read": 2},
    "filler": {"sms": 100, "warps": 100, "issue": 30, "fma": 25},
    "few": {"sms": 6, "warps": 1, "issue": 0.2},
}
SHAPES = {"filler": {**FULL, "grid_x": 264 * 20}, "few": {"grid_x": 8, "block_x": 64}}
QUARTER = {"grid_x": 264, "block_x": 256}
LENGTH = 4000


def flat(text):
    return " ".join(text.split())


class PartnerTest(TraceTest):
    def steps(self, *names, counted=True):
        """Eight steps of these kernels on one stream, each closed by a wait."""
        now = 100
        for _ in range(8):
            for place, name in enumerate(names):
                start = now + 10 + place * (LENGTH + 2)
                self.trace.kernel(name, 10, now + 5 * place + 5, start, start + LENGTH, **SHAPES.get(name, QUARTER))
            self.trace.call("cuCtxSynchronize", "device_sync", now + 50, start + LENGTH + 5)
            now = start + LENGTH + 10
        if counted:
            self.trace.count(USES)
        return self.write()

    def why(self, path, *names):
        return flat(output_of("why", path, *(f"{name}@3" for name in names)))


class Predictions(PartnerTest):
    def test_two_kernels_bound_by_one_unit_win_nothing(self):
        found = json_of("whatif", self.steps("stream", "other_stream"), "--streams", 2)
        self.assertLess(found["predicted_gain_share"], 0.04)
        self.assertEqual((found["uses_counters"], found["adds_overlap"]), (True, False))

    def test_a_kernel_bound_by_latency_hides_beside_a_product(self):
        found = json_of("whatif", self.steps("chase", "product"), "--streams", 2)
        self.assertGreater(found["predicted_gain_share"], 0.4)
        self.assertLess(found["predicted_high_ns"], 0.8 * found["measured_ns"])

    def test_figures_from_a_shared_gpu_predict_nothing(self):
        self.trace.add("counting", device=0, others=1)
        path = self.steps("chase", "product")
        found = json_of("whatif", path, "--streams", 2)
        self.assertEqual((found["uses_counters"], found["adds_overlap"]), (False, True))
        self.assertNotIn("Side by side", self.why(path, "chase", "product"))

    def test_overlap_that_the_model_finds_no_room_for_still_replays_to_its_own_time(self):
        for turn in range(12):
            for stream in range(10, 13):
                start = 100 + turn * (LENGTH + 2) + stream
                self.trace.kernel("filler", stream, turn * 5 + stream, start, start + LENGTH, **SHAPES["filler"])
        self.trace.count({"filler": {"sms": 33, "issue": 30}})
        found = json_of("whatif", self.write(), "--faster", 1)
        self.assertAlmostEqual(found["replayed_ns"] / found["measured_ns"], 1, delta=0.01)

    def test_aside_moves_only_the_named_kernels_and_the_step_waits_for_them(self):
        path = self.steps("chase", "chase", "chase", "product")
        self.assertAlmostEqual(
            json_of("whatif", path, "--aside", "--kernel", "chase")["predicted_gain_share"], 0.24, delta=0.02
        )
        self.assertLess(json_of("whatif", path, "--aside")["predicted_gain_share"], 0.01)

    def test_more_blocks_get_no_more_out_of_a_full_memory(self):
        for name in ("stream", "chase"):
            for place in range(4):
                start = 100 + (place + 4 * (name == "chase")) * (LENGTH + 2)
                self.trace.kernel(name, 10, 50, start, start + LENGTH, grid_x=66, block_x=1024)
        self.trace.count(USES)
        gains = [
            json_of("whatif", self.write(), "--grid", 132, "--kernel", name)["predicted_gain_share"]
            for name in ("stream", "chase")
        ]
        self.assertLess(gains[0], 0.02)
        self.assertGreater(gains[1], 0.2)

    def test_without_counters_overlap_on_shared_sms_asks_for_them(self):
        path = self.steps("stream", "chase", counted=False)
        self.assertIn("--counters will settle it", flat(output_of("whatif", path, "--streams", 2)))
        self.assertIn("--counters will settle it", self.why(path, "stream", "chase"))

    def test_kernels_on_sms_of_their_own_need_no_counters(self):
        path = self.steps("few", "few", counted=False)
        for verb, *arguments in (["whatif", "--streams", 2], ["why", "few@1", "few@2"], ["report"]):
            self.assertNotIn("will settle", flat(output_of(verb, path, *arguments)))


class Advice(PartnerTest):
    def test_the_report_picks_the_partners_and_whatif_agrees(self):
        path = self.steps("chase", "product", "stream", "other_stream")
        best = json_of("report", path)["findings"][0]
        self.assertEqual(best["cures"], ["more_streams"])
        self.assertAlmostEqual(json_of("whatif", path, "--finding", 1)["predicted_gain_ns"], best["gain_ns"])

    def test_the_advice_names_a_partner_that_spreading_would_miss(self):
        text = output_of("report", self.steps("few", "few", "stream", "other_stream"))
        self.assertIn("launch few first, on a non-blocking stream of its own", flat(text))
        self.assertIn("it is too small to fill the GPU, and stream is bound by memory bandwidth", flat(text))
        check_fits_a_screen(text)

    def test_of_a_recorded_chain_only_the_kernel_that_gains_is_named(self):
        best = json_of("report", FIXTURES / "uses/third_full.cctrace")["findings"][0]
        self.assertIn("Are the launches of walk independent of each other?", best["advice"])

    def test_overlap_that_the_counters_rule_out_is_not_advised(self):
        path = self.steps("stream", "other_stream")
        self.assertIn("would compete for DRAM bandwidth", self.finding("same_stream")["advice"])
        self.assertNotIn("spread them", output_of("report", path, "--verbose"))
        told = self.why(path, "stream", "other_stream")
        self.assertIn("in place of 8.00 ms: no gain. By the counters, they would compete for DRAM bandwidth", told)
        self.assertNotIn("spread them", told)

    def test_why_gives_the_gain_of_a_pair(self):
        told = self.why(self.steps("chase", "product"), "chase", "product")
        self.assertRegex(
            told, r"Side by side they would take 4\.\d+ ms \(.* to .*\) in place of 8.00 ms: (4\d|50)% less"
        )
        self.assertIn("chase is bound by latency", told)

    def test_why_says_when_the_other_order_wins(self):
        told = self.why(self.steps("filler", "few"), "filler", "few")
        self.assertRegex(told, r"With few launched first, 4\.\d+ ms: 4\d% less")
        self.assertNotIn("will not help", told)


class Recorded(TraceTest):
    def test_the_fresh_groups_are_predicted_as_well_as_they_were(self):
        partners.check_accuracy(partners.outcomes("fresh"))

    def test_groups_that_already_overlap_replay_to_their_own_time(self):
        partners.check_replay("tuning")
        found = json_of("whatif", partners.FOLDER / "tuning.together.cctrace", "--drop-sync")
        self.assertTrue(any("by what the counters measured" in line for line in found["assumptions"]))
