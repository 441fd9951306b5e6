"""The samples, recorded by Nsight Systems and torch.profiler, never get a verdict that conflicts with ccshim's."""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import expectations
from product import BUILD, FIXTURES, ROOT
from runs import Run

NSYS = os.environ.get("NSYS") or shutil.which("nsys")
SAMPLES = sorted([*expectations.VERDICTS, *expectations.FINDINGS])
# Its second process would be a fork of one that has started CUDA.
NOT_IN_PYTHON = ["time_slice"]


def record(folder):
    assert NSYS, "no nsys on the PATH, and NSYS is not set"
    libraries = [BUILD / f"tests/gpu/samples/{name}.so" for name in SAMPLES if name not in NOT_IN_PYTHON]
    Run(folder / "pytorch").execute(
        [sys.executable, ROOT / "tests/gpu/programs/profile_samples.py", *libraries], traced=False
    )
    profile = [NSYS, "profile", "--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none", "--export=sqlite"]
    profile += ["--trace-fork-before-exec=true"]
    # nsys takes seconds before and after a sample's few milliseconds; the lock keeps the samples themselves apart.
    commands = {name: [*profile, "-o", name, "flock", folder / "lock", BUILD / "samples" / name] for name in SAMPLES}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: Run(folder / "nsys" / name).execute(commands[name], traced=False), SAMPLES))


def checks(folder):
    for name in SAMPLES:
        ours = sorted((FIXTURES / "samples").glob(f"{name}.[0-9c]*"))
        yield (
            f"{name}, Nsight Systems",
            partial(expectations.check_agreement, ours, folder / f"nsys/{name}/{name}.sqlite"),
        )
        if name not in NOT_IN_PYTHON:
            yield (
                f"{name}, torch.profiler",
                partial(expectations.check_agreement, ours, folder / f"pytorch/{name}.json.gz"),
            )
