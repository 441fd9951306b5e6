"""The C interface, in a program that loads the shim itself."""

import cctrace
from product import SHIM, output_of, report
from stand_in import ShimTest

FULL = 2


class Interface(ShimTest):
    def environment(self, **variables):
        return super().environment(**{"LD_PRELOAD": "", "APP_SHIM": str(SHIM), **variables})

    def kernels(self, number):
        result = report(self.folder / f"{number}.cctrace")
        self.assertTrue(result["complete"], result["warnings"])
        return result["kernels"]

    def rows(self, number):
        return cctrace.read(self.folder / f"{number}.cctrace")

    def test_each_window_is_a_whole_trace_of_its_own(self):
        window = "record={} launch={} free=1 stop launch=50 "
        self.assertEqual(self.run_app("start launch=50 " + window.format(1, 3) + window.format(2, 4) + "_exit"), [])
        self.assertEqual([len(self.kernels(number)) for number in (1, 2)], [3, 4])
        for rows in map(self.rows, (1, 2)):
            self.assertEqual([len(rows[table]) for table in ("process", "device", "context")], [1] * 3)
            self.assertEqual({stream["id"] for stream in rows["stream"]}, {13})
            frames = {frame["id"] for frame in rows["stack"]}
            needed = {row["stack"] for row in rows["caller"] + rows["sample"]} | {
                frame["parent"] for frame in rows["stack"]
            }
            self.assertTrue(frames and rows["thread"])
            self.assertEqual(needed - {0}, frames)

    def test_cupti_is_switched_off_and_left_but_never_finalized(self):
        lines = self.run_app("record=1 launch=1 stop", STAND_IN_LOG="1")
        kinds = [{line.split()[1] for line in lines if line.startswith(word)} for word in ("enable", "disable")]
        self.assertEqual((kinds[0], lines[-2:]), (kinds[1], ["flush 1", "unsubscribe 0"]))
        self.assertFalse({"finalize 0", "clock 0"} & set(lines))

    def test_a_graph_from_an_earlier_window_keeps_its_edges(self):
        self.run_app("record=1 graphs=3 stop record=2 replay=1 stop")
        self.assertEqual([len(self.rows(2)[table]) for table in ("kernel", "node", "edge")], [20, 40, 19])
        # The analyzer must know that a graph was made: CUPTI then reports stale carveouts.
        self.assertEqual(sum("Instantiate" in call["name"] for call in self.rows(2)["call"]), 1)

    def test_an_older_graph_has_its_edges_inferred_and_the_report_says_so(self):
        self.run_app("graphs=1 record=1 replay=0 stop record=2 graphs=1 replay=0 stop")
        for number, confidence in {1: "inferred", 2: "observed"}.items():
            edges = {kernel["confidence"] for kernel in self.kernels(number) if kernel["cause"] == "graph_edge"}
            text = " ".join(output_of("report", self.folder / f"{number}.cctrace").split())
            self.assertEqual((edges, "edges are inferred" in text), ({confidence}, number == 1))

    def test_a_capture_that_was_open_loses_no_kernel(self):
        self.run_app("capture=1 record=1 withhold=1 launch=2 withhold=0 capture=0 launch=3 stop")
        self.assertEqual(len(self.kernels(1)), 3)

    def test_stopping_waits_for_work_that_still_runs(self):
        lines = self.run_app("record=1 running=500 stop", STAND_IN_LOG="1")
        rows = self.rows(1)
        self.assertGreater(rows["end"][0]["time"] - rows["kernel"][0]["start"], 4 * 10**8)
        self.assertEqual((len(self.kernels(1)), lines.count("flush 1")), (1, 1))

    def test_work_that_never_lets_go_of_a_buffer_does_not_hold_the_program(self):
        self.assertEqual(self.run_app("record=1 launch=2 running=3600000 stop"), [])
        self.assertEqual(len(self.kernels(1)), 3)

    def test_many_windows_beside_busy_threads(self):
        self.assertEqual(
            self.run_app("launch=1 background=8 " + "".join(f"record={i} sleep=5 stop " for i in range(40))), []
        )
        for number in range(40):
            rows = self.rows(number)
            launches = {call["correlation"] for call in rows["call"] if call["name"] == "cuLaunchKernel"}
            self.assertEqual(launches - {kernel["correlation"] for kernel in rows["kernel"]}, set())
            self.assertEqual((len(rows["end"]), rows["loss"]), (1, []))

    def test_no_callback_goes_off_under_a_call(self):
        """Between them the waiters are always in one."""
        windows = "".join(f"record={i} sleep=100 stop " for i in range(4))
        lines = self.run_app(f"waiter=60 waiter=70 waiter=80 waiter=90 {windows}", STAND_IN_LOG="1")
        self.assertEqual((lines.count("disable 10"), [line for line in lines if "failed" in line]), (4, []))
        for number in range(4):
            ids = [kernel["correlation"] for kernel in self.rows(number)["kernel"]]
            self.assertEqual(len(ids), len(set(ids)))

    def test_launches_that_cupti_does_not_tell_apart_make_the_trace_incomplete(self):
        self.run_app("record=1 freeze launch=9 stop")
        self.assertIn("CUPTI failed", report(self.only_trace())["warnings"][0])

    def test_misuse_is_refused_and_does_no_harm(self):
        early, again = self.run_app("stop record=1 launch=2 record=2 launch=1 stop")
        self.assertRegex(early + again, "^failed: no recording has been started.*started already")
        self.assertEqual((self.files(), len(self.kernels(1))), (["1.cctrace"], 3))

    def test_what_prevents_a_window_is_the_error_and_leaves_no_file(self):
        for words, variables in {
            "another tool holds CUPTI": {"STAND_IN_SUBSCRIBE": "39"},
            "could not trace GPU work": {"STAND_IN_ENABLE": "15"},
            "cannot load CUPTI": {"CCSHIM_CUPTI": "/none/libcupti.so"},
            "CCSHIM_DISABLE": {"CCSHIM_DISABLE": "1"},
        }.items():
            (line,) = self.run_app("record=1 launch=1", **variables)
            self.assertRegex(line, f"^failed: not recording: .*{words}")
            self.assertEqual(self.files(), [])

    def test_a_full_disk_fails_only_that_window(self):
        steps = f"disk={FULL} record=1 disk=0 record=2 launch=1 disk={FULL} stop disk=0 record=3 launch=2 stop"
        at_start, at_stop = self.run_app(steps)
        self.assertRegex(at_start + at_stop, "^failed: .*cannot create.*No space left.*failed: .*No space left")
        self.assertEqual((self.files(), len(self.kernels(3))), (["2.cctrace", "3.cctrace"], 2))
        self.assertEqual(len(self.rows(2)["process"]), 1)

    def test_a_fork_and_an_exit_in_a_window(self):
        self.assertEqual(self.run_app("record=1 launch=2 fork=0 fork=1 fork=2 launch=3"), [])
        self.assertEqual(len(self.kernels(1)), 5)

    def test_it_is_refused_while_the_whole_run_is_recorded(self):
        refusal, recorded = self.run_app("start launch=1 record=1 launch=1", LD_PRELOAD=str(SHIM))
        self.assertRegex(refusal + recorded, "whole run is being recorded.*recorded 2 kernels")

    def test_it_works_while_standing_by_and_beside_a_ring(self):
        for number, (variable, value) in enumerate({"CCSHIM_STANDBY": "1", "CCSHIM_KEEP_LAST": "10s"}.items()):
            steps = f"push start launch=50 record={number} launch=3 stop launch=50 pop"
            self.run_app(steps, LD_PRELOAD=str(SHIM), **{variable: value})
            self.assertEqual(len(self.kernels(number)), 3)
            self.assertEqual(len(report(self.folder / f"{number}.cctrace", "--range", "outer")["kernels"]), 3)
