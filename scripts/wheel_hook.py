"""Puts an installed tree into the wheel, so that pip lays out bin, lib and share as `make install` does.

`make dist` names a finished tree in CCSHIM_TREE. Otherwise the hook builds one for this machine.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The shim needs only CUDA's headers, so pip can stand in for a toolkit.
CUDA_HEADERS = [
    "nvidia-cuda-cupti==13.0.*",
    "nvidia-cuda-runtime==13.0.*",
    "nvidia-cuda-crt==13.0.*",
    "nvidia-nvtx==13.0.*",
    # The patches of a data run need a compiler too.
    "nvidia-cuda-nvcc==13.0.*",
    "nvidia-nvvm==13.0.*",
    "nvidia-cuda-sanitizer-api==13.5.*",
]


def cuda_home() -> Path:
    for folder in sys.path:
        if Path(folder, "nvidia/cu13/include/cupti.h").exists():
            return Path(folder, "nvidia/cu13")
    raise RuntimeError(f"CUDA's headers are missing. Without build isolation, install: {' '.join(CUDA_HEADERS)}")


def build_tree(root: Path) -> Path:
    work, tree = root / "build/wheel", root / "build/wheel/tree"
    shutil.rmtree(tree, ignore_errors=True)
    if shutil.which("apt-get"):
        command = ["scripts/bundle.sh", str(work), str(tree)]
    else:
        command = ["make", "install", "BUILD=build/wheel", "DESTDIR=", f"PREFIX={tree}"]
    variables = {"CUDA_HOME": str(cuda_home()), "MAKEFLAGS": f"-j{os.cpu_count()}"}
    subprocess.run(command, cwd=root, env={**os.environ, **variables}, check=True)
    return tree


class TreeHook(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        return [] if "CCSHIM_TREE" in os.environ else CUDA_HEADERS

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        tree = Path(os.environ.get("CCSHIM_TREE") or build_tree(Path(self.root)))
        platform = os.environ.get("CCSHIM_PLATFORM") or sysconfig.get_platform().replace("-", "_")
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {str(tree / "bin/ccshim"): "ccshim"}
        data = [file for folder in ("lib", "libexec", "share") for file in (tree / folder).rglob("*")]
        build_data["shared_data"] = {str(file): str(file.relative_to(tree)) for file in data if file.is_file()}
