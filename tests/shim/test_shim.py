"""The shim against a stand-in for CUPTI: whatever goes wrong, the program's output and status stay its own."""

import os
import signal
import subprocess
import time
import unittest

import cctrace
from builder import TraceTest
from product import BUILD, CCSHIM, SHIM, output_of, report

APP = BUILD / "tests/shim/app"
STAND_IN = BUILD / "tests/shim/libstand_in.so"
STATUS = 7


@unittest.skipUnless(APP.exists(), "the shim needs a CUDA toolkit to build")
class Shim(TraceTest):
    def environment(self, **variables):
        # A sanitizer wants to be loaded first, and cannot follow the threads of a forked parent.
        sanitizer = "verify_asan_link_order=0:detect_leaks=0"
        return {"LD_PRELOAD": str(SHIM), "CCSHIM_CUPTI": str(STAND_IN), "ASAN_OPTIONS": sanitizer, **variables}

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

    def test_a_process_without_cuda_is_left_as_it_was(self):
        result = self.execute([APP, "count", "fork"])
        self.assertEqual((result.stdout.splitlines()[0], result.stderr, self.files()), ("threads 1", "", []))

    def test_a_recording_is_whole_and_named_at_exit(self):
        (line,) = self.run_app("start launch=1000")
        self.assertRegex(line, r"recorded 1000 kernels.*ccshim report ccshim\.app\.\d+\.cctrace$")
        result = report(self.only_trace(), "--range", "launches")
        self.assertEqual((result["complete"], len(result["kernels"])), (True, 1000))
        shape = [result["kernels"][0][key] for key in ("name", "grid", "registers", "shared_memory")]
        self.assertEqual(shape, ["empty", [3, 2, 1], 24, 512])

    def test_the_injection_variable_and_the_bare_name_work_too(self):
        self.run_app("start launch=5", LD_PRELOAD="", CUDA_INJECTION64_PATH=str(SHIM))
        self.run_app("start launch=5", LD_PRELOAD=SHIM.name, LD_LIBRARY_PATH=str(SHIM.parent))
        self.assertEqual([len(report(self.folder / name)["kernels"]) for name in self.files()], [5, 5])

    def test_threads_lose_nothing(self):
        self.run_app("start threads=2000")
        trace = cctrace.read(self.only_trace())
        self.assertEqual((len(trace["kernel"]), len(trace["call"]), trace["loss"]), (16000, 16000, []))

    def test_quiet_and_disabled(self):
        self.assertEqual((self.run_app("start launch=1", CCSHIM_DISABLE="1"), self.files()), ([], []))
        self.assertEqual((self.run_app("start launch=1", CCSHIM_QUIET="1"), len(self.files())), ([], 1))

    def test_no_cupti(self):
        self.assert_refused("Set CCSHIM_CUPTI", CCSHIM_CUPTI="/none/libcupti.so")
        self.assert_refused("lacks cupti", CCSHIM_CUPTI="libm.so.6")

    def test_another_tool(self):
        self.assert_refused("another tool holds CUPTI", STAND_IN_SUBSCRIBE="39")

    def test_cupti_that_fails(self):
        self.assert_refused("could not start", STAND_IN_SUBSCRIBE="999")
        self.assert_refused("could not trace GPU work", STAND_IN_ENABLE="15")

    def test_an_unwritable_path(self):
        self.assert_refused("Set CCSHIM_OUTPUT", CCSHIM_OUTPUT="/proc/none/trace")

    def test_a_write_that_fails_stops_only_the_recording(self):
        (line,) = self.run_app("limit=600 start launch=3000")
        self.assertIn("recording stopped", line)
        self.assertFalse(report(self.only_trace())["complete"])

    def test_names_follow_the_pattern_and_overwrite_nothing(self):
        for _ in range(2):
            self.run_app("start", CCSHIM_OUTPUT="rank%r.cctrace", RANK="3")
        self.run_app("start", CCSHIM_OUTPUT="traces/")
        self.assertRegex(" ".join(self.files()), r"^rank3\.1\.cctrace rank3\.cctrace traces/ccshim\.app\.\d+\.cctrace$")

    def test_lost_records_are_counted(self):
        self.assertIn("(12 records lost)", self.run_app("start launch=5", STAND_IN_DROPPED="12")[0])
        self.assertIn("12 records lost", output_of("report", self.only_trace()))

    def test_only_cudas_variables_are_kept(self):
        self.run_app("start", CUDA_LAUNCH_BLOCKING="1", CUDA_SECRET="x", TOKEN="y")
        self.assertEqual(cctrace.read(self.only_trace())["variable"], [{"name": "CUDA_LAUNCH_BLOCKING", "value": "1"}])

    def test_a_polling_loop_is_merged(self):
        self.run_app("start poll=5000")
        calls = cctrace.read(self.only_trace())["call"]
        self.assertEqual(sum(call["value"] for call in calls), 5000)
        self.assertLess(len(calls), 50)  # a thread that loses its core for a while begins a new record

    def test_a_call_that_blocked_has_its_stack(self):
        self.run_app("start free=1")
        self.assertIn(str(APP.resolve()), [frame["module"] for frame in cctrace.read(self.only_trace())["frame"]])

    def test_a_forked_child_writes_nothing(self):
        self.assertEqual(len(self.run_app("start launch=5 fork launch=5")), 1)
        self.assertEqual(len(report(self.only_trace())["kernels"]), 10)

    def test_cupti_is_flushed_only_when_a_context_or_the_process_ends(self):
        lines = self.run_app("start retain retain launch=5 release sleep=300 release", STAND_IN_LOG="1")
        self.assertEqual(lines[:-1], ["flush 0", "flush 1"])

    def test_after_a_kill_the_trace_opens_and_shows_the_call_that_hung(self):
        command, variables = [APP, "start", "launch=50", "free=60000"], self.environment(CCSHIM_FLUSH="1")
        with subprocess.Popen(command, cwd=self.folder, env=variables) as app:
            deadline = time.monotonic() + 30
            while time.monotonic() < deadline and not self.shows_the_free():
                time.sleep(0.1)
            app.kill()
        result = report(self.only_trace())
        self.assertTrue(self.shows_the_free())
        self.assertEqual((result["complete"], len(result["kernels"])), (False, 50))

    def shows_the_free(self):
        try:
            return any(call["name"] == "cuMemFree_v2" for call in cctrace.read(self.only_trace())["call"])
        except ValueError:  # not there yet, or in the middle of a write
            return False

    def test_it_needs_only_libc_and_exports_only_its_entry_points(self):
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", "--format=just-symbols", SHIM], text=True)
        self.assertEqual(symbols.split(), ["InitializeInjection", "InitializeInjectionNvtx2"])
        needed = subprocess.check_output(["objdump", "-p", SHIM], text=True)
        self.assertNotRegex(needed, r"NEEDED +(?! |libc\.|libdl|libpthread|ld-linux|lib(a|ub)san)")

    def run_verb(self, *arguments):
        return self.execute([CCSHIM, "run", *arguments], LD_PRELOAD="", PATH=os.environ["PATH"])

    def test_run_records_reports_and_passes_the_status_on(self):
        result = self.run_verb("-o", "mine.cctrace", "--", APP, "start", "launch=5")
        self.assertEqual((result.returncode, self.files()), (STATUS, ["mine.cctrace"]))
        self.assertRegex(result.stdout, r"^done\n\nGPU 0 .* 5 kernels on 1 stream")

    def test_run_when_things_go_wrong(self):
        cases = [
            (["no-such-program"], 127, "cannot run"),
            ([APP], STATUS, "never started CUDA"),
            ([APP, "start", "sleep=100", f"kill={signal.SIGTERM.value}"], 128 + signal.SIGTERM, "ended by signal"),
        ]
        for command, status, message in cases:
            result = self.run_verb("--", *command)
            self.assertEqual(result.returncode, status)
            self.assertIn(message, result.stderr)
