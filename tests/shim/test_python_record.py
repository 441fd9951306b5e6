"""ccshim.record(), with nothing preloaded: in each version of Python, and in a Jupyter kernel."""

import json
import re
import subprocess
import textwrap
import unittest

import browser
import package
from page import RECORDING
from product import SHIM, report
from pythons import for_each_version
from stand_in import STAND_IN, ShimTest

PRELUDE = f"""
import ccshim, ctypes, os
driver, cuda = ctypes.CDLL({str(STAND_IN.with_name("libcuda.so.1"))!r}), ctypes.CDLL({str(STAND_IN)!r})
cuda.stand_in_initialise()
def launch(count):
    for _ in range(count):
        cuda.stand_in_launch()
def refusal(path):
    try:
        with ccshim.record(path):
            return "recorded"
    except ccshim.Error as error:
        return str(error)
launch(1)
"""


class PackageTest(ShimTest):
    def environment(self, **variables):
        return super().environment(**{"LD_PRELOAD": "", **package.VARIABLES, **variables})

    def kernels(self):
        reports = {name: report(self.folder / name) for name in self.files() if name.endswith(".cctrace")}
        self.assertEqual([name for name, found in reports.items() if not found["complete"]], [])
        return {name: len(found["kernels"]) for name, found in reports.items()}


class PythonRecord:
    def script(self, source, **variables):
        result = self.execute([self.python, "-c", PRELUDE + textwrap.dedent(source)], **variables)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def test_each_block_has_its_own_kernels_and_an_earlier_trace_is_kept(self):
        printed = self.script("""
            for count in (3, 5, 7):
                with ccshim.record("100%p é.cctrace") as path:
                    launch(count)
                launch(1)
                print(len(ccshim.report(path).kernels))""")
        self.assertEqual(printed.split(), ["3", "5", "7"])
        self.assertEqual(self.kernels(), {"100%p é.1.cctrace": 3, "100%p é.2.cctrace": 5, "100%p é.cctrace": 7})

    def test_an_exception_passes_and_the_trace_is_whole(self):
        printed = self.script("""
            try:
                with ccshim.record("a.cctrace"):
                    launch(4)
                    os.chdir("/")
                    raise KeyboardInterrupt
            except KeyboardInterrupt:
                print("passed")""")
        self.assertEqual((printed, self.kernels()), ("passed\n", {"a.cctrace": 4}))

    def test_a_refusal_says_why_and_loses_nothing(self):
        (self.folder / "train.py").write_text("source")
        printed = self.script("""
            print(refusal("train.py"))
            print(refusal("nowhere/a.cctrace"))
            with ccshim.record("a.cctrace"):
                launch(2)
                print(refusal("a.cctrace"))
                launch(2)""")
        self.assertRegex(printed, "train.py exists.*\n.*nowhere/a.cctrace.*No such file.*\n.*already")
        self.assertEqual((self.kernels(), (self.folder / "train.py").read_text()), ({"a.cctrace": 4}, "source"))

    def test_torch_profiler_is_named_when_cupti_is_taken(self):
        source = "import sys; print(refusal('a.cctrace')); sys.modules['torch'] = sys; print(refusal('a.cctrace'))"
        plain, with_torch = self.script(source, STAND_IN_SUBSCRIBE="39").splitlines()
        self.assertIn("holds CUPTI", plain)
        self.assertRegex(with_torch, "torch.profiler.*TEARDOWN_CUPTI=1")
        self.assertEqual(self.files(), [])

    def test_a_child_that_leaves_the_block_leaves_the_window_open(self):
        self.script("""
            import warnings
            warnings.filterwarnings("ignore", ".* is multi-threaded")  # as is any process that uses CUDA
            with ccshim.record("a.cctrace"):
                launch(2)
                if not os.fork():
                    raise SystemExit
                assert os.wait()[1] == 0
                launch(2)""")
        self.assertEqual(self.kernels(), {"a.cctrace": 4})

    def test_in_a_process_that_stands_by(self):
        self.script("with ccshim.record('a.cctrace'): launch(6)", LD_PRELOAD=str(SHIM), CCSHIM_STANDBY="1")
        self.assertEqual(self.kernels(), {"a.cctrace": 6})


for_each_version(PythonRecord, PackageTest, globals())


@unittest.skipUnless(package.NOTEBOOK_PYTHON.exists(), "no Jupyter kernel: make test-notebook installs one")
class Notebook(PackageTest):
    def run_cells(self, *cells):
        result = subprocess.run(
            [package.NOTEBOOK_PYTHON, package.NOTEBOOK],
            input=json.dumps([PRELUDE, *cells]),
            cwd=self.folder,
            env=self.environment(HOME=str(self.folder)),
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        outputs = json.loads(result.stdout)
        self.assertEqual([cell for cell in outputs if "error" in cell or "stderr" in cell], [])
        return outputs[1:]

    def test_a_cell_records_reports_and_fills_a_data_frame(self):
        cell = "with ccshim.record('step.cctrace'):\n    launch({})\nreport = ccshim.report('step.cctrace')\nreport"
        frame = "import pandas; print(pandas.DataFrame(report.kernels).groupby('name').size().to_dict())"
        first, again, printed, counted = self.run_cells(cell.format(20), cell.format(30), "print(report)", frame)
        self.assertIn("20 kernels", first["text/plain"])
        self.assertIn("30 kernels", again["text/plain"])
        self.assertEqual(printed, {"stdout": again["text/plain"] + "\n"})
        self.assertEqual(counted, {"stdout": "{'empty': 30}\n"})

    def test_a_finding_names_its_cell(self):
        loop = "for _ in range(20): cuda.stand_in_launch(); cuda.stand_in_free(5000)"
        _, shown = self.run_cells(f"with ccshim.record('a.cctrace'):\n    {loop}", "ccshim.report('a.cctrace')")
        (name,) = set(re.findall(r"(\d+\.py):2", shown["text/plain"]))
        for kind in ("text/plain", "text/html"):
            self.assertTrue(shown[kind].endswith(f"{name} is cell In[2]."), shown[kind][-100:])

    @unittest.skipIf(browser.MISSING, browser.MISSING)
    def test_the_page_draws_in_its_frame_and_names_stay_text(self):
        name = "\"></iframe></script><img src=x onerror=alert(1)>&amp;'é"
        self.trace.kernel(name, 10, 10, 12, 1000)
        self.trace.kernel("second", 10, 15, 1001, 2000)
        self.write(name='"><img>.cctrace')
        (shown,) = self.run_cells("""ccshim.report('"><img>.cctrace')""")
        page = self.folder / "notebook.html"
        page.write_text(f'<meta charset="utf-8"><body data-ready-at="1">{shown["text/html"] * 2}', encoding="utf-8")

        chromium = browser.Browser(1000, 1600)
        self.addCleanup(chromium.driver.quit)
        chromium.open(page)
        self.assertEqual([element.tag_name for element in chromium.all("body *")], ["iframe", "iframe"])
        for frame in chromium.all("iframe"):
            chromium.driver.switch_to.frame(frame)
            chromium.wait("document.body.dataset.readyAt")
            self.assertEqual(chromium.value(f"{RECORDING}.signatureOf(0).full_name"), name)
            self.assertEqual((chromium.all("img"), chromium.value("origin")), ([], "null"))
            self.assertTrue(chromium.one("#timelines canvas").is_displayed())
            chromium.driver.switch_to.default_content()
        self.assertEqual(chromium.console(), [])
