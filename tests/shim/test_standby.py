"""Standing by, the ring, and `ccshim record`."""

import os
import shutil
import signal
import socket
import subprocess
import time
import unittest
from pathlib import Path

import cctrace
from product import CCSHIM, SHIM, report
from stand_in import APP, STAND_IN, STATUS, ShimTest

FULL, NOBODY, SECOND = 2, 65534, 10**9


class RunningProgram(ShimTest):
    def launch(self, command, environment, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(command, cwd=self.folder, env=environment, text=True, **pipes, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def start(self, steps="start", **variables):
        app = self.launch([APP, "obey"], self.environment(APP_SHIM=str(SHIM), **variables))
        self.tell(app, steps)
        return app

    def tell(self, app, steps):
        for step in steps.split():
            print(step, file=app.stdin, flush=True)
            self.assertEqual(app.stdout.readline(), "ok\n")

    def finish(self, app):
        """Returns the lines on standard error."""
        output, errors = app.communicate(timeout=60)
        self.assertEqual((app.returncode, output), (STATUS, "done\n"), errors)
        return errors.splitlines()

    def record(self, *arguments):
        return self.execute([CCSHIM, "record", *map(str, arguments)], LD_PRELOAD="")

    def begin_recording(self, app, *options):
        """Returns once the window is open."""
        command = [CCSHIM, "record", str(app.pid), "--duration", "1h", *options]
        requester = self.launch(command, self.environment(LD_PRELOAD=""))
        self.assertRegex(requester.stderr.readline(), f"^ccshim: recording pid {app.pid} to /")
        return requester

    def end_recording(self, requester, status=0):
        requester.send_signal(signal.SIGINT)
        output, errors = requester.communicate(timeout=60)
        self.assertEqual(requester.returncode, status, errors)
        return output + errors

    def await_trailer(self, name):
        deadline = time.monotonic() + 60
        while not (name in self.files() and (self.folder / name).stat().st_size > 24 and self.rows(name)["end"]):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def rows(self, name):
        return cctrace.read(self.folder / name)

    def kernels(self, name, *options):
        result = report(self.folder / name, *options)
        self.assertTrue(result["complete"], result["warnings"])
        return len(result["kernels"])


class Standby(RunningProgram):
    def start(self, steps="start", **variables):
        return super().start(steps, **{"CCSHIM_STANDBY": "1", **variables})

    def test_until_asked_it_loads_no_cupti_and_takes_no_descriptor_or_signal(self):
        cupti = shutil.copy(STAND_IN, self.folder / "libcupti.so.13")
        apps = [self.start("start launch=5", CCSHIM_CUPTI=str(cupti), CCSHIM_DISABLE=off) for off in "01"]
        standing, plain = (Path(f"/proc/{app.pid}") for app in apps)
        self.assertNotIn("libcupti", (standing / "maps").read_text())
        self.assertEqual(os.listdir(standing / "fd"), os.listdir(plain / "fd"))
        caught = [int((each / "status").read_text().split("SigCgt:")[1].split()[0], 16) for each in (standing, plain)]
        self.assertEqual(*(mask % 2**31 for mask in caught))  # the next two are libc's own, for threads
        self.assertEqual((self.finish(apps[0]), self.files()), ([], ["libcupti.so.13"]))

    def test_it_records_and_reports_as_often_as_asked(self):
        app = self.start("start push launch=50")
        for count in (3, 4):
            requester = self.begin_recording(app, "-o", f"{count}.cctrace")
            self.tell(app, f"launch={count}")
            self.assertRegex(self.end_recording(requester), f"^GPU 0 .* {count} kernels on 1 stream")
            self.tell(app, "launch=50")
            self.assertEqual(self.kernels(f"{count}.cctrace", "--range", "outer"), count)
        self.assertEqual(self.finish(app), [])

    def test_a_duration_and_the_children_of_run(self):
        script = f"for rank in 0 1; do {APP} start background=1 obey <&3 & done 3<&0; wait"
        run = self.launch([CCSHIM, "run", "--standby", "--", "/bin/sh", "-c", script], self.environment(LD_PRELOAD=""))
        deadline = time.monotonic() + 60
        while (result := self.record(run.pid, run.pid, "--duration", "300ms")).stderr.count("recording pid") < 2:
            self.assertLess(time.monotonic(), deadline)
        self.assertEqual(result.returncode, 0, result.stderr)
        for line in result.stderr.splitlines()[:2]:
            rows = self.rows(line.split()[-1])
            starts = [call["start"] for call in rows["call"] if call["name"] == "cuLaunchKernel"]
            self.assertLess(max(starts) - rows["pause"][0]["until"], 0.3 * SECOND + 1)
        self.assertEqual(run.communicate(timeout=60), ("done\n" * 2, ""))

    def test_a_process_that_cannot_be_asked_gets_the_reason(self):
        for words, app in {
            "was not started with the shim": self.start(LD_PRELOAD=""),
            "has not started CUDA yet": self.start("launch=1"),
            "does not stand by": self.start(CCSHIM_STANDBY=""),
        }.items():
            result = self.record(app.pid)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertRegex(result.stderr, f"^ccshim: pid {app.pid} .*{words}")

    def test_bad_arguments(self):
        for words, arguments in {
            "needs the pid": [],
            "not a pid": ["./app"],
            "no process with pid": [2**31 - 1],
            "not a time": [os.getpid(), "--duration", "soon"],
            "cannot write the report": [os.getpid(), "--report", "none/report.txt"],
        }.items():
            result = self.record(*arguments)
            self.assertEqual(result.returncode, 2)
            self.assertIn(words, result.stderr)
        for options in ("--standby --delay=1s", "--on-stall=1s", "--keep-last=0", "--keep-last=1s --max-files=0"):
            result = self.run_verb(*options.split(), "--", APP)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assert_refused("does not go with", CCSHIM_KEEP_LAST="1s", CCSHIM_DURATION="1s")
        self.assert_refused("needs CCSHIM_KEEP_LAST", CCSHIM_ON_STALL="1s")

    @unittest.skipUnless(os.geteuid() == 0, "needs root, to be another user")
    def test_another_user_is_refused(self):
        app = self.start()
        child = os.fork()
        if not child:
            os._exit(refusal_as_another_user(app.pid))
        self.assertEqual((os.waitpid(child, 0)[1], self.files()), (0, []))

    def test_a_request_that_overlaps_is_refused_and_spoils_nothing(self):
        app = self.start()
        first = self.begin_recording(app)
        self.tell(app, "launch=2 record=1")
        second = self.record(app.pid)
        self.tell(app, "launch=3")
        self.end_recording(first)
        self.assertEqual((second.returncode, self.kernels(self.only_trace().name)), (2, 5))
        for refusal in (second.stderr, *self.finish(app)):
            self.assertIn("busy with another request", refusal)

    def test_a_requester_that_dies_ends_its_window(self):
        app = self.start()
        requester = self.begin_recording(app, "-o", "a.cctrace")
        self.tell(app, "launch=2")
        requester.kill()
        self.await_trailer("a.cctrace")
        self.assertEqual((self.kernels("a.cctrace"), self.finish(app)), (2, []))

    def test_the_requester_hears_what_went_wrong_and_the_program_does_not(self):
        app = self.start()
        result = self.record(app.pid, "-o", "/proc/none/trace")
        self.assertRegex(result.stderr, "cannot create /proc/none/trace.*Name a folder")
        requester = self.begin_recording(app, "-o", "a.cctrace")
        self.tell(app, f"disk={FULL} launch=2")
        self.assertIn("No space left", requester.communicate(timeout=60)[1])
        self.assertEqual((result.returncode, requester.returncode, self.finish(app)), (2, 2, []))
        self.assertEqual(len(self.rows("a.cctrace")["process"]), 1)

    def test_only_a_window_of_the_programs_own_gives_up_the_subscription(self):
        app = self.start(STAND_IN_LOG="1")
        for _ in range(2):
            self.assertEqual(self.record(app.pid, "--duration", "10ms", "--report", "none").returncode, 0)
        self.tell(app, "record=1 launch=2 stop")
        lines = [line for line in self.finish(app) if line in ("disable 10", "unsubscribe 0")]
        self.assertEqual((lines, self.kernels("1.cctrace")), (3 * ["disable 10"] + ["unsubscribe 0"], 2))

    def test_it_can_take_cupti_at_the_start_and_keep_it(self):
        cupti = shutil.copy(STAND_IN, self.folder / "libcupti.so.13")
        app = self.start(CCSHIM_STANDBY="attached", CCSHIM_CUPTI=str(cupti))
        self.assertIn("libcupti", Path(f"/proc/{app.pid}/maps").read_text())
        app = self.start("start launch=5 record=1 launch=2 stop", CCSHIM_STANDBY="attached", STAND_IN_LOG="1")
        lines = self.finish(app)
        self.assertEqual((lines.count("enable 10"), "unsubscribe 0" in lines, self.kernels("1.cctrace")), (1, False, 2))

    def test_another_tool_prevents_a_window(self):
        result = self.record(self.start(STAND_IN_SUBSCRIBE="39").pid)
        self.assertEqual((result.returncode, self.files()), (2, []))
        self.assertIn("another tool holds CUPTI", result.stderr)

    def test_a_fork_and_an_exit_in_a_window(self):
        app = self.start("start close=100")
        requester = self.begin_recording(app)
        self.tell(app, "launch=2 fork=1 fork=2 launch=3")
        self.assertEqual(self.finish(app), [])
        self.assertIn("5 kernels on 1 stream", requester.communicate(timeout=60)[0])
        self.assertEqual((requester.returncode, self.kernels(self.only_trace().name)), (0, 5))


def refusal_as_another_user(pid):
    """0 if the shim itself refuses, as it must for a requester that is not ccshim record."""
    try:
        os.setuid(NOBODY)
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.connect(f"\0ccshim.{os.stat('/proc/self/ns/pid').st_ino}.{pid}")
            return int(b"only the process's own user or root" not in connection.recv(1000))
    except OSError:
        return 2


class Ring(RunningProgram):
    def start(self, steps="start", **variables):
        return super().start(steps, **{"CCSHIM_KEEP_LAST": "1s", "CCSHIM_OUTPUT": "ring.cctrace", **variables})

    def test_the_last_seconds_are_written_on_request_and_at_exit(self):
        app = self.start("start launch=50 sleep=1100 launch=1")
        self.assertEqual(self.files(), [])
        self.assertRegex(self.record(app.pid).stdout, "^GPU 0 .* 1 kernel on 1 stream")
        self.tell(app, "sleep=1100 launch=1 sleep=2500")  # time without work does not count
        self.assertRegex(self.finish(app)[0], "recorded 1 kernel.*ring.cctrace$")
        self.assertEqual(
            {name: self.kernels(name) for name in self.files()}, {"ring.asked.cctrace": 1, "ring.cctrace": 1}
        )

    def test_it_has_what_its_rows_need_from_long_before(self):
        early = "start device push event=2 graphs=3 replay=0 free=1 capture=1 sleep=2700 withhold=1 launch=1 sleep=100"
        self.finish(self.start(f"{early} withhold=0 capture=0 mark replay=1 free=1 pop"))
        rows = self.rows("ring.cctrace")
        self.assertEqual([len(rows[table]) for table in ("device", "stream", "node", "edge")], [1, 1, 40, 19])
        self.assertEqual([call["value"] for call in rows["call"] if call["name"] == "cuEventCreate"], [2])
        self.assertLess(rows["process"][0]["start"] - min(call["start"] for call in rows["call"]), 1000)
        self.assertTrue({row["stack"] for row in rows["caller"]} <= {frame["id"] for frame in rows["stack"]})
        self.assertEqual(self.kernels("ring.cctrace", "--range", "outer"), 20)

    def test_it_keeps_what_a_plain_recording_does(self):
        steps = "start launch=30000 modules=5 graphs=2 replay=1 poll=3 free=1 register=4"
        self.run_app(steps, CCSHIM_OUTPUT="plain.cctrace")
        self.run_app(steps, CCSHIM_OUTPUT="ring.cctrace", CCSHIM_KEEP_LAST="1h")
        plain, ring = self.rows("plain.cctrace"), self.rows("ring.cctrace")
        for table, columns in {"kernel": "name grid_x graph_node", "range": "name domain", "edge": "node"}.items():
            values = [{tuple(row[key] for key in columns.split()) for row in rows[table]} for rows in (plain, ring)]
            self.assertEqual(*values)
        self.assertEqual(self.kernels("ring.cctrace"), 30025)

    def test_its_memory_is_capped_and_the_newest_is_kept(self):
        self.finish(self.start("start steady=3000 modules=1", CCSHIM_KEEP_LAST="1h", CCSHIM_MAX_SIZE="64KB"))
        self.assertLess((self.folder / "ring.cctrace").stat().st_size, 80_000)
        self.assertIn(self.kernels("ring.cctrace"), range(2000, 50000))
        self.assertEqual(self.rows("ring.cctrace")["kernel"][-1]["name"], "compiled_0")

    def test_a_request_may_add_what_follows(self):
        app = self.start("start launch=2", CCSHIM_KEEP_LAST="1h")
        requester = self.begin_recording(app, "-o", "asked.cctrace")
        self.tell(app, "launch=3")
        self.assertIn("5 kernels on 1 stream", self.end_recording(requester))

    def test_run_reports_the_trace_at_exit(self):
        result = self.run_verb("--keep-last", "1h", "--", APP, "start", "launch=5")
        self.assertEqual(result.returncode, STATUS)
        self.assertIn("5 kernels on 1 stream", result.stdout)

    def test_a_stall_is_written_once_with_what_came_before_and_after(self):
        app = self.start("start sleep=1500", CCSHIM_KEEP_LAST="1h", CCSHIM_ON_STALL="1s")
        self.assertEqual(self.files(), [])  # nothing has been launched yet
        self.tell(app, "launch=5 sleep=1500 background=1")
        self.await_trailer("ring.stall1.cctrace")
        self.assertRegex(self.finish(app)[0], "the GPU stalled for over 1000 ms.*ring.stall1.cctrace$")
        starts = sorted(kernel["start"] for kernel in self.rows("ring.stall1.cctrace")["kernel"])
        self.assertGreater(starts[5] - starts[4], 1.4 * SECOND)

    def test_a_call_that_stalls_beside_a_busy_gpu(self):
        app = self.start("start launch=1 background=1 free=1500", CCSHIM_ON_STALL="1s")
        self.await_trailer("ring.stall1.cctrace")
        self.assertIn("cuMemFree_v2 stalled", self.finish(app)[0])
        self.assertRegex(
            report(self.folder / "ring.stall1.cctrace")["warnings"][0], r"because cudaFree stalled for [\d.]+ s"
        )

    def test_a_hang_is_written_while_it_lasts(self):
        app = self.start("start launch=5 withhold=1 launch=2", CCSHIM_KEEP_LAST="1h", CCSHIM_ON_STALL="1s")
        print("synchronize=60000", file=app.stdin, flush=True)
        self.await_trailer("ring.stall1.cctrace")
        (stuck,) = report(self.only_trace())["stuck"]
        self.assertEqual((stuck["call"], stuck["work"]), ("cudaStreamSynchronize", [{"name": "empty", "count": 2}]))

    def test_only_the_latest_stalls_are_kept(self):
        app = self.start("start launch=1", CCSHIM_ON_STALL="100ms", CCSHIM_MAX_FILES="2")
        deadline = time.monotonic() + 60
        while "ring.stall4.cctrace" not in self.files():
            self.assertLess(time.monotonic(), deadline)
            self.tell(app, "launch=1 sleep=200")
        self.finish(app)
        self.assertEqual((len(self.files()), "ring.stall2.cctrace" in self.files()), (3, False))
