"""Jobs that were recorded over real NCCL, judged as the GPU suite judges them."""

import unittest

import real_jobs
from product import FIXTURES

JOBS = FIXTURES / "jobs"


class RealJobs(unittest.TestCase):
    def test_planted_faults(self):
        for job in real_jobs.KEPT:
            with self.subTest(job):
                real_jobs.check_fault(JOBS, *job)

    def test_hangs(self):
        for hang in real_jobs.HANGS:
            with self.subTest(hang):
                real_jobs.check_hang(JOBS, *hang)

    def test_pytorchs_traces(self):
        real_jobs.check_other_tool(JOBS / "pytorch")

    def test_nsights_exports(self):
        real_jobs.check_other_tool(JOBS / "nsight")
