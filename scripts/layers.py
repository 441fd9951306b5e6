"""layers.py ROOT OBJECTS: checks that each folder uses only the layers below it, and that no files form a cycle.

A file uses another by including it, or by naming a symbol that it defines. x.c and x.h count as one file.
"""

import graphlib
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# What each folder may use, with whatever that may use in turn. A folder without a row is part of the one above it,
# unless that is a program's root.
LAYERS: dict[str, tuple[str, ...]] = {
    "include/ccshim": (),
    "analyzer/base": ("include/ccshim",),
    "analyzer/gpu": ("analyzer/base",),
    "analyzer/trace": ("analyzer/gpu",),
    "analyzer/read": ("analyzer/trace",),
    "analyzer/order": ("analyzer/trace",),
    "analyzer/verdict": ("analyzer/order",),
    "analyzer/measure": ("analyzer/verdict",),
    "analyzer/data": ("analyzer/measure",),
    "analyzer/replay": ("analyzer/data",),
    "analyzer/findings": ("analyzer/replay",),
    "analyzer/job": ("analyzer/findings",),
    "analyzer/answer": ("analyzer/job",),
    "analyzer/render": ("analyzer/answer",),
    "analyzer/cli/common": ("analyzer/read", "analyzer/render"),
    "analyzer/cli": ("analyzer/cli/common",),
    "shim/core": ("include/ccshim",),
    "shim/capture": ("shim/core",),
    "shim/sample": ("shim/core",),
    "shim/write": ("shim/sample",),
    "shim/counters": ("shim/write",),
    "shim/data": ("shim/capture", "shim/write"),
    "shim": ("shim/capture", "shim/write"),
}
PROGRAMS = ("analyzer", "shim")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


class Use(NamedTuple):
    user: Path
    used: Path
    how: str


def layer_of(file: Path) -> str | None:
    folders = (folder.as_posix() for folder in file.parents if len(folder.parts) > 1 or folder == file.parent)
    return next((folder for folder in folders if folder in LAYERS), None)


def reach_of(layer: str) -> set[str]:
    return {layer}.union(*map(reach_of, LAYERS[layer]))


def includes(root: Path, file: Path) -> Iterator[Use]:
    for name in INCLUDE.findall((root / file).read_text(errors="replace")):
        places = (
            Path(os.path.normpath(folder / name)) for folder in (file.parent, Path(file.parts[0]), Path("include"))
        )
        if used := next((place for place in places if (root / place).is_file()), None):
            yield Use(file, used, f"includes {used}")


def symbols(objects: Path, sources: list[Path]) -> Iterator[Use]:
    """Of one program's sources."""
    by_object = {str(objects / source.with_suffix(".o")): source for source in sources}
    listing = subprocess.run(["nm", "-APg", *by_object], stdout=subprocess.PIPE, text=True, check=False)
    if listing.returncode:
        sys.exit(f"Cannot check the layers without every object in {objects}. Run: make objects")
    homes: dict[str, Path] = {}
    wanted: list[tuple[Path, str]] = []
    for line in listing.stdout.splitlines():
        path, _, rest = line.rpartition(": ")
        name, kind = rest.split()[:2]
        if kind in "Uwv":
            wanted.append((by_object[path], name))
        else:
            homes[name] = by_object[path]
    return (Use(user, homes[name], f"uses {name} of {homes[name]}") for user, name in wanted if name in homes)


def breaches(files: list[Path], uses: list[Use]) -> Iterator[str]:
    yield from (f"{file} is in no layer: give its folder a row" for file in files if not layer_of(file))
    for use in uses:
        own, other = layer_of(use.user), layer_of(use.used)
        if own and other and other not in reach_of(own):
            yield f"{use.user} {use.how}, but {own} may not use {other}"


def cycles(uses: list[Use]) -> Iterator[str]:
    edges: dict[Path, dict[Path, Use]] = defaultdict(dict)
    for use in uses:
        if (user := use.user.with_suffix("")) != (used := use.used.with_suffix("")):
            edges[user].setdefault(used, use)
    while True:
        try:
            graphlib.TopologicalSorter(edges).prepare()
            return
        except graphlib.CycleError as error:
            ring = error.args[1][::-1]
            links = [edges[user].pop(used) for user, used in zip(ring, ring[1:], strict=False)]
            yield "a cycle:" + "".join(f"\n    {link.user} {link.how}" for link in links)


def main(root: Path, objects: Path) -> int:
    files = sorted(path.relative_to(root) for top in (*PROGRAMS, "include") for path in (root / top).rglob("*.[ch]"))
    uses = [use for file in files for use in includes(root, file)]
    for program in PROGRAMS:
        sources = [file for file in files if file.parts[0] == program and file.suffix == ".c"]
        if program == "shim" and not (objects / program).exists():
            print("Skipped the shim's symbols: it was not built.")
        else:
            # The library of data runs is a program of its own, which not every machine can build.
            data = [file for file in sources if layer_of(file) == "shim/data"]
            uses += symbols(objects, [file for file in sources if file not in data or (objects / file.parent).exists()])
    faults = [*breaches(files, uses), *cycles(uses)]
    for fault in faults:
        print(f"layers: {fault}", file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])) if len(sys.argv) == 3 else __doc__)
