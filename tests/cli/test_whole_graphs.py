"""Graph launches that were recorded without their kernels."""

from builder import TRANSFERS, TraceTest

STEP, LAUNCH, GRAPHS = 700, 45, (1, 2)  # us; CUPTI takes most of a launch call's time


class WholeGraphReports(TraceTest):
    def setUp(self):
        super().setUp()
        for step in range(12):
            for graph in GRAPHS:
                start = step * STEP + (graph - 1) * STEP // 2
                self.trace.call("cuGraphLaunch", "graph_launch", start, start + LAUNCH, stream=13, object=graph)
                whole = {"kind": TRANSFERS["whole_graph"], "graph": 7 * graph}
                self.trace.work("transfer", 13, start + LAUNCH + 2, start + 347, **whole)
                self.trace.call("cuStreamSynchronize", "stream_sync", start + LAUNCH + 1, start + 349, stream=13)

    def test_a_step_has_each_of_its_graphs(self):
        (device,) = self.report()["devices"]
        self.assertEqual((device["whole_graphs"], device["copies"], device["steps"]["median_ns"]), (24, 0, 1000 * STEP))
        names = {item["name"] for item in device["critical_path"]["items"]}
        self.assertLessEqual({"graph 1", "graph 2"}, names)

    def test_what_recording_adds_to_a_launch_is_no_gain(self):
        (device,) = self.report()["devices"]
        self.assertAlmostEqual(device["steps"]["untraced_ns"] / 1000, STEP - len(GRAPHS) * (LAUNCH - 5), delta=5)
        self.assertLess(device["gain_share"], 0.05)
