"""Comparing two traces, and holding one to rules."""

import json

from builder import Builder, TraceTest
from product import FIXTURES, ccshim, json_of

BROKEN, FIXED = (FIXTURES / f"samples/implicit_sync{form}.cctrace" for form in ("", ".fixed"))


def steps(count, stream=10, second=500):
    trace = Builder()
    for i in range(count):
        start = 12 + i * (502 + second)
        trace.kernel("first", stream, 10 + 10 * i, start, start + 500)
        trace.kernel("second", stream, 15 + 10 * i, start + 501, start + 501 + second)
    return trace


class Diff(TraceTest):
    def diff(self, before, after):
        return json_of("diff", self.write(before, "before.cctrace"), self.write(after, "after.cctrace"))

    def test_a_cure_shows_in_time_overlap_ledger_and_findings(self):
        found = json_of("diff", BROKEN, FIXED)
        self.assertLess(found["after"]["span_ns"], 0.6 * found["before"]["span_ns"])
        self.assertGreater(found["after"]["concurrent_ns"], found["before"]["concurrent_ns"])
        self.assertIn(("implicit_sync", 0), [(entry["cause"], entry["after_ns"]) for entry in found["ledger"]])
        self.assertEqual((found["findings"][0]["cause"], found["findings"][0]["change"]), ("implicit_sync", "gone"))

    def test_stream_ids_and_step_counts_do_not_count(self):
        found = self.diff(steps(10), steps(30, stream=77))
        self.assertEqual((found["steps_ratio"], found["kernels"]), (3, []))
        self.assertAlmostEqual(found["after"]["span_ns"], found["before"]["span_ns"], delta=5000)
        self.assertFalse({"new", "gone"} & {finding["change"] for finding in found["findings"]})

    def test_a_slower_kernel_is_named(self):
        found = self.diff(steps(10), steps(20, second=800))
        self.assertEqual(found["kernels"], [{"name": "second", "before_ns": 500_000, "after_ns": 800_000}])

    def test_sources_may_differ(self):
        for other in [*FIXTURES.glob("nsight/implicit_sync.[!f]*"), *FIXTURES.glob("pytorch/implicit_sync.[!f]*")]:
            found = json_of("diff", BROKEN, other)
            self.assertEqual((found["steps_ratio"], found["kernels"]), (1, []))
            self.assertIn("implicit_sync", [each["cause"] for each in found["findings"] if each["change"] != "gone"])
        self.assertEqual(other.parent.name, "pytorch")


class Check(TraceTest):
    def assert_fails(self, evidence, *arguments):
        result = ccshim("check", *arguments)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertRegex(" ".join(result.stdout.split()), f"FAIL .*{evidence}")

    def test_each_rule_passes_the_cure_and_fails_the_mistake(self):
        for evidence, *rule in [
            ("cudaFree", "--min-overlap", "50%"),
            ("cudaFree", "--max-cause", "implicit_sync=1%"),
            ("implicit_sync, behind cudaFree", "--overlap", "first,second,80%"),
            ("implicit_sync grew most", "--baseline", FIXED),
        ]:
            self.assertEqual(ccshim("check", FIXED, *rule).returncode, 0, rule)
            self.assert_fails(evidence, BROKEN, *rule)

    def test_amounts_are_shares_or_times(self):
        self.trace.kernel("a", 10, 10, 12, 1012)
        self.trace.kernel("b", 10, 3010, 3012, 4012)
        for amount, status in [("51%", 0), ("49%", 1), ("2.1ms", 0), ("1900us", 1), ("much", 2), ("-1%", 2)]:
            self.assertEqual(ccshim("check", self.write(), "--max-idle", amount).returncode, status, amount)

    def test_the_margin_is_kept(self):
        baseline, slower = self.write(steps(10), "baseline.cctrace"), self.write(steps(20, second=600))
        self.assert_fails("more", slower, "--baseline", baseline)
        self.assertEqual(ccshim("check", slower, "--baseline", baseline, "--margin", "11%").returncode, 0)

    def test_nothing_passes_for_lack_of_evidence(self):
        self.assert_fails("No kernel or copy has 'absent'", FIXED, "--overlap", "first,absent")
        self.assert_fails("no GPU work", self.write(), "--max-idle", "100%")
        for arguments in [[], ["--max-cause", "no_such_cause=1%"], ["--max-idle", "100%", "--range", "absent"]]:
            self.assertEqual(ccshim("check", FIXED, *arguments).returncode, 2, arguments)

    def test_an_incomplete_trace_or_baseline_fails_unless_allowed(self):
        whole, cut = self.write(steps(3), "whole.cctrace"), steps(3)
        del cut.tables["end"]
        for arguments in [[self.write(cut), "--max-idle", "100%"], [whole, "--baseline", self.write(cut)]]:
            self.assert_fails("--allow-incomplete", *arguments)
            self.assertEqual(ccshim("check", *arguments, "--allow-incomplete").returncode, 0)

    def test_json_has_each_rule(self):
        found = json.loads(ccshim("check", BROKEN, "--json", "--max-idle", "100%", "--min-overlap", "1%").stdout)
        self.assertEqual((found["passed"], [rule["passed"] for rule in found["rules"]][:2]), (False, [True, False]))
