"""A running copy of programs/windows.cu, and the requests that are made of it. What they did is kept as notes."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time

from product import BUILD, CCSHIM, SHIM

WINDOWS = BUILD / "tests/gpu/programs/windows"
PATIENCE_S = 30
EMPTY_TRACE_SIZE = 2000  # bytes, at most


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.01)


class Request:
    """`ccshim record`, in the background."""

    def __init__(self, folder, pid, *options, command=CCSHIM, **how):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([command, "record", str(pid), *options], cwd=folder, **pipes, **how)
        self.began = time.monotonic()

    def outcome(self):
        try:
            stdout, stderr = self.process.communicate(timeout=PATIENCE_S)
        finally:
            self.process.kill()
        seconds = time.monotonic() - self.began
        return {"status": self.process.returncode, "stdout": stdout, "stderr": stderr, "seconds": seconds}


class Subject:
    def __init__(self, folder):
        self.folder, self.notes, self.process = folder, {}, None

    def start(self, *command, **variables):
        """`command` ends in the program, or in something that starts it."""
        environment = {**os.environ, "WINDOWS_SHIM": str(SHIM), **variables}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, "start_new_session": True}
        with (self.folder / "stderr").open("w") as errors:
            self.process = subprocess.Popen(command, cwd=self.folder, env=environment, stderr=errors, **pipes)
        self.pid = int(self.line().removeprefix("ready "))

    def run(self, work, *options):
        self.start(CCSHIM, "run", "--report=none", *options, "--", WINDOWS, work)

    def line(self):
        if not select.select([self.process.stdout], [], [], PATIENCE_S)[0]:
            raise TimeoutError(f"the program said nothing for {PATIENCE_S} s")
        return self.process.stdout.readline().decode().strip()

    def ask(self, line):
        self.process.stdin.write(f"{line}\n".encode())
        return self.line()

    def do(self, *lines):
        for line in lines:
            if (answer := self.ask(line)) != "ok":
                raise ChildProcessError(f"{line}: {answer or 'the program has ended'}")

    def request(self, name, duration=None, pid=None):
        options = ["-o", name, "--report=none", *([f"--duration={duration}"] if duration else [])]
        return Request(self.folder, pid or self.pid, *options)

    def record(self, name, duration=None, pid=None):
        self.notes[name] = self.request(name, duration, pid).outcome()

    def open_window(self, name, duration):
        """Returns the request once work has been recorded."""
        request = self.request(name, duration)
        trace = self.folder / name  # it is made before CUPTI is switched on
        wait_until(lambda: trace.exists() and trace.stat().st_size > EMPTY_TRACE_SIZE, f"work in {name}")
        self.do("rounds 2")
        return request

    def resources(self):
        with open(f"/proc/{self.pid}/statm") as memory:
            resident = int(memory.read().split()[1]) * os.sysconf("SC_PAGESIZE")
        return {"resident": resident, **{kind: len(os.listdir(f"/proc/{self.pid}/{kind}")) for kind in ("fd", "task")}}

    def has_cupti(self):
        with open(f"/proc/{self.pid}/maps") as maps:
            return "libcupti" in maps.read()

    def finish(self):
        self.process.stdin.close()
        self.notes["last words"] = self.notes.get("last words", []) + list(iter(self.line, ""))
        self.notes["status"] = self.process.wait(PATIENCE_S)

    def __enter__(self):
        self.folder.mkdir(parents=True)
        self.began = time.monotonic()
        return self

    def __exit__(self, kind, error, _):
        try:
            if error:
                raise error
            self.finish()
        except (OSError, ValueError, subprocess.TimeoutExpired) as failure:
            self.notes["failure"] = f"{failure!r}; status {self.process and self.process.poll()}"
        finally:
            if self.process:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self.process.pid, signal.SIGKILL)
                self.process.wait()
            self.notes["seconds"] = time.monotonic() - self.began
            (self.folder / "notes.json").write_text(json.dumps(self.notes, indent=1))
        return True
