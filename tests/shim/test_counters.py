"""`run --counters` against a stand-in for CUPTI's sampling. The program copies built traces into place."""

import fcntl
import itertools
import os
import signal
import struct
import subprocess
import sys
import time
import unittest

import cctrace
from builder import USES, TraceTest
from product import BUILD, CCSHIM, ROOT, SHIM, report
from stand_in import APP, STAND_IN, STATUS, ShimTest

DRIVER = BUILD / "tests/counters/libcuda.so.1"
MILLISECOND = 10**6
SEEDS = itertools.count(os.getpid() << 8)
# Builds a trace whose microsecond 0 is the program's start. Each test adds its own lines.
PROGRAM = """
import os, signal, sys, time
import builder, cctrace
builder.ORIGIN = time.time_ns()
UUID = sys.argv[1]
trace = builder.Builder(os.getpid())
trace.tables["device"][0]["uuid"] = UUID + "00"
def now():
    return (time.time_ns() - builder.ORIGIN) / 1000
def work(seconds, **more):
    start = now()
    time.sleep(seconds)
    trace.kernel("work", 8 + more.get("device", 0), start, start, now(), **more)
def write(name="a.cctrace", more=b""):
    trace.tables["chunk"] = [{"time": time.time_ns(), "monotonic_time": time.monotonic_ns()}]
    cctrace.write(name + ".plain", trace.tables)
    with open(name, "wb") as file, open(name + ".plain", "rb") as plain:
        file.write(plain.read() + more)
    for variable in ("CCSHIM_TRACE_LIST", "CCSHIM_COUNTERS_LIST"):
        with open(os.environ.get(variable, os.devnull), "a") as listing:
            listing.write(os.path.abspath(name) + "\\0")
def until(condition):
    limit = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.01)
def log():
    return open("log0").read().split()
"""


@unittest.skipUnless(DRIVER.exists(), "ccshim-counters needs a toolkit of CUDA 12.6 or later to build")
class CountersTest(TraceTest):
    def setUp(self):
        super().setUp()
        seed = next(SEEDS) % 2**31  # tests that run side by side must not share a GPU
        self.uuid = struct.pack("<i", seed).hex().ljust(30, "0")
        self.variables = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(ROOT / "tests/support"),
            "LD_LIBRARY_PATH": str(DRIVER.parent),
            "CCSHIM_CUPTI": str(DRIVER),
            "STAND_IN_FOLDER": str(self.folder),
            "STAND_IN_SEED": str(seed),
            "ASAN_OPTIONS": ShimTest.SANITIZER,
        }

    def start(self, *arguments, **variables):
        options = {"cwd": self.folder, "env": {**self.variables, **variables}, "text": True, "start_new_session": True}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([CCSHIM, *arguments], **pipes, **options)

    def start_script(self, script, *options, **variables):
        program = ["env", "LD_PRELOAD=", sys.executable, "-c", PROGRAM + script, self.uuid]
        return self.start("run", "--report=none", "--counters", *options, "--", *program, **variables)

    def finish(self, process, status=0):
        """Returns the lines on standard error."""
        errors = process.communicate(timeout=60)[1]
        self.assertEqual(process.returncode, status, errors)
        return errors.splitlines()

    def run_script(self, script="work(0.1); write()", *options, **variables):
        return self.finish(self.start_script(script, *options, **variables))

    def read(self, name="a.cctrace"):
        """Its own bytes must be as the program left them."""
        self.assertTrue((self.folder / name).read_bytes().startswith((self.folder / f"{name}.plain").read_bytes()))
        return cctrace.read(self.folder / name)

    def await_file(self, name):
        limit = time.monotonic() + 30
        while not (self.folder / name).exists():
            self.assertLess(time.monotonic(), limit)
            time.sleep(0.01)

    def assert_covered(self, trace, kernels, device=0, interval=MILLISECOND):
        """Samples lie end to end over each of the kernels, and nowhere else."""
        starts = [row["start"] for row in trace["counter"] if row["device"] == device]
        wanted = []
        for kernel in kernels:
            first = max(start for start in starts if start <= kernel["start"])
            wanted += range(first, kernel["start"] + kernel["duration"], interval)
        self.assertEqual(starts, wanted)
        self.assertIn({"device": device, "lost": 0, "others": 0, "refusal": ""}, trace["counting"])

    def assert_loss_counted(self, trace):
        (kernel,), (counting,) = trace["kernel"], trace["counting"]
        self.assertGreater(counting["lost"], 0)
        self.assertAlmostEqual(counting["lost"] + len(trace["counter"]), kernel["duration"] / MILLISECOND, delta=4)


class Counters(CountersTest):
    def test_samples_cover_the_work_from_the_programs_first_moment(self):
        self.assertEqual(self.run_script("work(1); write()"), [])  # the image is cleared twice in that time
        trace = self.read()
        self.assert_covered(trace, trace["kernel"])
        shares = {tuple((row[use] - 1) / 100 for use in USES) for row in trace["counter"]}
        self.assertEqual(shares, {(90, 80, 70, 60, 50, 40, 30, 20, 10, 5.25)})
        packets = {((row["pcie_to_device"] - 1) / 256, (row["pcie_to_host"] - 1) / 256) for row in trace["counter"]}
        self.assertEqual(packets, {(4000, 8000)})  # without headers, requests, and the sampler's 144,712 bytes
        result = report(self.folder / "a.cctrace")
        self.assertEqual((result["complete"], result["warnings"]), (True, []))
        self.assertEqual((self.folder / "log0").read_text().split(), ["start", "stop"])

    def test_a_sample_that_clearing_cuts_in_two_is_counted_as_lost(self):
        self.run_script("work(1.5); write()", STAND_IN_BUSY="1")
        self.assertEqual({row["sms"] for row in self.read()["counter"]}, {9001})
        self.assert_loss_counted(self.read())

    def test_the_interval_can_be_set(self):
        self.run_script("work(0.1); write()", "--counters-interval", "5ms")
        self.assert_covered(self.read(), self.read()["kernel"], interval=5 * MILLISECOND)

    def test_a_bad_interval_is_refused_before_the_program_runs(self):
        for interval in ("1us", "1s", "often", ""):
            (line,) = self.finish(self.start_script("write()", "--counters-interval", interval), 2)
            self.assertRegex(line, f"'{interval}' is not a time from")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_gpus_are_matched_by_uuid_and_only_those_that_worked_get_rows(self):
        script = """
trace.tables["device"][0]["uuid"] = UUID + "02"
trace.gpu(1, UUID + "00"); trace.gpu(2, UUID + "01")
work(0.05); work(0.05, device=1, context=2); write()"""
        self.assertEqual(self.run_script(script, STAND_IN_GPUS="3"), [])
        trace = self.read()
        self.assertEqual({(row["device"], row["sms"]) for row in trace["counter"]}, {(0, 9201), (1, 9001)})
        for device in (0, 1):
            self.assert_covered(trace, [trace["kernel"][device]], device)

    def test_every_process_of_a_launcher_gets_its_own_times(self):
        self.run_script("work(0.05); write(); trace.tables['kernel'].clear(); work(0.05); write('b.cctrace')")
        for trace in map(self.read, ("a.cctrace", "b.cctrace")):
            self.assert_covered(trace, trace["kernel"])

    def test_pauses_get_no_samples_except_under_work_that_outlasts_its_window(self):
        script = """
work(0.1); closed = now() - 50000; time.sleep(0.1); work(0.1)
trace.add("pause", **{"from": builder.at(closed), "until": trace.tables["kernel"][1]["start"] + 10**7}); write()"""
        self.run_script(script)
        self.assert_covered(self.read(), self.read()["kernel"])

    def test_a_finished_trace_gets_its_counters_while_the_program_runs(self):
        self.run_script("work(0.05); write(); until(lambda: os.stat('a.cctrace')[6] > os.stat('a.cctrace.plain')[6])")
        self.assert_covered(self.read(), self.read()["kernel"])

    def test_the_gpu_is_left_alone_during_a_delay_and_after_the_window(self):
        script = """
until(lambda: log() == ["start", "stop", "start"]); time.sleep(0.05); work(0.05); write()
until(lambda: log() == ["start", "stop", "start", "stop"])"""
        self.assertEqual(self.run_script(script, "--delay=7s", "--duration=1s"), [])
        self.assertTrue(self.read()["counter"])

    def test_a_metric_that_is_unknown_or_needs_another_pass_is_left_out(self):
        self.run_script(STAND_IN_LACKS="Triage")
        self.assertEqual([use for use in USES if not self.read()["counter"][0][use]], ["fma", "fp64"])

    def test_other_processes_are_noted(self):
        self.run_script(STAND_IN_PROCESSES="3")
        self.assertEqual(self.read()["counting"][0]["others"], 2)

    def test_sampling_resumes_after_an_overflow_and_counts_what_it_lost(self):
        script = """
start = now(); until(lambda: len(log()) == 3); time.sleep(0.1)
trace.kernel("work", 8, start, start, now()); write()"""
        self.assertEqual(self.run_script(script, STAND_IN_OVERFLOW="2000"), [])
        trace = self.read()
        self.assert_loss_counted(trace)
        self.assertGreaterEqual(
            trace["counter"][-1]["start"] + MILLISECOND, trace["kernel"][0]["start"] + trace["kernel"][0]["duration"]
        )

    def test_a_size_cap_holds(self):
        script = "work(0.5); trace.add('thread', name=os.urandom(32768).hex()); write()\n"
        script += "room = int((61500 - os.stat('a.cctrace.plain')[6]) / 1.03)\n"
        script += "trace.add('thread', name=os.urandom(room).hex()); write('b.cctrace')"
        (line,) = self.run_script(script, "--max-size=64KB")
        self.assertRegex(line, "b.cctrace has reached --max-size")
        self.assertLessEqual((self.folder / "b.cctrace").stat().st_size, 64000)
        self.assert_loss_counted(self.read("b.cctrace"))


class CountersAfterMishaps(CountersTest):
    def assert_left_alone(self, more=b""):
        self.assertEqual(
            (self.folder / "a.cctrace").read_bytes(), (self.folder / "a.cctrace.plain").read_bytes() + more
        )

    def test_a_killed_programs_trace_gets_them_and_stays_cut_short(self):
        script = """
work(0.05); del trace.tables["end"]; write(more=cctrace.frame_chunk(os.urandom(5000))[:-9])
os.kill(os.getpid(), signal.SIGKILL)"""
        self.finish(self.start_script(script), 128 + signal.SIGKILL)
        self.assert_covered(self.read(), self.read()["kernel"])
        (warning,) = report(self.folder / "a.cctrace")["warnings"]
        self.assertIn("is cut short", warning)

    def test_they_are_added_when_the_whole_job_is_signalled(self):
        for number in (signal.SIGINT, signal.SIGKILL):
            name = f"{number}.cctrace"
            script = f"work(0.05); del trace.tables['end']; write('{name}'); open('{name}.ready', 'w'); time.sleep(60)"
            process = self.start_script(script)
            self.await_file(f"{name}.ready")
            os.killpg(process.pid, number)
            process.communicate(timeout=60)  # until the sampler too has closed standard error
            self.assertTrue(self.read(name)["counter"])

    def test_a_trace_that_is_still_written_is_left_alone(self):
        with open(self.folder / "a.cctrace", "wb"):
            script = f"work(0.05); del trace.tables['end']; trace.tables['process'][0]['pid'] = {os.getpid()}; write()"
            (line,) = self.run_script(script)
        self.assertRegex(line, "no counters in .*a.cctrace: its process still runs")
        self.assert_left_alone()

    def test_a_damaged_trace_is_left_alone(self):
        more = b"junk" + cctrace.frame_chunk(cctrace.encode_content({}, 1))
        (line,) = self.run_script(f"work(0.05); write(more={more!r})")
        self.assertRegex(line, "it is damaged")
        self.assert_left_alone(more)

    def test_a_trace_that_cannot_grow_stays_whole(self):
        script = """
import resource
work(0.05); del trace.tables["end"]; trace.add("thread", name=os.urandom(30000).hex()); write()
children = open(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read().split()
(sampler,) = [int(pid) for pid in children if "libexec" in os.readlink(f"/proc/{pid}/exe")]
resource.prlimit(sampler, resource.RLIMIT_FSIZE, (os.stat("a.cctrace")[6] + 20,) * 2)"""
        self.assertRegex(self.run_script(script, "--counters-interval=100ms")[0], "cannot add .*: File too large")
        self.assert_left_alone()

    def test_a_sampler_that_dies_harms_nothing(self):
        (line,) = self.run_script(STAND_IN_CRASH="0")
        self.assertRegex(line, "no counters: the sampler crashed")
        self.assert_left_alone()
        (line,) = self.run_script("work(0.5); write()", STAND_IN_CRASH="300")
        self.assertRegex(line, "the sampler (of counters was ended by signal 9|crashed)")
        self.assert_left_alone()


class CountersRefused(CountersTest):
    def assert_refused(self, reason, **variables):
        (line,) = self.run_script(**variables)
        self.assertRegex(line, f"^ccshim: no counters.*{reason}")
        trace = self.read()
        self.assertEqual(trace["counter"], [])
        self.assertRegex(trace["counting"][0]["refusal"], reason)
        self.assertTrue(report(self.folder / "a.cctrace")["complete"])
        return line

    def test_without_permission(self):
        line = self.assert_refused("may not read them.*CAP_PERFMON", STAND_IN_ERROR="35", STAND_IN_GPUS="3")
        self.assertIn("GPU 0, 1, 2:", line)

    def test_beside_another_profiler(self):
        with open(self.folder / "lock0", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.assert_refused("another profiler holds them.*dcgmi profile --pause")

    def test_on_an_unknown_chip(self):
        self.assert_refused("known on the chip GH100.*newer", STAND_IN_LACKS="_")

    def test_under_an_older_cupti(self):
        self.assert_refused("older than CUDA 12.6.*CCSHIM_CUPTI", CCSHIM_CUPTI=str(STAND_IN))

    def test_after_an_unknown_error(self):
        self.assert_refused("cuptiPmSamplingGetCounterAvailability gave error 999", STAND_IN_ERROR="999")

    def test_without_a_gpu(self):
        self.assert_refused("no GPU can be used", STAND_IN_GPUS="0")

    def test_on_a_gpu_that_only_the_program_sees(self):
        self.uuid = "f" * 30
        self.assert_refused("could not see this GPU")

    def test_doctor_tries_them(self):
        def verdict(**variables):
            lines = self.start("doctor", **variables).communicate(timeout=60)[0].splitlines()
            return "\n".join(line for line in lines if line[8:].startswith("counters"))

        self.assertRegex(verdict(STAND_IN_GPUS="2"), "^ok .*GPU 0 gives 12 of 12\nok .*GPU 1 gives 12 of 12$")
        self.assertRegex(verdict(STAND_IN_ERROR="35"), "^note .*will give none. GPU 0: .*CAP_PERFMON")

    def test_the_real_shims_trace_takes_the_reason(self):
        program = ["env", f"CCSHIM_CUPTI={STAND_IN}", "LD_LIBRARY_PATH=", APP, "start", "launch=5"]
        self.finish(self.start("run", "--counters", "-o", "a.cctrace", "--", *program, STAND_IN_GPUS="0"), STATUS)
        result = report(self.folder / "a.cctrace")
        self.assertEqual((result["complete"], len(result["kernels"])), (True, 5))
        self.assertIn("no GPU", cctrace.read(self.folder / "a.cctrace")["counting"][0]["refusal"])


class CountersOnRequest(CountersTest):
    """With the real shim, whose stand-in's GPU has a UUID of zeros."""

    def start_app(self, *options):
        self.variables["STAND_IN_SEED"] = "0"
        program = ["env", f"CCSHIM_CUPTI={STAND_IN}", "LD_LIBRARY_PATH=", f"APP_SHIM={SHIM}", APP, "obey"]
        app = self.start("run", "--report=none", "-o", "run.cctrace", *options, "--", *program)
        self.addCleanup(app.kill)
        self.tell(app, "start" if "--standby" in options else "start device")
        return app

    def tell(self, app, steps):
        for step in steps.split():
            print(step, file=app.stdin, flush=True)
            self.assertEqual(app.stdout.readline(), "ok\n")

    def record(self, app, *options):
        """Returns its standard error, and the counters, which its own report must have had."""
        process = self.start("record", str(app.pid), "-o", "asked.cctrace", *options)
        text, errors = process.communicate(timeout=60)
        self.assertEqual(process.returncode, 0, errors)
        self.assertIn("by hardware counters", text)
        return errors, self.counters("asked.cctrace")

    def counters(self, name):
        result = report(self.folder / name)
        self.assertTrue(result["complete"], result["warnings"])
        trace = cctrace.read(self.folder / name)
        return {"samples": len(trace["counter"]), "lost": trace["counting"][0]["lost"]}

    def test_record_samples_for_its_window(self):
        app = self.start_app("--standby")
        self.tell(app, "background=1")
        self.assertGreater(self.record(app, "--duration=500ms", "--counters")[1]["samples"], 0)
        self.finish(app, STATUS)

    def test_every_trace_of_a_ring_gets_those_of_the_run(self):
        app = self.start_app("--keep-last=1h", "--on-stall=1s", "--counters")
        self.tell(app, "launch=5 sleep=1500 background=1")
        self.await_file("run.stall1.cctrace")
        self.assertGreater(self.record(app)[1]["samples"], 1000)
        self.finish(app, STATUS)
        for name in ("run.stall1.cctrace", "run.cctrace"):
            self.assertGreater(self.counters(name)["samples"], 1000)

    def test_a_ring_that_was_not_sampled_says_what_it_lacks(self):
        app = self.start_app("--keep-last=1h")
        self.tell(app, "launch=5 sleep=300 background=1")
        errors, counters = self.record(app, "--duration=500ms", "--counters")
        self.assertIn("the time that was kept has no counters", errors)
        self.assertGreater(counters["lost"], 250)
        self.finish(app, STATUS)


class SharedCounters(CountersTest):
    def start_holder(self):
        holder = self.start_script("open('holds', 'w'); until(lambda: os.path.exists('leave'))")
        self.await_file("holds")
        return holder

    def test_ranks_on_one_gpu_share_its_session(self):
        holder = self.start_holder()
        ranks = [self.start_script(f"work(0.2); write('{rank}.cctrace')") for rank in range(2)]
        for rank, process in enumerate(ranks):
            self.assertEqual(self.finish(process), [])
            self.assert_covered(self.read(f"{rank}.cctrace"), self.read(f"{rank}.cctrace")["kernel"])
        (self.folder / "leave").touch()
        self.finish(holder)
        self.assertEqual((self.folder / "log0").read_text().split(), ["start", "stop"])

    def test_a_rank_takes_over_from_one_that_ends(self):
        holder = self.start_holder()
        script = "open('leave', 'w'); until(lambda: len(log()) == 3); time.sleep(0.05); work(0.1); write()"
        self.assertEqual(self.run_script(script), [])
        self.finish(holder)
        self.assert_covered(self.read(), self.read()["kernel"])
