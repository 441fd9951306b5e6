"""Records the pairs afresh, and holds the predictions for the held-out half to their targets."""

import sys

import pairs
from product import BUILD, ROOT
from runs import Run


def record(folder):
    window = {"CCSHIM_PROFILER_API": "1"}
    in_python = [name for name in pairs.CHANGES if name.startswith("torch_")]
    Run(folder).execute([sys.executable, ROOT / "tests/gpu/programs/torch_pairs.py", *in_python], variables=window)
    for name in pairs.CHANGES:
        for side in () if name in in_python else ("before", "after"):
            variables = {**window, "CCSHIM_OUTPUT": str(folder / f"{name}.{side}.cctrace")}
            Run(folder / f"{name}.{side}").execute(
                [BUILD / "tests/gpu/programs/pairs", name, side], variables=variables
            )


def checks(folder):
    yield "predictions", lambda: pairs.check_targets(folder)
