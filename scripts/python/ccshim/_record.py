"""A window of recording, through the C library."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ._product import Error, library

EXTENSION = ".cctrace"
AFTER_TORCH_PROFILER = (
    " Once torch.profiler has run, it keeps CUPTI until the process ends. Record before it, set TEARDOWN_CUPTI=1"
    " before it, or give its exported trace to ccshim.report()."
)


def listen_to_nvtx() -> None:
    """Each library looks for a tool once, at its first range, which is usually long before a window opens."""
    with contextlib.suppress(Error):
        if library().exists():
            os.environ.setdefault("NVTX_INJECTION64_PATH", str(library()))


@functools.cache
def load_shim() -> ctypes.CDLL:
    try:
        shim = ctypes.CDLL(str(library()))
        shim.ccshim_record_start.argtypes = [ctypes.c_char_p]
        shim.ccshim_record_error.restype = shim.ccshim_record_path.restype = ctypes.c_char_p
    except (OSError, AttributeError) as error:
        raise Error(f"cannot record: {error}. Install ccshim's wheel again.") from None
    return shim


def last_error() -> Error:
    message = os.fsdecode(load_shim().ccshim_record_error())
    return Error(message + AFTER_TORCH_PROFILER if "holds CUPTI" in message and "torch" in sys.modules else message)


def set_aside(trace: Path) -> Path | None:
    """Frees the name, so that a cell that is run again reports its new trace. Returns where the old one went."""
    if not os.path.lexists(trace):
        return None
    if trace.suffix != EXTENSION or not trace.is_file():
        raise Error(f"{trace} exists, and is not a {EXTENSION} file. Give the trace another name.")
    names = (trace.with_suffix(f".{number}{EXTENSION}") for number in itertools.count(1))
    try:
        while True:
            with contextlib.suppress(FileExistsError):
                older = next(names)
                older.touch(exist_ok=False)  # reserved, since another rank may be doing the same
                return trace.replace(older)
    except OSError as error:
        raise Error(f"cannot give the earlier {trace} another name: {error.strerror}") from None


@contextlib.contextmanager
def record(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Records the CUDA work of all threads into `path` until the block ends, also by an exception.

    An earlier trace of that name is kept, with a number before its extension. Raises `Error` if it cannot record.
    """
    shim, trace, process = load_shim(), Path(path).absolute(), os.getpid()
    if "\0" in str(trace):
        raise ValueError("embedded null byte")
    older = set_aside(trace)
    if shim.ccshim_record_start(os.fsencode(trace).replace(b"%", b"%%")):
        if older:
            older.replace(trace)
        raise last_error()
    try:
        yield Path(os.fsdecode(shim.ccshim_record_path()))  # numbered, if another process took the name meanwhile
    finally:
        if os.getpid() == process and shim.ccshim_record_stop():  # the window of a forked child is its parent's
            raise last_error()
