"""manual.py [--picture]: rewrites the output that the manual shows, and with --picture the picture of the page.

In a block of the manual, output follows a command that has a prompt, and a line of three dots stands for any lines.
"""

import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from product import CCSHIM, FIXTURES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OMISSION = "...\n"
# What the files in the manual's examples stand for.
FILES = {
    "app.cctrace": "steps/stream_wait.slow.cctrace",
    "before.cctrace": "pairs/product_in_a_pipeline.before.cctrace",
    "after.cctrace": "pairs/product_in_a_pipeline.after.cctrace",
    "train.cctrace": "pairs/torch_pinned_batches.before.cctrace",
    "trace.json.gz": "pytorch/host_sync.json.gz",
    "third_full.cctrace": "uses/third_full.cctrace",
    "large.cctrace": "uses/large_matrices.cctrace",
    "small.cctrace": "uses/small_matrices.cctrace",
    "towers.cctrace": "data/towers.cctrace",
    "towers.data": "data/towers.data",
    "train.data": "data/torch_races.data",
    "traces/rank0.cctrace": "samples/host_sync.cctrace",
    "traces/rank1.cctrace": "samples/event_wait.cctrace",
}
PICTURE_SIZE = 1280, 640  # pixels


def shell(folder, command, program="bash"):
    environment = {**os.environ, "PATH": f"{CCSHIM.parent}:{os.environ['PATH']}"}
    options = {"cwd": folder, "env": environment, "capture_output": True, "text": True, "timeout": 120}
    result = subprocess.run([program, "-c", command], check=False, **options)
    assert result.returncode == 0, f"{command}: {result.stderr or result.stdout}"
    return result.stdout


def lay_out_files(folder):
    shell(folder, "mkdir traces reports")
    for name, fixture in FILES.items():
        shutil.copy(FIXTURES / fixture, folder / name)
    shell(folder, "for r in 0 1; do ccshim report --json traces/rank$r.cctrace > reports/$r.json; done")


def examples(page):
    """Each command that needs no GPU, with the output shown after it if it has a prompt."""
    for block in re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        for found in re.finditer(r"^(\$ |.*run: )?(ccshim (?!run ).*)\n", block, re.MULTILINE):
            yield found[2], block[found.end() :] if found[1] == "$ " else ""


def nearest(shown, output):
    """The lines of the output that are most like those shown. A sentence may have come to need a line more or less."""
    if shown in output:
        return shown
    lines, count = output.splitlines(keepends=True), shown.count("\n")
    lengths = range(max(1, count - 2), count + 3)
    runs = ["".join(lines[first : first + length]) for length in lengths for first in range(len(lines))]
    return max(runs, key=lambda run: difflib.SequenceMatcher(None, shown.split(), run.split(), False).ratio())


def refresh(page, folder):
    for command, shown in list(examples(page)):
        if shown:
            output = shell(folder, command)
            fresh = OMISSION.join(nearest(part, output) for part in shown.split(OMISSION))
            page.write_text(page.read_text().replace(f"$ {command}\n{shown}", f"$ {command}\n{fresh}"))


def take_picture(folder):
    from browser import Browser

    shell(folder, "ccshim report app.cctrace --html app.html")
    browser = Browser(*PICTURE_SIZE)
    try:
        browser.open(folder / "app.html")
        browser.one("body").send_keys("t")
        browser.settle()
        browser.driver.save_screenshot(str(ROOT / "docs/page.png"))
    finally:
        browser.driver.quit()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lay_out_files(Path(scratch))
        for each in PAGES:
            refresh(each, Path(scratch))
        if "--picture" in sys.argv:
            take_picture(Path(scratch))
