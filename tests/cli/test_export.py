"""Chrome-trace JSON, by the rules that viewers need."""

import gzip
import json
from collections import defaultdict
from decimal import Decimal

from builder import TraceTest
from product import FIXTURES, ccshim, output_of, report

TRACE = FIXTURES / "samples/event_wait.cctrace"


def events_of(*paths):
    return json.loads(output_of("export", *paths, "-o", "-"), parse_float=Decimal)["traceEvents"]


class Export(TraceTest):
    def assert_viewable(self, events):
        tracks, flows = defaultdict(list), defaultdict(list)
        for event in events:
            if event["ph"] == "X":
                tracks[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
            elif event["ph"] in "sf":
                flows[event["id"], event["cat"], event["name"]].append(event)
        for slices in tracks.values():
            open_ends = []
            for start, end in sorted(slices, key=lambda times: (times[0], -times[1])):
                open_ends = [other for other in open_ends if other > start]
                self.assertTrue(start >= 0 and all(end <= other for other in open_ends))
                open_ends.append(end)
        for first, last in list(flows.values())[:300]:
            self.assertEqual((first["ph"], last["ph"], last["bp"]), ("s", "f", "e"))
            self.assertLess(first["ts"], last["ts"])
            for edge in (first, last):
                self.assertTrue(any(start <= edge["ts"] < end for start, end in tracks[edge["pid"], edge["tid"]]))

    def test_slices_nest_arrows_land_and_no_kernel_is_lost(self):
        names = ["samples/programmatic.fixed", "samples/graph_edge.fixed", "workloads/thrust"]
        cases = [[FIXTURES / f"{name}.cctrace"] for name in names]
        cases += [list(FIXTURES.glob("random/*/*.cctrace")), list(FIXTURES.glob("samples/time_slice.[0-9]*"))]
        for paths in cases:
            with self.subTest(paths[0].name):
                events = events_of(*paths)
                self.assert_viewable(events)
                self.assertEqual(sum(e.get("cat") == "kernel" for e in events), len(report(*paths)["kernels"]))

    def test_a_kernel_carries_its_shape_and_verdict(self):
        events = events_of(TRACE)
        (arguments,) = [event["args"] for event in events if event["name"] == "second"]
        self.assertEqual([arguments[key] for key in ("block", "registers", "cause")], [[32, 1, 1], 16, "event_wait"])
        self.assertLessEqual({"launch", "event_wait"}, {event["name"] for event in events if event["ph"] == "s"})

    def test_counters_follow_the_kernels(self):
        counters = [event for event in events_of(FIXTURES / "samples/none.cctrace") if event["ph"] == "C"]
        self.assertEqual([e["args"]["kernels"] for e in counters if e["name"] == "Concurrent"], [1, 2, 1, 0])
        self.assertEqual(max(e["args"]["%"] for e in counters if e["name"].startswith("SMs")), Decimal("1.5"))

    def test_gzip_by_the_name(self):
        for name, read in (("t.json", bytes), ("t.json.gz", gzip.decompress)):
            output_of("export", TRACE, "-o", self.folder / name)
            self.assertEqual(read((self.folder / name).read_bytes()).decode(), output_of("export", TRACE, "-o", "-"))

    def test_a_recording_is_never_overwritten(self):
        path = self.write()
        before = path.read_bytes()
        self.assertEqual(ccshim("export", TRACE, "-o", path).returncode, 2)
        self.assertEqual(path.read_bytes(), before)

    def test_a_file_that_cannot_be_written(self):
        for path, cause in ((self.folder / "none/t.json", "No such file"), ("/dev/full", "No space")):
            result = ccshim("export", TRACE, "-o", path)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)
