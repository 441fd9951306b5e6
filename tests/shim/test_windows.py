"""Recording a part of the run."""

import cctrace
from product import report
from stand_in import APP, STATUS, ShimTest

KERNELS = 10  # the kind of record


class Windows(ShimTest):
    def recorded(self, *options_and_steps):
        *options, steps = options_and_steps
        result = self.run_verb(*options, "--", APP, *steps.split())
        self.assertEqual(result.returncode, STATUS, result.stderr)
        found = report(self.only_trace())
        self.assertTrue(found["complete"], found["warnings"])
        return found

    def test_a_delay(self):
        self.assertEqual(len(self.recorded("--delay", "1s", "start launch=5 sleep=1500 launch=7")["kernels"]), 7)

    def test_a_duration_ends_the_trace_while_the_program_runs(self):
        result = self.execute(
            [APP, "start", "launch=5", "sleep=1500", "launch=7", "sleep=1500", "kill=9"], CCSHIM_DURATION="1"
        )
        found = report(self.only_trace())
        self.assertEqual((result.returncode, found["complete"], len(found["kernels"])), (-9, True, 5))

    def test_the_time_between_profiled_stretches_is_not_idle_time(self):
        stretch = "profile=1 launch=3 profile=0 launch=50 sleep=400 "
        found = self.recorded("--profiler-api", "start launch=50 " + 3 * stretch)
        self.assertEqual(len(found["kernels"]), 9)
        whole = found["kernels"][-1]["end_ns"] - found["kernels"][0]["start_ns"]
        self.assertLess(found["devices"][0]["span_ns"], whole - 8 * 10**8)
        self.assertNotIn("host_gap", [kernel["cause"] for kernel in found["kernels"][::3]])

    def test_cupti_rests_outside_a_window_and_keeps_what_that_needs(self):
        steps = "start push event=2 graphs=1 launch=5 status sleep=3500 mark replay=0 pop"
        lines = self.run_app(steps, CCSHIM_DELAY="3s", STAND_IN_LOG="1")
        self.assertLess([line[:5] for line in lines].index("VmRSS"), lines.index(f"enable {KERNELS}"))
        rows, found = cctrace.read(self.only_trace()), report(self.only_trace(), "--range", "outer")
        self.assertEqual([call["value"] for call in rows["call"] if call["name"] == "cuEventCreate"], [2])
        self.assertEqual((len(rows["edge"]), len(found["kernels"]), found["complete"]), (19, 20, True))

    def test_it_rests_between_profiled_stretches_unless_told_not_to(self):
        steps = "start profile=1 launch=2 profile=0 sleep=2500 launch=50 profile=1 launch=3 profile=0"
        for standby, switches in {"": ["enable", "disable", "enable"], "0": ["enable"]}.items():
            variables = {"CCSHIM_PROFILER_API": "1", "CCSHIM_OUTPUT": f"trace{standby}", "CCSHIM_STANDBY": standby}
            lines = self.run_app(steps, STAND_IN_LOG="1", **variables)
            self.assertEqual([line.split()[0] for line in lines if line.endswith(f"able {KERNELS}")], switches)
            self.assertEqual(len(report(self.folder / f"trace{standby}")["kernels"]), 5)

    def test_after_its_duration_cupti_is_left_to_other_tools(self):
        lines = self.run_app("start launch=5 sleep=2500", CCSHIM_DURATION="1s", STAND_IN_LOG="1")
        self.assertLess(lines.index(f"disable {KERNELS}"), lines.index("unsubscribe 0"))

    def test_a_size_cap(self):
        found = self.recorded("--max-size", "64KB", "start steady=2000")
        self.assertTrue(40_000 < self.only_trace().stat().st_size <= 64_000)
        self.assertEqual(len(found["kernels"]), len(cctrace.read(self.only_trace())["call"]))

    def test_a_window_that_never_opens_says_so(self):
        self.assertIn("never called cudaProfilerStart", self.run_app("start launch=5", CCSHIM_PROFILER_API="1")[0])

    def test_bad_values(self):
        self.assert_refused("CCSHIM_DELAY is 'soon'", CCSHIM_DELAY="soon")
        self.assert_refused("64KB or more", CCSHIM_MAX_SIZE="10")
        for option in ("--delay=-1", "--duration=1day", "--max-size=1TB"):
            result = self.run_verb(option, "--", APP)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
