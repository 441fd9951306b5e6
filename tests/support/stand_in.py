"""Runs the shim in a test program, against a stand-in for CUPTI."""

import os
import subprocess
import unittest

from builder import TraceTest
from product import BUILD, CCSHIM, SHIM

APP = BUILD / "tests/shim/app"
STAND_IN = BUILD / "tests/shim/libstand_in.so"
STATUS = 7


@unittest.skipUnless(APP.exists(), "the shim needs a CUDA toolkit to build")
class ShimTest(TraceTest):
    # A sanitizer wants to be loaded first, and cannot follow the threads of a forked parent. Some tests load two
    # copies of the stand-in on purpose.
    SANITIZER = "verify_asan_link_order=0:detect_leaks=0:detect_odr_violation=0"

    def environment(self, **variables):
        return {"LD_PRELOAD": str(SHIM), "CCSHIM_CUPTI": str(STAND_IN), "ASAN_OPTIONS": self.SANITIZER, **variables}

    def execute(self, command, **variables):
        options = {"cwd": self.folder, "env": self.environment(**variables), "capture_output": True, "text": True}
        return subprocess.run(command, timeout=60, check=False, **options)

    def run_app(self, steps, **variables):
        """Returns the lines on standard error."""
        result = self.execute([APP, *steps.split()], **variables)
        self.assertEqual((result.returncode, result.stdout), (STATUS, "done\n"), result.stderr)
        return result.stderr.splitlines()

    def files(self):
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*") if path.is_file())

    def only_trace(self):
        (name,) = self.files()
        return self.folder / name

    def assert_refused(self, advice, **variables):
        (line,) = self.run_app("start launch=5", **variables)
        self.assertRegex(line, f"^ccshim: not recording: .*{advice}")
        self.assertEqual(self.files(), [])

    def run_verb(self, *arguments):
        return self.execute([CCSHIM, "run", *arguments], LD_PRELOAD="", PATH=os.environ["PATH"])
