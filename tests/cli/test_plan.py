import csv
import json
import unittest

from product import ROOT, ccshim, output_of

WORKED_CASES = ROOT.parent / "shared/occupancy.tsv"


def arguments(gpu, *kernels):
    return ["plan", "--gpu", *gpu.split(), *(word for kernel in kernels for word in ("--kernel", kernel))]


def plan(gpu, *kernels):
    return json.loads(output_of(*arguments(gpu, *kernels), "--json"))


class Plan(unittest.TestCase):
    @unittest.skipUnless(WORKED_CASES.exists(), "../shared/occupancy.tsv is not here")
    def test_the_worked_cases(self):
        for case in csv.DictReader(WORKED_CASES.read_text().splitlines(), delimiter="\t"):
            shape = ",".join(f"{key}={case[key]}" for key in ("grid", "block", "regs", "smem"))
            with self.subTest(gpu=case["gpu"], shape=shape):
                (kernel,) = plan(f"{case['gpu']} --sms {case['sms']}", shape)["kernels"]
                self.assertEqual(kernel["blocks_per_sm"], int(case["blocks_per_sm"]))
                self.assertEqual("+".join(kernel["limits"]), case["limits"])
                self.assertAlmostEqual(kernel["occupancy"], float(case["occupancy"]), delta=0.0001)
                self.assertAlmostEqual(kernel["waves"], float(case["waves"]), delta=0.005)

    def test_what_overlap_can_win(self):
        cases = [
            ("k4000", ["grid=400,block=32,regs=33"] * 4, False, 3 / 28),
            ("gtx-480", ["grid=5,block=16x16,regs=32"] * 2, True, 0.5),
            ("gtx-480", ["grid=60,block=256,regs=32"] * 2, False, 0),
            ("rtx-3090", ["grid=90,block=64,regs=106", "grid=85,block=64,regs=106"], True, 0.5),
            ("8800-gtx", ["grid=1,block=64,regs=10"] * 2, False, 0),
            ("k620", ["grid=1,block=32,regs=16,smem=32k"] * 6, True, 5 / 6),
            ("k620", ["grid=1,block=32,regs=16,smem=32769"] * 6, False, 4 / 6),
            ("h100", ["grid=1,block=32"] * 129, False, 127 / 129),
        ]
        for gpu, kernels, together, gain in cases:
            with self.subTest(gpu=gpu, kernel=kernels[0]):
                result = plan(gpu, *kernels)
                self.assertEqual(result["resident_together"], together)
                self.assertAlmostEqual(result["max_gain"], gain)

    def test_the_nearest_change_that_helps(self):
        hints = {
            "grid=448,block=128,regs=33": "32 registers instead of 33 gives 100%, but may spill and run slower.",
            "grid=400,block=32,regs=33": "Blocks of 64 threads instead of 32 give 50%.",
            "grid=400,block=256,smem=24577": "24,576 bytes of shared memory instead of 24,577 gives 25%.",
            "grid=33,block=256": "A grid of 32 blocks would save the last wave.",
        }
        for shape, hint in hints.items():
            self.assertIn(hint, output_of(*arguments("k4000", shape)))

    def test_refusals_give_the_reason(self):
        cases = [
            ("sm_10 --sms 16", "grid=16,block=288,regs=29", "allows 256 threads"),
            ("h100", "grid=1,block=1024,regs=65", "too many registers"),
            ("h100", "grid=1,block=1025", "at most 1024 threads"),
            ("h100", "grid=1,block=65536x65536x1", "at most 1024 threads"),
            ("h100", "grid=1,block=32,smem=228k", "at most 232448 bytes"),
            ("k4000", "grid=1,block=32,regs=64", "at most 63 registers"),
            ("gtx-480", "grid=70000,block=32", "a grid is at most"),
            ("h100", "grid=0,block=32", "cannot read 'grid'"),
            ("h100", "grid=1,block=32,regs=-1", "cannot read 'regs'"),
            ("h100", "grid=1,blocks=32", "cannot read 'blocks'"),
            ("h100", "grid=1", "needs both"),
            ("sm_30", "grid=1,block=32", "--sms"),
            ("h1000", "grid=1,block=32", "no GPU is known"),
        ]
        for gpu, shape, reason in cases:
            result = ccshim(*arguments(gpu, shape))
            self.assertEqual((result.returncode, result.stdout), (2, ""), shape)
            self.assertIn(reason, result.stderr)
