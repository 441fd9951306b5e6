"""ccshim.report() gives what the command gives."""

import os
import shutil
import sys
from unittest import mock

import package
from builder import TraceTest
from product import FIXTURES, ROOT, json_of, output_of, report

sys.path.insert(0, str(ROOT / "scripts/python"))
with mock.patch.dict(os.environ, package.VARIABLES):  # the import finds the command, and sets a variable
    import ccshim

TRAINING, SAMPLE = FIXTURES / "pairs/torch_pinned_batches.before.cctrace", FIXTURES / "samples/host_sync.cctrace"


class PythonReport(TraceTest):
    def test_text_findings_rows_and_page_are_the_commands(self):
        for path in (TRAINING, FIXTURES / "pytorch/host_sync.json.gz"):
            ours, commands = ccshim.report(path), report(path)
            self.assertEqual(f"{ours}\n", output_of("report", path))
            self.assertEqual(ours.json, json_of("report", path))
            self.assertTrue(ours.findings and ours.kernels)
            for key in ("findings", "kernels", "copies"):
                self.assertEqual(getattr(ours, key), commands[key])
            self.assertEqual(ours.html, output_of("report", path, "--html", "-"))

    def test_keywords_narrow_it(self):
        whole = len(ccshim.report(TRAINING, device=0).kernels)
        for keywords, options in [
            ({"step": 3}, ["--step=3"]),
            ({"start": "680ms", "end": "700ms"}, ["--from=680ms", "--to=700ms"]),
        ]:
            kernels = ccshim.report(TRAINING, **keywords).kernels
            self.assertEqual(kernels, report(TRAINING, *options)["kernels"])
            self.assertTrue(0 < len(kernels) < whole)

    def test_names_are_never_options_or_commands(self):
        name = "--json $(touch x); é"
        self.trace.range(name, 5, 20)
        self.trace.kernel("inside", 10, 10, 12, 1000)
        self.trace.kernel("outside", 10, 30, 1001, 2000)
        self.write(name=f"{name}.cctrace")
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        found = ccshim.report(f"{name}.cctrace", range=name)
        os.chdir("/")
        self.assertEqual([kernel["name"] for kernel in found.kernels], ["inside"])

    def test_several_traces_and_a_folder(self):
        for path in (TRAINING, SAMPLE):
            shutil.copy(path, self.folder)
        self.assertEqual(len(ccshim.report(self.folder).json["ranks"]), 2)
        self.assertEqual(ccshim.report(TRAINING, SAMPLE).kernels, report(TRAINING, SAMPLE)["kernels"])

    def test_an_error_has_the_commands_words(self):
        with self.assertRaisesRegex(ccshim.Error, "missing.cctrace.*No such file"):
            ccshim.report(self.folder / "missing.cctrace")
        with self.assertRaisesRegex(ccshim.Error, "soon"):
            ccshim.report(SAMPLE, start="soon")

    def test_a_report_never_mixes_two_recordings(self):
        path = shutil.copy(SAMPLE, self.folder)
        used, unused = ccshim.report(path), ccshim.report(path)
        kernels = used.kernels
        shutil.copy(TRAINING, path)
        self.assertEqual((used.kernels, unused.findings), (kernels, used.findings))
        with self.assertRaisesRegex(ccshim.Error, "has changed"):
            len(unused.kernels)
