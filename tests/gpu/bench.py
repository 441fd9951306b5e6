"""Host time per empty launch: untraced, under a bare CUPTI client, under ccshim and under Nsight Systems.

The modes are interleaved, because host timings drift between processes. NSYS names an nsys that is not on the PATH.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from product import BUILD, SHIM

PROGRAMS = BUILD / "tests/gpu/programs"
LAUNCHES, ROUNDS = 100000, 5


def main():
    modes = {
        "untraced": [],
        "bare CUPTI": ["env", f"CUDA_INJECTION64_PATH={PROGRAMS / 'libbare_cupti.so'}"],
        "ccshim": ["env", f"LD_PRELOAD={SHIM}"],
    }
    nsys = os.environ.get("NSYS") or shutil.which("nsys")
    if nsys:
        modes["Nsight Systems"] = [nsys, "profile", "--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none"]
    else:
        print("Skipped Nsight Systems: no nsys on the PATH, and NSYS is not set.")

    times = {mode: [] for mode in modes}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(ROUNDS):
            for mode, prefix in modes.items():
                command = [*prefix, PROGRAMS / "counted", "1", str(LAUNCHES)]
                output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
                times[mode].append(next(int(line) for line in output.splitlines() if line.isdigit()) / 1000)
        size = max(trace.stat().st_size for trace in Path(folder).glob("*.cctrace"))

    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=False)
    print(f"us per launch, median of {ROUNDS} runs of {LAUNCHES:,}")
    untraced = statistics.median(times["untraced"])
    for mode, values in times.items():
        median = statistics.median(values)
        print(f"{mode:15} {median:5.2f}  {median / untraced:.2f}x  (from {min(values):.2f} to {max(values):.2f})")
    print(f"ccshim wrote {size / LAUNCHES:.1f} bytes per kernel")


if __name__ == "__main__":
    main()
