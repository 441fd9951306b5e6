"""Starts each of the analyzer's threads. `make test` runs this under ThreadSanitizer too."""

import gzip
import json
import os
import pty
import subprocess

from builder import TraceTest
from product import CCSHIM, FIXTURES, ccshim, output_of, synthetic

STEPS = FIXTURES / "steps/reuse_memory.slow.cctrace"
BEFORE, AFTER = FIXTURES / "samples/implicit_sync.cctrace", FIXTURES / "samples/implicit_sync.fixed.cctrace"


class AnalyzerThreads(TraceTest):
    def assert_repeats(self, *arguments):
        first, second = ccshim(*arguments), ccshim(*arguments)
        self.assertEqual((first.returncode, second.returncode), (0, 0), first.stderr + second.stderr)
        self.assertTrue(first.stdout)
        self.assertEqual(first.stdout, second.stdout)

    def test_every_reader_gives_the_same_twice(self):
        events = json.loads(gzip.decompress((FIXTURES / "pytorch/launch_latency.json.gz").read_bytes()))
        several_blocks = self.folder / "long.json.gz"  # the next is unpacked while one is parsed
        several_blocks.write_bytes(gzip.compress(json.dumps(events, indent=128).encode()))
        nsight = FIXTURES / "nsight/launch_latency.sqlite.gz"
        for path in (STEPS, synthetic(self.folder, 1000), several_blocks, nsight):
            with self.subTest(path.name):
                self.assert_repeats("report", "--json", "--kernels", path)

    def test_every_verb_gives_the_same_twice(self):
        for arguments in (
            ("report", *FIXTURES.glob("samples/time_slice.[0-9]*"), "--html", "-"),
            ("why", BEFORE, "second"),
            ("export", STEPS, "-o", "-"),
            ("whatif", STEPS),
            ("whatif", BEFORE, "--streams", 2, "--html", "-"),
            ("diff", BEFORE, AFTER),
            ("check", AFTER, "--baseline", BEFORE),
        ):
            with self.subTest(arguments[0]):
                self.assert_repeats(*arguments)

    def test_a_data_run_gives_the_same_twice(self):
        self.assert_repeats("report", "--json", synthetic(self.folder, 5000), synthetic(self.folder, 3000, data=True))

    def test_a_folder_gives_the_same_twice(self):
        for path in (STEPS, BEFORE, AFTER):
            (self.folder / path.name).symlink_to(path)
        self.assert_repeats("report", "--json", self.folder)

    def test_the_progress_meter_changes_no_result(self):
        terminal, standard_error = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, standard_error)
        command = [CCSHIM, "report", STEPS]
        shown = subprocess.run(command, stdout=subprocess.PIPE, stderr=standard_error, text=True, check=True)
        self.assertEqual(shown.stdout, output_of("report", STEPS))
