"""The part of check_windows.py that uses the Python package: PyTorch beside torch.profiler, and a Jupyter kernel."""

import json
import sys
from functools import partial
from importlib.util import find_spec

import package
from product import ROOT
from runs import Run

PLANS = ["train,train,profile", "record,record,profile", "profile,record,profile"]
PLANS += ["ask_for_teardown,record,profile,pause,record,profile,pause,record"]
CELLS = [
    "import ccshim, pandas, torch\nx = torch.zeros(1000, device='cuda').add_(1)",
    "with ccshim.record('step.cctrace'):\n    for _ in range(20):\n        x.add_(1)\n        x[0].item()",
    "report = ccshim.report('step.cctrace')\nreport",
    "print(len(pandas.DataFrame(report.kernels)), report.findings[0]['site']['line'], x[0].item())",
]


def jobs(folder):
    how = {"traced": False, "variables": package.VARIABLES}
    script = [sys.executable, ROOT / "tests/gpu/programs/torch_windows.py", *PLANS]
    found = [partial(Run(folder / "torch").execute, script, **how)]
    if find_spec("ipykernel"):
        notebook = [sys.executable, package.NOTEBOOK]
        found.append(partial(Run(folder / "notebook").execute, notebook, stdin=json.dumps(CELLS), **how))
    return found


def results_of(run):
    assert json.loads(run.stdout) == [0] * len(PLANS), run.stderr
    return [json.loads((run.folder / f"{plan}.json").read_text()) for plan in PLANS]


def windows_hold_the_steps(run):
    (*_, profiled, loss), (*windows, _, recorded_loss), *_ = results_of(run)
    for window in windows:
        assert window["complete"] and window["kernels"] == window["in ranges"] == profiled["kernels"], (
            window,
            profiled,
        )
        assert window["files"] == ["torch_windows.py"], window["files"]
    assert recorded_loss == loss
    return f"{profiled['kernels']} kernels, as torch.profiler counts them"


def profiler_follows_a_window(run):
    alone, after, *_ = results_of(run)
    assert after[2] == alone[2] and alone[2]["kernels"] > 0, (after[2], alone[2])


def window_after_the_profiler_is_refused(run):
    alone, _, (before, refusal, after, loss), _ = results_of(run)
    assert "torch.profiler" in refusal and [before, after, loss] == [alone[2], *alone[2:]], (refusal, before, after)
    return refusal


def teardown_allows_any_order(run):
    alone, *_, in_turns = results_of(run)
    counts = [result["kernels"] if isinstance(result, dict) else result for result in in_turns[:-1] if result]
    assert counts == [alone[2]["kernels"]] * 5, counts
    assert all(result.get("complete", True) for result in in_turns[:-1] if result), in_turns


def notebook_shows_the_page(run):
    if not run.folder.exists():
        return "skipped: this Python has no ipykernel"
    _, recorded, shown, printed = cells = json.loads(run.stdout)
    assert not any("error" in cell for cell in cells) and not recorded, [cell.get("error") for cell in cells]
    assert shown["text/html"].startswith("<iframe") and "20 kernels" in shown["text/plain"], shown["text/plain"]
    assert printed["stdout"] in ("20 3 21.0\n", "20 4 21.0\n"), printed


def checks(folder):
    yield "PyTorch, from Python", partial(windows_hold_the_steps, Run(folder / "torch"))
    yield "torch.profiler after a window", partial(profiler_follows_a_window, Run(folder / "torch"))
    yield "a window after torch.profiler", partial(window_after_the_profiler_is_refused, Run(folder / "torch"))
    yield "in turns, with TEARDOWN_CUPTI=1", partial(teardown_allows_any_order, Run(folder / "torch"))
    yield "a Jupyter kernel", partial(notebook_shows_the_page, Run(folder / "notebook"))
