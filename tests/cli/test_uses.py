"""What each kernel uses, from samples of the hardware counters, on traces whose truth is known."""

import json
import random

import cctrace
from builder import FULL, Builder, TraceTest, at
from expectations import check_fits_a_screen
from page import RECORDING, PageTest
from product import json_of, output_of, report

STREAM = {"sms": 100, "warps": 33, "issue": 5, "l2": 36, "dram_read": 47, "dram_write": 45}
PRODUCT = {"sms": 100, "warps": 12, "issue": 14, "tensor": 88, "l2": 30, "dram_read": 20}
CHASE = {"sms": 100, "warps": 33, "issue": 2, "dram_read": 4}
SMALL = {"sms": 6, "warps": 1, "issue": 3}
USES = {"stream": STREAM, "product": PRODUCT, "chase": CHASE, "small": SMALL}


def flat(text):
    return " ".join(text.split())


class UseTest(TraceTest):
    def chain(self, launches, start=100, trace=None, **shape):
        """Kernels back to back, each a name and a length. Returns the end."""
        for name, length in launches:
            (trace or self.trace).kernel(name, 10, start - 20, start, start + length, **shape)
            start += length + 1
        return start

    def uses(self, *paths):
        return {row["name"]: row["use"] for row in report(*paths or [self.write()])["kernels"]}

    def text(self, *options):
        return output_of("report", self.write(), *options)

    def assert_use(self, use, percents, source, points=0.3):
        self.assertEqual(use["source"], source)
        for key in ("sms", "warps", "issue", "tensor", "l2", "dram_read", "dram_write"):
            self.assertAlmostEqual(100 * use[key], percents.get(key, 0), delta=points, msg=key)


class Uses(UseTest):
    def test_long_kernels_are_read_and_each_gets_its_bound(self):
        self.chain([(name, 4300) for name in USES])
        self.trace.count(USES)
        uses = self.uses()
        for name, percents in USES.items():
            self.assert_use(uses[name], percents, "measured")
        self.assertEqual([use["bound"] for use in uses.values()], ["memory", "arithmetic", "latency", "size"])
        self.assertEqual([uses[name]["busiest"] for name in ("stream", "product")], ["dram", "tensor"])

    def test_a_short_kernel_with_samples_to_itself_is_read_too(self):
        for i in range(5):
            self.chain([("stream", 150)], 100 + 2300 * i)
        self.trace.count(USES)
        self.assert_use(self.uses()["stream"], STREAM, "measured")

    def test_a_kernel_that_is_lost_in_the_rounding_of_its_samples_stays_unknown(self):
        for length, step, is_known in (5, 1, False), (100, 1, True), (100, 100, False), (300, 100, True):
            self.trace = Builder()
            for i in range(50):
                self.chain([("stream", length)], 100 + 2000 * i)
            self.trace.count(USES)
            for row in self.trace.tables["counter"]:
                row.update({name: row[name] - (row[name] - 1) % step for name in STREAM})
            self.assertEqual(bool(self.uses()["stream"]), is_known, (length, step))

    def test_caches_that_keep_pace_with_the_tensor_cores_are_not_blamed(self):
        uses = {"fed": {**PRODUCT, "tensor": 93, "l2": 63, "l1": 95}, "starved": {**PRODUCT, "tensor": 62, "l2": 61}}
        self.chain([(name, 4300) for name in uses])
        self.trace.count(uses)
        self.assertEqual([use["busiest"] for use in self.uses().values()], ["tensor", "l2"])

    def test_short_kernels_are_solved_for_and_say_so(self):
        self.chain([("stream", 130), ("product", 190), ("chase", 90), ("product", 190), ("small", 170)] * 60)
        self.trace.count(USES)
        for name, use in self.uses().items():
            self.assert_use(use, USES[name], "solved", points=1)
        self.assertIn("bound by arithmetic (tensor 88%, solved)", self.text())
        self.assertNotIn("measured)", self.text())

    def test_kernels_that_always_come_in_one_mix_stay_unknown(self):
        self.chain([("stream", 59), ("product", 39)] * 500)
        self.trace.count(USES)
        self.assertEqual(self.uses(), {"stream": None, "product": None})
        self.assertIn("not known: too short to tell apart in the samples", self.text())

    def test_a_brief_companion_does_not_hide_a_kernel_nor_get_a_figure(self):
        self.chain([("stream", 333), ("small", 1), ("product", 210)] * 40)
        self.trace.count(USES)
        uses = self.uses()
        self.assert_use(uses["stream"], STREAM, "solved", points=1)
        self.assertIsNone(uses["small"])

    def test_noise_is_met_with_silence_and_not_with_wrong_figures(self):
        given = 0
        for seed, noise in enumerate((0.3, 1, 3, 10)):
            self.trace, draw = Builder(), random.Random(seed)
            self.chain([("stream", 130), ("product", 47), ("chase", 22), ("product", 47), ("small", 61)] * 300)
            self.trace.count(USES)
            for row in self.trace.tables["counter"]:
                row["dram_read"] = max(1, round(row["dram_read"] + draw.gauss(0, 100 * noise)))
            known = {name: use for name, use in self.uses().items() if use}
            given += len(known)
            for name, use in known.items():
                self.assert_use(use, USES[name], "solved", points=12)
        self.assertTrue(4 <= given < 16, given)

    def test_a_brief_kernel_does_not_take_the_blame_for_its_neighbours_tail(self):
        start, draw, busy = 100, random.Random(1), Builder()
        for _ in range(6000):
            length = draw.randrange(100, 140)
            self.chain([("product", length), ("chase", 9), ("stream", 100)], start)
            self.chain([("product", length - 2)], start, busy)  # its last 2 us use nothing
            start = self.chain([("chase", 9), ("stream", 100)], start + length + 1, busy)
        busy.count(USES)
        self.trace.tables["counter"] = busy.tables["counter"]
        uses = self.uses()
        self.assertIsNone(uses["chase"])
        self.assert_use(uses["stream"], STREAM, "solved", points=5)

    def test_on_a_shared_gpu_idle_units_prove_nothing(self):
        halved = {"stream": {name: percent / 2 for name, percent in STREAM.items()}, "product": PRODUCT}
        self.chain([("small", 4300)], self.chain([("stream", 4300), ("product", 4300)], grid_x=132))
        self.trace.count({**halved, "small": SMALL})
        self.trace.add("counting", others=1)
        self.assertEqual([use["bound"] for use in self.uses().values()], [None, "arithmetic", "size"])

    def test_one_false_sample_spoils_nothing(self):
        self.chain([("stream", 130), ("product", 190), ("chase", 90), ("product", 190), ("small", 170)] * 60)
        self.trace.count(USES)
        self.trace.tables["counter"][20].update(sms=900, tensor=1)
        for name, use in self.uses().items():
            self.assert_use(use, USES[name], "solved", points=1)

    def test_only_launches_that_ran_alone_count(self):
        self.chain([("stream", 4000)])
        self.trace.kernel("stream", 10, 5000, 5020, 25000)
        self.trace.kernel("chase", 11, 5005, 5030, 25000)
        self.trace.count(USES)
        uses = self.uses()
        self.assert_use(uses["stream"], STREAM, "measured")
        self.assertIsNone(uses["chase"])
        self.assertIn("not known: no sampled launch ran alone", self.text())

    def test_a_copy_to_the_gpu_does_not_count_as_company_but_one_within_it_does(self):
        for kind, is_known in (("upload", True), ("on_device", False)):
            self.trace = Builder()
            self.chain([("stream", 4000)])
            self.trace.copy(kind, 11, 90, 100, 4100)
            self.trace.count(USES)
            self.assertEqual(bool(self.uses()["stream"]), is_known)

    def test_samples_where_records_are_missing_are_passed_over(self):
        self.chain([("chase", 3900), ("chase", 6000)])
        self.trace.count(USES)
        self.trace.add("pause", **{"from": at(6000), "until": at(9000)})
        for row in self.trace.tables["counter"][6:9]:
            row["dram_read"] = 9001
        self.assert_use(self.uses()["chase"], CHASE, "measured")

    def test_latency_is_not_blamed_while_a_counter_is_missing(self):
        self.chain([("chase", 4300), ("stream", 4300)])
        self.trace.count(USES)
        for row in self.trace.tables["counter"]:
            row["fp64"] = 0
        uses = self.uses()
        self.assertEqual((uses["chase"]["bound"], uses["chase"]["fp64"]), (None, None))
        self.assertEqual(uses["stream"]["bound"], "memory")

    def test_more_kernels_than_can_be_solved_for_leave_the_longest_known(self):
        draw = random.Random(1)
        self.chain([(draw.choice(["stream", "product"]), 150) if i % 2 else (f"k{i}", 2) for i in range(3000)])
        self.trace.count(USES)
        uses = self.uses()
        self.assert_use(uses["product"], PRODUCT, "solved", points=2)
        self.assertEqual([name for name, use in uses.items() if use and name not in USES], [])

    def test_ranks_that_repeat_a_gpus_samples_count_them_once(self):
        other = Builder(pid=200)
        self.chain([("stream", 3900)])
        self.chain([("product", 3900)], 5050, other)
        self.trace.count(USES)
        other.count(USES)
        other.tables["counter"][:4] = self.trace.tables["counter"]
        self.trace.tables["counter"] = other.tables["counter"]
        for each in self.trace, other:
            each.add("counting", lost=7, others=1)
        paths = self.write(), self.write(other, "other.cctrace")
        result = report(*paths)
        self.assertEqual((len(result["counter_samples"]), result["devices"][0]["counters"]["lost"]), (9, 7))
        sharers = [each["devices"][0]["counters"]["other_processes"] for each in (result, report(paths[0]))]
        self.assertEqual(sharers, [0, 1])
        self.assert_use(self.uses(*paths)["product"], PRODUCT, "measured")

    def test_each_gpu_has_its_own_samples(self):
        self.trace.gpu(1, "second")
        self.chain([("stream", 3900)])
        self.trace.kernel("product", 20, 90, 100, 4000, context=2, device=1)
        self.trace.count(USES, device=1)
        self.trace.count(USES)
        self.trace.sample(0, 1000, device=5, sms=100)
        for name, use in self.uses().items():
            self.assert_use(use, USES[name], "measured")
        self.assertEqual(len(self.report()["devices"]), 2)

    def test_samples_may_follow_the_trailer(self):
        self.chain([("stream", 3900)])
        self.trace.count(USES)
        added = {"counter": self.trace.tables.pop("counter")}
        result = report(cctrace.write(self.folder / "late.cctrace", self.trace.tables, added))
        self.assertEqual((result["complete"], result["kernels"][0]["use"]["bound"]), (True, "memory"))

    def test_absurd_samples_do_no_harm(self):
        self.chain([("stream", 3900)])
        self.trace.count(USES)
        self.trace.add("counter", start=at(4000), duration=1, sms=2**63, pcie_to_host=2**64 - 1)
        self.trace.add("counter", start=at(9000), duration=2**62)
        self.trace.add("counter", start=0, duration=1000)
        self.assert_use(self.uses()["stream"], STREAM, "measured")
        output_of("report", self.write(), "--html", self.folder / "page.html")
        output_of("export", self.write(), "-o", self.folder / "out.json")


class UsesInWords(UseTest):
    def test_a_trace_without_counters_claims_no_measurement(self):
        self.chain([("stream", 3900)] * 3, **FULL)
        result = self.report()
        self.assertEqual((result["devices"][0]["counters"], result["counter_samples"]), (None, []))
        self.assertNotIn("use", result["kernels"][0])
        self.assertNotIn("measured", self.text("--verbose"))

    def test_a_full_gpu_names_what_fills_it(self):
        for i in range(4):
            self.trace.kernel("product", 10 + i % 2, 50 + 5 * i, 100 + 4001 * i, 4100 + 4001 * i, **FULL)
        self.assertIn("use ccshim run --counters", flat(self.text()))
        self.trace.count(USES)
        text = flat(self.text())
        self.assertIn("will not help. By the counters, 100% of the kernels' time is bound by the tensor cores.", text)
        self.assertIn("It is bound by arithmetic (tensor 88%, measured).", text)
        self.assertNotIn("--counters", text)

    def contend(self, uses):
        end = self.chain([("stream", 3000)] * 3 + [("other", 3000)] * 3, grid_x=132)
        for i in range(3):
            start = end + 6010 * i
            self.trace.kernel("stream", 10, start - 20, start, start + 6000, grid_x=132)
            self.trace.kernel("other", 11, start - 15, start, start + 6000, grid_x=132)
        self.trace.count(uses)
        return next(found for found in self.report()["findings"] if found["cause"] == "contention")

    def test_contention_names_what_was_fought_over(self):
        found = self.contend({"stream": STREAM, "other": STREAM})
        self.assertIn("Alone, they use 92% and 92% of DRAM bandwidth (measured).", found["evidence"])
        self.assertIn("they compete for DRAM bandwidth.", found["advice"])

    def test_contention_names_nothing_that_the_counters_do_not_show(self):
        self.assertIn("something that the counters do not show", self.contend({"stream": CHASE})["advice"])

    def test_a_run_bound_by_copies_gives_the_rate(self):
        for i in range(4):
            self.trace.copy("upload", 10, 50 + 5 * i, 500 + 2000 * i, 2500 + 2000 * i)
        self.trace.kernel("small", 10, 90, 8502, 8520)
        for i in range(9):
            self.trace.sample(1000 * i, 1000 * i + 1000, to_device=52_000_000 if 0 < i < 8 else 26_000_000)
        (device,) = self.report()["devices"]
        self.assertIn("the bus carried 52.0 GB/s to the GPU, measured.", device["headline"])
        self.assertEqual(device["counters"]["bytes_per_s"], {"pcie_to_device": 52 * 10**9, "pcie_to_host": None})

    def test_a_refusal_lost_samples_and_other_processes_are_noted(self):
        self.chain([("stream", 3900)])
        row = self.trace.add("counting", refusal="another profiler\nhas them")
        self.assertRegex(flat(self.text()), r"No counters: another profiler.has them\.")
        self.trace.count(USES)
        row.update(refusal="", lost=12, others=2)
        self.assertIn("The counters lost 12 samples. The GPU was shared with 2 other processes", flat(self.text()))
        self.assertTrue(self.report()["complete"])

    def test_a_slight_loss_is_counted_and_not_spoken_of(self):
        self.chain([("stream", 300_000)])
        self.trace.count(USES)
        self.trace.add("counting", lost=2)
        (device,) = self.report()["devices"]
        self.assertEqual((device["counters"]["lost"], device["counters_note"]), (2, None))

    def test_work_that_only_the_counters_show_is_noted(self):
        self.chain([("stream", 1900)])
        self.chain([("stream", 1900)], 8050)
        self.trace.count(USES)
        self.assertIsNone(self.report()["devices"][0]["counters_note"])
        for row in self.trace.tables["counter"][3:6]:
            row["sms"] = 8001
        self.assertIn("For 3.00 ms the counters show work that the trace lacks", flat(self.text()))

    def test_the_report_keeps_to_its_screen(self):
        names = {f"{name}_{'x' * 50}": percents for name, percents in USES.items()}
        self.trace.gpu(1, "second")
        for device in 0, 1:
            for i, name in enumerate(list(names) * 2):
                where = {"context": 1 + device, "device": device}
                self.trace.kernel(name, 10 + device, 90 + 6000 * i, 100 + 6000 * i, 4000 + 6000 * i, **where)
            self.trace.count(names, device=device)
        self.trace.add("counting", device=1, lost=3, others=1)
        check_fits_a_screen(self.text())
        self.assertIn("GPU 1: The counters lost 3 samples.", flat(self.text()))
        self.assertRegex(self.text("--verbose"), r"stream_x+\S* +7\.80 ms +100% +33% +92% +36%( +0%){4} +5%  bound by")

    def test_the_export_draws_each_counter_and_ends_it(self):
        self.chain([("stream", 3900), ("chase", 4000)])
        self.trace.count(USES)
        events = json.loads(output_of("export", self.write(), "-o", "-"))["traceEvents"]
        read = [event["args"]["%"] for event in events if event["name"] == "Measured: DRAM read"]
        self.assertEqual((read[:3], read[-1]), ([42.3, 47.0, 4.0], 0))

    def test_a_prediction_has_no_measurements(self):
        self.chain([("chase", 3900)] * 4, grid_x=132, block_x=256)
        self.trace.count(USES)
        output_of("whatif", self.write(), "--streams", "2", "--html", self.folder / "page.html")
        self.assertGreater(json_of("whatif", self.write(), "--streams", "2")["predicted_gain_ns"], 0)


class UsesOnThePage(PageTest, UseTest):
    def test_rows_show_the_counters_that_move_and_a_kernel_its_use(self):
        self.chain([("stream", 3900), ("product", 6000)])
        self.trace.count(USES)
        del self.trace.tables["counter"][6]
        self.open("report", self.write())
        names = self.browser.value(f"{RECORDING}.measured.rows.map(row => row.name)")
        self.assertEqual(names, ["SMs", "DRAM", "L2", "tensor", "issue"])
        at_ms = f"[2, 6.5].map(ms => {RECORDING}.measured.textOf(ms * 1e6, ms * 1e6 + 1000))"
        early, lost = self.browser.value(at_ms)
        self.assertEqual((early.splitlines()[1:3], lost), (["SMs 100%", "DRAM 92%"], "not sampled"))
        self.browser.value("currentStage.choose(currentStage.timelines[0], 1)")
        self.assertRegex(self.text(".uses"), "product uses, measured .* tensor 88%")
        self.assertIn("bound by memory bandwidth (DRAM 92%, measured)", self.text(".kernels"))

    def test_many_samples_are_joined_and_keep_their_mean(self):
        self.chain([("stream", 600_000)])
        for i in range(60_100):
            self.trace.sample(10 * i, 10 * i + 10, sms=100, dram_read=80 * (i % 2))
        self.open("report", self.write())
        track = f"{RECORDING}.measured.rows[1].track"
        self.assertLess(self.browser.value(f"{track}.rows.length"), 30_000)
        self.assertAlmostEqual(self.browser.value(f"{track}.mean(1e8, 5e8)"), 0.4, places=2)
