"""What kernels use, in recordings of an H100."""

import gzip
import sqlite3
import statistics

from builder import TraceTest
from expectations import check_fits_a_screen
from product import FIXTURES, ROOT, output_of, report

USES = FIXTURES / "uses"
DRAM_PEAK = 3.352e12  # bytes a second, of that GPU


def uses(path):
    return {row["name"]: row["use"] for row in report(path)["kernels"]}


class UsesRecorded(TraceTest):
    def test_kernels_of_one_shape_get_their_own_bounds(self):
        found = uses(USES / "third_full.cctrace")
        self.assertEqual(
            [(use["bound"], use["source"]) for use in found.values()], [("memory", "measured"), ("latency", "measured")]
        )
        self.assertEqual(uses(USES / "small_matrices.cctrace")["multiply"]["bound"], "size")

    def test_the_use_of_dram_is_that_of_the_bytes_moved(self):
        row = report(USES / "third_full.cctrace")["kernels"][0]
        share = 10 * (32 << 20) * 16 / DRAM_PEAK / (row["end_ns"] - row["start_ns"]) * 1e9
        for way in "dram_read", "dram_write":
            self.assertAlmostEqual(row["use"][way], share, delta=0.01)

    def test_solved_kernels_of_a_transformer_agree_with_the_bytes_that_they_move(self):
        tokens = 24 * 512
        moved = {  # by part of the name and the grid: bytes of bfloat16, and of a mask
            ("CUDAFunctor_add", 3 * tokens): 3 * 2 * 3072 * tokens,
            ("GeluBackward", 4 * tokens): 3 * 2 * 4096 * tokens,
            ("masked_scale", 4 * tokens): 5 * 4096 * tokens,
        }
        rows = report(USES / "transformer.cctrace")["kernels"]
        for (name, grid), size in moved.items():
            own = [
                row for row in rows if name in row["name"] and row["grid"][0] == grid and "vectorized" in row["name"]
            ]
            use, ns = own[0]["use"], statistics.mean(row["end_ns"] - row["start_ns"] for row in own)
            self.assertEqual((use["source"], use["bound"]), ("solved", "memory"))
            self.assertAlmostEqual(use["dram_read"] + use["dram_write"], size / DRAM_PEAK / ns * 1e9, delta=0.07)
        products = [row["use"] for row in rows if "nvjet" in row["name"] and row["use"]]
        self.assertEqual({use["busiest"] for use in products}, {"tensor"})
        times = [(row["end_ns"] - row["start_ns"], row["use"]) for row in rows]
        self.assertGreater(sum(ns for ns, use in times if use), 0.75 * sum(ns for ns, _ in times))

    def test_contention_is_for_dram(self):
        (found,) = [each for each in report(USES / "contention.cctrace")["findings"] if each["cause"] == "contention"]
        self.assertIn("they compete for DRAM bandwidth", found["advice"])

    def test_a_gpu_of_its_own_gets_no_note_and_the_report_fits(self):
        for path in USES.iterdir():
            with self.subTest(path.name):
                self.assertIsNone(report(path)["devices"][0]["counters_note"])
                check_fits_a_screen(output_of("report", path))

    def test_the_manual_gives_the_times_of_the_pairs_as_recorded(self):
        rows = report(USES / "third_full.fixed.cctrace")["kernels"]
        times = [(max(a["end_ns"], b["end_ns"]) - a["start_ns"]) / 1e6 for a, b in (rows[:2], rows[2:])]
        self.assertIn(
            "took {:.2f} ms, and that of `walk` {:.2f} ms".format(*times), (ROOT / "docs/questions.md").read_text()
        )

    def test_nsights_metrics_agree_with_ours(self):
        ours, theirs = uses(USES / "third_full.cctrace"), uses(USES / "third_full.sqlite.gz")
        for name in ours:
            for key in "sms", "warps", "issue", "tensor", "dram_read", "dram_write":
                self.assertAlmostEqual(theirs[name][key], ours[name][key], delta=0.025, msg=(name, key))
        self.assertEqual(
            [theirs["scale"]["bound"], theirs["walk"]["bound"], theirs["walk"]["l2"]], ["memory", None, None]
        )

    def changed_export(self, script):
        path = self.folder / "changed.sqlite"
        path.write_bytes(gzip.decompress((USES / "third_full.sqlite.gz").read_bytes()))
        database = sqlite3.connect(path)
        database.executescript(script)
        database.close()
        return path

    def test_nsights_rows_may_come_in_any_order_with_older_names_and_with_junk(self):
        path = self.changed_export("""
            CREATE TABLE shuffled AS SELECT * FROM GPU_METRICS ORDER BY metricId, -timestamp;
            INSERT INTO shuffled SELECT 0, 9e18, typeId, metricId, 1e99 FROM TARGET_INFO_GPU_METRICS;
            INSERT INTO shuffled SELECT 0, NULL, typeId, metricId, 'x' FROM TARGET_INFO_GPU_METRICS;
            DROP TABLE GPU_METRICS; CREATE TABLE GPU_METRICS AS SELECT * FROM shuffled;
            UPDATE TARGET_INFO_GPU_METRICS SET metricName = replace(metricName, ' [Throughput %]', '');""")
        self.assertEqual(uses(path), uses(USES / "third_full.sqlite.gz"))

    def test_nsights_metrics_of_another_gpu_are_not_taken(self):
        script = "UPDATE GPU_METRICS SET typeId = typeId + 1; UPDATE TARGET_INFO_GPU_METRICS SET typeId = typeId + 1"
        self.assertIsNone(report(self.changed_export(script))["devices"][0]["counters"])
