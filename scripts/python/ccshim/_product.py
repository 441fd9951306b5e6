"""Finds the command and the library that were installed with this package."""

from __future__ import annotations

import functools
import os
import shutil
from pathlib import Path


class Error(RuntimeError):
    """ccshim could not record, or could not read a trace. The message says why."""


@functools.cache
def command() -> Path:
    """A notebook's kernel often runs in an environment that is not on PATH, so that comes last."""
    lib = Path(__file__).resolve().parent.parent.parent.parent  # of TREE/lib/python3.N/site-packages/ccshim
    beside = shutil.which(str(lib.parent / "bin/ccshim")) if lib.name in ("lib", "lib64") else None
    found = beside or shutil.which("ccshim")
    if not found:
        raise Error("the command ccshim is neither beside this package nor on PATH. Install ccshim's wheel again.")
    return Path(found).resolve()


def library() -> Path:
    """The copy that was preloaded, if any, since two in one process would compete for CUPTI."""
    injected = Path(os.environ.get("CUDA_INJECTION64_PATH", ""))
    return injected if injected.name.startswith("libccshim") else command().parents[1] / "lib/libccshim.so"
