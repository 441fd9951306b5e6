"""profile_samples.py LIBRARY...: runs each sample's main under torch.profiler, and writes NAME.json.gz here.

CUDA has started by then, so the variables that a sample sets for itself are set first. Code is loaded lazily, since
loading all of PyTorch's would take minutes; a first run, not recorded, loads the sample's.
"""

import ctypes
import os
import sys
from pathlib import Path

import torch
import torch._inductor.config  # or the profiler would import it in every child

VARIABLES = {"launch_blocking": {"CUDA_LAUNCH_BLOCKING": "1"}, "timed_event": {"CUDA_DEVICE_MAX_CONNECTIONS": "1"}}
ABOUT_FIRST_USE = ["lazy_loading", "local_memory"]


def profile(library):
    os.environ.update(VARIABLES.get(library.stem, {}))
    torch.zeros(1, device="cuda")
    main, arguments = ctypes.CDLL(library).main, (ctypes.c_char_p * 2)(b"sample", None)
    if library.stem not in ABOUT_FIRST_USE:
        main(1, arguments)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        main(1, arguments)
    profiler.export_chrome_trace(f"{library.stem}.json.gz")


for path in map(Path, sys.argv[1:]):
    if os.fork() == 0:
        try:
            profile(path)
        finally:
            os._exit(0)
    os.wait()
