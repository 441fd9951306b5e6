"""A job's page and its export, on simulated jobs."""

import json
from collections import Counter, defaultdict

import cctrace
import job_traces
from builder import TraceTest
from job_simulator import Fault, draw, run
from page import PageTest
from product import FIXTURES, output_of

LATE = [0xB3, 0x20, 0x2C, 255]
CELL = """(([rank, column]) => {
    const {map, perRow, across} = jobView, x = map.xOf((column + 0.5) / across.steps.length);
    const y = map.middleOf(Math.floor(rank / perRow));
    const copy = penOf(document.createElement("canvas")); // Chromium warns of a second read from one canvas
    copy.drawImage(map.canvas, -Math.floor(x), -Math.floor(y));
    return {x: x - map.canvas.clientWidth / 2, y: y - map.canvas.clientHeight / 2,
            colour: Array.from(copy.getImageData(0, 0, 1, 1).data)};
})"""


def write_job(folder, faults, ranks=4, layout="data", **fixed):
    job = draw(2, ranks, layout, "none", **{"steps": 12, "per_host": 1, "opens_late": False, "layers": 2, **fixed})
    simulated = run(job, faults)
    job_traces.write(job, simulated, folder / "traces")
    return job, simulated


class JobPage(PageTest):
    def open_job(self, faults, **options):
        job, _ = write_job(self.folder, faults, **options)
        self.open("report", self.folder / "traces")
        return job

    def cell(self, rank, column):
        return self.browser.value(f"{CELL}([{rank}, {column}])")

    def point_at(self, rank, column):
        cell = self.cell(rank, column)
        return self.at(round(cell["x"]), round(cell["y"]), "#rank-map")

    def late_ranks(self, ranks, column):
        return [rank for rank in ranks if self.cell(rank, column)["colour"] == LATE]

    def test_it_opens_with_the_late_rank_marked_and_on_the_path(self):
        job = self.open_job({2: Fault("loader", 0.5, None)})
        self.assertLess(self.browser.one("#rank-map").rect["y"], self.browser.one("h1").rect["y"])
        self.assertEqual(self.late_ranks(range(4), 3), [2])
        step = self.browser.value("jobView.across.steps[jobView.open]")
        stalls = sum(end - start for rank, start, end, kind in step["path"] if (rank, kind) == (2, 1))
        self.assertAlmostEqual(stalls / 1000 / job.healthy_step, 0.5, delta=0.06)
        self.assertAlmostEqual(sum(end - start for _, start, end, _ in step["path"]) / step["ns"], 1, delta=0.02)
        self.assertEqual({part[4] for part in step["parts"]}, {2})
        self.assertIn("host stalls on rank 2", self.text(".across [role=status]"))
        self.point_at(2, 3).perform()
        self.assertRegex(self.text("#tip"), r"rank 2 on node2 .* Late by .* train\.py:88")

    def test_a_cell_opens_its_step_and_its_rank(self):
        self.open_job({rank: Fault("collector", 0.6, range(rank, 12, 4)) for rank in range(4)})
        for column in (2, 3):
            (late,) = self.late_ranks(range(4), column)
            self.point_at(late ^ 1, column).click().perform()
            self.browser.wait(f"byId('facts').textContent.startsWith('rank{late ^ 1}.')")
            self.assertIn(f"host stalls on rank {late}", self.text(".across [role=status]"))
            self.assertNotIn("report a folder", self.text("h1"))
        self.press("\ue014")  # the right arrow
        self.assertIn(f"host stalls on rank {(late + 1) % 4}", self.text(".across [role=status]"))

    def test_a_healthy_job_has_no_late_cell(self):
        self.open_job({}, layout="pipeline")
        self.assertEqual([self.late_ranks(range(4), column) for column in range(1, 6)], [[]] * 5)

    def test_one_late_rank_of_many_shows_and_has_a_timeline(self):
        self.open_job({101: Fault("slower_kernels", 0.5, None)}, ranks=128, steps=8, layers=1)
        self.assertEqual(self.late_ranks((0, 50, 101, 127), 2), [101])
        self.assertIn("rank101.cctrace", self.text("#facts"))
        self.assertEqual(len(self.browser.all("option")), 64)
        self.assertLess(self.browser.one("#job").rect["height"], 400)

    def test_a_hosts_name_stays_text(self):
        write_job(self.folder, {})
        path = self.folder / "traces/rank1.cctrace"
        trace = cctrace.read(path)
        trace["process"][0]["host"] = "<img src=x>"
        cctrace.write(path, trace)
        self.open("report", self.folder / "traces")
        self.point_at(1, 2).perform()
        self.assertIn("on <img src=x>", self.text("#tip"))


class JobExport(TraceTest):
    def links(self, *arguments):
        """For each arrow between collectives: its name, and the rank and kernel at each end."""
        events = json.loads(output_of("export", *arguments, "-o", "-"))["traceEvents"]
        names = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
        kernels, ends = defaultdict(list), defaultdict(list)
        for event in events:
            self.assertGreaterEqual(event.get("ts", 0), 0)
            if event.get("cat") == "kernel":
                kernels[event["pid"], event["tid"]].append(event)
        for event in events:
            if event.get("cat") == "collective":
                track = kernels[event["pid"], event["tid"]]
                (kernel,) = [each for each in track if each["ts"] <= event["ts"] < each["ts"] + each["dur"]]
                self.assertIn("nccl", kernel["name"])
                ends[event["id"], event["name"]].append({**kernel, "rank": int(names[event["pid"]].split()[-1][:-1])})
        return [(name, *pair) for (_, name), pair in ends.items()]

    def assert_end_together(self, links):
        for _, first, second in links:
            self.assertAlmostEqual(first["ts"] + first["dur"], second["ts"] + second["dur"], delta=60)

    def test_arrows_lead_from_the_late_rank_on_one_clock(self):
        write_job(self.folder, {2: Fault("loader", 0.5, None)}, steps=40, kernel=800, has_numbers=True)
        links = self.links(self.folder / "traces")
        ways = Counter((name, first["rank"], second["rank"]) for name, first, second in links)
        self.assertEqual(ways, {("all_reduce", 2, other): 40 for other in (0, 1, 3)})
        self.assert_end_together(links)

    def test_each_communicator_and_each_message_is_linked_by_itself(self):
        job, ranks = write_job(self.folder, {}, 8, "all_three", kernel=800)
        links = self.links(self.folder / "traces")
        meetings = ranks[0].meetings.values()
        self.assertEqual(len(links), sum(meeting.size - 1 for meeting in meetings))
        for name, first, second in links:
            axes = [a != b for a, b in zip(job.place(first["rank"]), job.place(second["rank"]))]
            self.assertEqual((sum(axes), axes[1]), (1, name == "send"))
        self.assert_end_together(links)

    def test_kernels_that_are_matched_by_order(self):
        write_job(self.folder, {1: Fault("loader", 0.5, None)}, has_numbers=False, opens_late=True, steps=16)
        links = self.links(self.folder / "traces")
        self.assertGreaterEqual(sum(first["rank"] == 1 for _, first, _ in links), 3 * 11)  # all windows hold 12 steps
        self.assert_end_together(links)

    def test_a_selection_links_only_what_it_holds(self):
        write_job(self.folder, {}, has_numbers=True)
        self.assertEqual(len(self.links(self.folder / "traces", "--step", 4)), 3)

    def test_one_rank_has_no_links(self):
        self.assertEqual(self.links(FIXTURES / "samples/event_wait.cctrace"), [])
