"""Holds the answers to what each fix won on a GPU, untraced."""

import unittest

import score
from product import FIXTURES, ROOT

SHARED = ROOT.parent / "shared"
needs_shared = unittest.skipUnless(SHARED.exists(), "the shared folder is not here")


def outcomes(folder):
    return [score.judge_recording(folder, row) for row in score.read_table(folder / "cases.tsv")]


class Scores(unittest.TestCase):
    def assert_misses(self, folder, known):
        found = outcomes(folder)
        self.assertEqual({each.name for each in found if each.faults}, known)
        self.assertEqual([each.name for each in found if each.over_promises], [])

    def test_a_sample_for_each_cure(self):
        self.assert_misses(FIXTURES / "steps", {"keep_on_gpu", "shared_stream"})

    def test_the_programs_from_public_reports(self):
        self.assert_misses(FIXTURES / "held_out", {"scanner", "assembly", "relax", "upscaling"})

    @needs_shared
    def test_the_shared_cases(self):
        self.assert_misses(SHARED / "cases", set())

    @needs_shared
    def test_the_shared_workloads(self):
        self.assert_misses(SHARED / "workloads", set())
