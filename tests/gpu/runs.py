"""Runs programs and keeps what they left, so that checks can be repeated on a machine without a GPU."""

import json
import os
import subprocess
from pathlib import Path

from product import SHIM

TIME_LIMIT_S = 240


class Run:
    def __init__(self, folder):
        self.folder = Path(folder)

    def execute(self, command, traced=True, variables=None, stdin=""):
        self.folder.mkdir(parents=True)
        environment = {**os.environ, **({"LD_PRELOAD": str(SHIM)} if traced else {}), **(variables or {})}
        result = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIME_LIMIT_S,
            check=False,
        )
        for name in ("stdout", "stderr", "returncode"):
            (self.folder / name).write_text(str(getattr(result, name)))

    @property
    def stdout(self):
        assert (self.folder / "returncode").read_text() == "0", f"{self.folder} failed: {self.stderr}"
        return (self.folder / "stdout").read_text()

    @property
    def ending(self):
        return int((self.folder / "returncode").read_text()), (self.folder / "stdout").read_text()

    @property
    def kept_report(self):
        """In place of a trace that is too large to keep."""
        return json.loads(next(self.folder.glob("*.json")).read_text())

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text()

    @property
    def traces(self):
        return sorted(self.folder.glob("*.cctrace"))

    def numbers(self, label):
        """The numbers on each line of output that begins with `label`."""
        lines = [line.split() for line in self.stdout.splitlines()]
        return [[float(n) if "." in n else int(n) for n in words[1:]] for words in lines if words[:1] == [label]]
