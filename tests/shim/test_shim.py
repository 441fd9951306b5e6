"""The shim against a stand-in for CUPTI: whatever goes wrong, the program's output and status stay its own."""

import signal
import subprocess

import cctrace
from product import CCSHIM, SHIM, output_of, report
from stand_in import APP, STATUS, ShimTest


class Recording(ShimTest):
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

    def test_quiet_and_disabled(self):
        self.assertEqual((self.run_app("start launch=1", CCSHIM_DISABLE="1"), self.files()), ([], []))
        self.assertEqual((self.run_app("start launch=1", CCSHIM_QUIET="1"), len(self.files())), ([], 1))

    def test_no_cupti(self):
        self.assert_refused("Set CCSHIM_CUPTI", CCSHIM_CUPTI="/none/libcupti.so")
        self.assert_refused("lacks cupti", CCSHIM_CUPTI="libm.so.6")

    def test_cupti_that_fails(self):
        self.assert_refused("could not trace GPU work", STAND_IN_ENABLE="15")

    def test_versions_that_are_not_known(self):
        self.assert_refused("too old", STAND_IN_VERSION="17")
        self.assertEqual(len(self.run_app("start launch=1", STAND_IN_VERSION="18")), 1)
        warning, recorded = self.run_app("start launch=1", STAND_IN_VERSION="140000")
        self.assertRegex(warning + recorded, "warning: .*140000.*recorded 1 kernel")

    def test_an_unwritable_path(self):
        self.assert_refused("Set CCSHIM_OUTPUT", CCSHIM_OUTPUT="/proc/none/trace")

    def test_names_follow_the_pattern_and_overwrite_nothing(self):
        for _ in range(2):
            self.run_app("start", CCSHIM_OUTPUT="rank%r.cctrace", RANK="3")
        self.run_app("start", CCSHIM_OUTPUT="traces/")
        self.assertRegex(" ".join(self.files()), r"^rank3\.1\.cctrace rank3\.cctrace traces/ccshim\.app\.\d+\.cctrace$")

    def test_a_planted_link_is_not_followed(self):
        (self.folder / "trace.cctrace").symlink_to("victim")
        self.run_app("start", CCSHIM_OUTPUT="trace.cctrace")
        self.assertEqual(self.files(), ["trace.1.cctrace"])

    def test_each_launcher_gives_its_rank(self):
        for rank, variable in enumerate(["RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"]):
            self.run_app("start launch=1", CCSHIM_OUTPUT="%r.%h.%p.cctrace", **{variable: str(rank)})
        for rank, name in enumerate(self.files()):
            (row,) = report(self.folder / name)["ranks"]
            self.assertEqual(name, f"{rank}.{row['host']}.{row['pid']}.cctrace")
            self.assertEqual(row["rank"], rank)

    def test_doctor_gives_a_remedy_for_each_problem(self):
        variables = {"CCSHIM_DELAY": "soon", "CUDA_INJECTION64_PATH": "/other.so", "CCSHIM_OUTPUT": "/none/trace"}
        result = self.execute([CCSHIM, "doctor"], LD_PRELOAD="", CCSHIM_CUPTI="/none/libcupti.so", **variables)
        for words in [
            "CCSHIM_DELAY is 'soon'",
            "another tool (/other.so). Unset",
            "write to /none/",
            "set CCSHIM_CUPTI",
        ]:
            self.assertIn(words, result.stdout)
        self.assertNotIn("Ready", result.stdout)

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
        self.assertIn(str(APP.resolve()), [frame["file"] for frame in cctrace.read(self.only_trace())["stack"]])

    def test_it_needs_only_libc_and_exports_only_its_entry_points(self):
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", "--format=just-symbols", SHIM], text=True)
        self.assertEqual(
            sorted(symbols.split()),
            [
                "InitializeInjection",
                "InitializeInjectionNvtx2",
                "InitializeInjectionNvtxExtension",
                "__asan_default_options",
                "__lsan_default_suppressions",
                "__tsan_default_suppressions",
                *(f"ccshim_record_{name}" for name in ("error", "path", "start", "stop")),
            ],
        )
        needed = subprocess.check_output(["objdump", "-p", SHIM], text=True)
        self.assertNotRegex(needed, r"NEEDED +(?! |libc\.|libdl|libpthread|ld-linux|lib(a|ub)san)")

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
