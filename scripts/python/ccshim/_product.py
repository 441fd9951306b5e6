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
    packages = Path(__file__).resolve().parents[1]
    trees = [packages]  # pip install --target
    if packages.parent.parent.name in ("lib", "lib64"):  # TREE/lib/python3.N/site-packages
        trees.append(packages.parents[2])
    found = shutil.which("ccshim", path=os.pathsep.join(str(tree / "bin") for tree in trees)) or shutil.which("ccshim")
    if not found:
        raise Error("the command ccshim is neither beside this package nor on PATH. Install ccshim's wheel again.")
    return Path(found).resolve()


def library() -> Path:
    """The copy that was preloaded, if any, since two in one process would compete for CUPTI."""
    injected = Path(os.environ.get("CUDA_INJECTION64_PATH", ""))
    return injected if injected.name.startswith("libccshim") else command().parents[1] / "lib/libccshim.so"
