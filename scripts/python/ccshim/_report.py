"""`ccshim report`, as an object."""

from __future__ import annotations

import functools
import html
import json
import linecache
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from ._product import Error, command

# Without allow-same-origin, the page's script cannot reach the notebook.
FRAME = (
    '<iframe title="ccshim report" sandbox="allow-scripts" srcdoc="{}"'
    ' style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
)


def identify(paths: list[Path]) -> list[tuple[int, int, int]] | None:
    """What changes when one of these files is written or replaced. None if one is missing."""
    try:
        return [(status.st_ino, status.st_size, status.st_mtime_ns) for status in map(os.stat, paths)]
    except OSError:
        return None


def name_cells(text: str) -> str:
    """A Jupyter kernel gives each cell's code a file name that is a hash. Says which cell each in `text` is."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    label = getattr(getattr(shell, "compile", None), "format_code_name", lambda _: None)
    cells = {Path(file).name: cell[1] for file in list(linecache.cache) if (cell := label(file))}
    return " ".join(f"{name} is cell {cell}." for name, cell in cells.items() if f"{name}:" in text)


class Report:
    """What `report` returns. It prints as the command's text, and a notebook shows it as the page."""

    def __init__(self, paths: list[Path], options: list[str]) -> None:
        self._paths, self._options, self._identity = paths, options, identify(paths)
        printed = self._run()
        sys.stderr.write(printed.stderr)
        self._cells = name_cells(printed.stdout)
        self._text = f"{printed.stdout}{self._cells}".rstrip("\n")
        self.json: dict[str, Any] = json.loads(self._run("--json").stdout)
        self.findings: list[dict[str, Any]] = self.json["findings"]

    @property
    def kernels(self) -> list[dict[str, Any]]:
        """A row for each kernel, in the order of their starts."""
        return self._operations["kernels"]

    @property
    def copies(self) -> list[dict[str, Any]]:
        """A row for each copy and set, in the order of their starts."""
        return self._operations["copies"]

    @functools.cached_property
    def html(self) -> str:
        """The page, as a whole document that works offline."""
        return self._read_again("--html", "-")

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return FRAME.format(html.escape(self.html)) + html.escape(self._cells)

    @functools.cached_property
    def _operations(self) -> dict[str, list[dict[str, Any]]]:
        found = json.loads(self._read_again("--json", "--kernels"))
        return {key: found[key] for key in ("kernels", "copies")}

    def _read_again(self, *options: str) -> str:
        """The rows and the page can be large, so they are made when first used."""
        if identify(self._paths) != self._identity:
            names = ", ".join(map(str, self._paths))
            raise Error(f"{names} has changed since this report was made. Call ccshim.report() again.")
        return self._run(*options).stdout

    def _run(self, *options: str) -> subprocess.CompletedProcess[str]:
        arguments = [str(command()), "report", *self._options, *options, *map(str, self._paths)]
        result = subprocess.run(
            arguments, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace", check=False
        )
        if result.returncode:
            raise Error(result.stderr.strip().removeprefix("ccshim: ") or f"ccshim ended with {result.returncode}")
        return result


def report(
    path: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    step: int | None = None,
    range: str | None = None,
    device: int | None = None,
    start: str | None = None,
    end: str | None = None,
) -> Report:
    """Analyses traces, or a folder of them, from ccshim, PyTorch, JAX or Nsight Systems.

    The keywords narrow it as the command's options do; `start` and `end` are --from and --to, such as "1.5s".
    Raises `Error` if a trace cannot be read.
    """
    chosen = {"step": step, "range": range, "device": device, "from": start, "to": end}
    options = [word for name, value in chosen.items() if value is not None for word in (f"--{name}", str(value))]
    return Report([Path(each).absolute() for each in (path, *more)], options)
