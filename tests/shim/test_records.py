"""CUPTI's cheaper records: those with only the chosen fields, and a graph's launch as a whole."""

import cctrace
from product import report
from stand_in import APP, ShimTest

OLD, NEW = {"STAND_IN_VERSION": "130200"}, {"STAND_IN_VERSION": "130300"}
KERNELS, GRAPHS, GRAPH_NODES = "10", "51", 20  # CUPTI's kinds, and the size of the stand-in's graphs


class RecordsTest(ShimTest):
    def record(self, steps, **variables):
        self.lines = self.run_app(steps, STAND_IN_LOG="1", **variables)
        self.result, self.rows = report(self.only_trace()), cctrace.read(self.only_trace())
        self.only_trace().unlink()


class ChosenFields(RecordsTest):
    def test_they_are_chosen_from_13_3_unless_all_are_asked_for(self):
        for variables, is_chosen in [(OLD, False), (NEW, True), ({**NEW, "CCSHIM_ALL_FIELDS": "1"}, False)]:
            self.record("start launch=3", **variables)
            self.assertEqual((f"choose {KERNELS}" in self.lines, len(self.result["kernels"])), (is_chosen, 3))

    def test_the_rows_are_those_of_whole_records(self):
        def rows_under(variables):
            self.record("start green=16 launch=700 graphs=2 replay=1", **variables)
            self.assertTrue(self.result["complete"], self.result["warnings"])
            return [[{**row, "start": 0} for row in self.rows[table]] for table in ("kernel", "context", "stream")]

        whole = rows_under(OLD)
        self.assertEqual([len(rows) for rows in whole], [700 + GRAPH_NODES, 1, 2])
        self.assertEqual(rows_under(NEW), whole)

    def test_the_next_tool_gets_whole_records(self):
        lines = self.run_app("start", STAND_IN_ENABLE="15", STAND_IN_LOG="1", **NEW)
        self.assertLess(lines.index("chosen fields 0"), lines.index("unsubscribe 0"))

    def test_threads_may_complete_buffers_at_once(self):
        self.record("start threads=400", STAND_IN_PER_THREAD="1", **NEW)
        self.assertEqual((self.result["complete"], len(self.result["kernels"])), (True, 64 * 400))

    def test_records_without_a_layout_are_lost_and_not_misread(self):
        self.run_app("start launch=5", STAND_IN_NO_LAYOUTS="1", **NEW)
        rows = cctrace.read(self.only_trace())
        self.assertEqual((rows.get("kernel", []), sum(row["count"] for row in rows["loss"])), ([], 5))


class WholeGraphs(RecordsTest):
    STEPS = "start graphs=2 launch=1 replay=1 replay=0 replay=1 synchronize"

    def counts(self):
        (device,) = self.result["devices"]
        return device["kernels"], device["whole_graphs"], device["copies"]

    def test_a_launch_is_one_operation(self):
        for variables in (OLD, NEW):
            self.record(self.STEPS, CCSHIM_GRAPHS="whole", **variables)
            self.assertEqual((self.result["complete"], self.counts()), (True, (1, 3, 0)))
            self.assertIn("recorded whole", *self.result["warnings"])

    def test_kernels_are_the_default(self):
        for variables in ({}, {"CCSHIM_GRAPHS": "kernels"}):
            self.record(self.STEPS, **variables)
            self.assertEqual(self.counts(), (1 + 3 * GRAPH_NODES, 0, 0))
            self.assertNotIn(f"enable {GRAPHS}", self.lines)

    def test_where_cupti_refuses_the_kernels_are_recorded(self):
        self.record(self.STEPS, CCSHIM_GRAPHS="whole", STAND_IN_REFUSED_KIND=GRAPHS)
        self.assertEqual((self.result["complete"], self.counts()), (True, (1 + 3 * GRAPH_NODES, 0, 0)))
        self.assertIn("cannot record graphs whole", "".join(self.lines))

    def test_they_stay_whole_between_windows(self):
        """CUPTI cannot take up a graph that was made meanwhile."""
        steps = "start graphs=1 replay=0 profile=1 replay=0 profile=0 sleep=300 replay=0 profile=1 replay=0"
        self.record(steps, CCSHIM_GRAPHS="whole", CCSHIM_PROFILER_API="1")
        self.assertEqual(self.counts(), (0, 2, 0))
        self.assertEqual([line for line in self.lines if line.endswith(f"able {GRAPHS}")], [f"enable {GRAPHS}"])

    def test_a_window_on_request_has_the_kernels(self):
        self.record("start graphs=1 record replay=0 stop", CCSHIM_GRAPHS="whole", CCSHIM_STANDBY="1")
        self.assertEqual(self.counts(), (GRAPH_NODES, 0, 0))

    def test_run_has_the_option(self):
        result = self.run_verb("--graphs", "whole", APP, *self.STEPS.split())
        self.assertIn("1 kernel, 3 graphs on 1 stream", result.stdout)

    def test_another_word_is_refused(self):
        self.assert_refused("CCSHIM_GRAPHS is 'some'. Set it to kernels or whole", CCSHIM_GRAPHS="some")
        result = self.run_verb("--graphs", "some", APP)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn("'some' is not kernels or whole", result.stderr)
