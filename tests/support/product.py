"""Where the product was built, and how tests call it."""

import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("CCSHIM_BUILD", "build")
CCSHIM = BUILD / "bin/ccshim"
SHIM = BUILD / "lib/libccshim.so"
COUNTERS = BUILD / "libexec/ccshim-counters"
FIXTURES = ROOT / "tests/fixtures"
PUBLIC = ROOT.parent / "shared/traces/public"


def ccshim(*arguments, **options):
    return subprocess.run([CCSHIM, *map(str, arguments)], capture_output=True, text=True, check=False, **options)


def output_of(*arguments):
    result = ccshim(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def verbs():
    return re.findall(r"^  ([a-z-]+)  ", output_of("--help"), re.MULTILINE)


def json_of(verb, *arguments):
    return json.loads(output_of(verb, "--json", *arguments))


def report(*arguments):
    return json_of("report", "--kernels", *arguments)


def synthetic(folder, kernels, streams=4, data=False):
    path = folder / f"{kernels}on{streams}.{'data' if data else 'cctrace'}"
    subprocess.run([BUILD / "tests/bench/synthetic", path, str(kernels), str(streams), *["data"] * data], check=True)
    return path
