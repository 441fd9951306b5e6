"""Data runs that were recorded on an H100, by tests/gpu/check_races.py and check_schedules.py."""

import unittest

from product import FIXTURES, json_of, report

FOLDER = FIXTURES / "data"
# The streams, and the share of a step that the program won, untraced, by obeying the schedule.
WON = {"towers": (2, 0.313), "experts": (4, 0.677), "graph": (4, 0.649)}


def races(name):
    return report(FOLDER / f"{name}.data")["data"]["races"]


class RecordedData(unittest.TestCase):
    def test_pytorchs_races_have_their_lines_and_their_missing_call(self):
        found = races("torch_races")
        lines = [tuple(race[side]["site"]["line"] for side in ("earlier", "later")) for race in found]
        self.assertEqual(lines, [(15, 19), (24, 27), (33, 36)])
        for race, call in zip(found, ("record_stream", "wait_stream", "wait_stream")):
            self.assertIn(call, race["advice"])

    def test_a_pool_and_a_graph(self):
        self.assertEqual([(race["reuse"], race["doubt"]) for race in races("early_free")], [(True, None)])
        self.assertIn("an edge from produce to consume", races("graph_race")[0]["advice"])

    def test_mended_programs_are_not_accused(self):
        for name in ("torch_races", "early_free", "no_poll"):
            self.assertEqual(races(f"{name}.fixed"), [], name)

    def test_a_schedule_is_predicted_to_win_what_it_won(self):
        for name, (streams, won) in WON.items():
            files = FOLDER / f"{name}.cctrace", FOLDER / f"{name}.data"
            self.assertEqual(report(*files)["findings"][0]["basis"], "proved")
            predicted = json_of("whatif", *files, "--streams", streams)["predicted_gain_share"]
            self.assertAlmostEqual(predicted, won, delta=0.02, msg=name)
