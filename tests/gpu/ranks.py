"""Records for check_jobs.py: jobs over real NCCL whose ranks share the GPU, with planted faults."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

from product import ROOT, SHIM, ccshim
from real_jobs import FAULTS, HANGS, MODELS, culprit_of, name_of
from turns import Process

PROGRAM = ROOT / "tests/gpu/programs/torch_jobs.py"
NSYS = os.environ.get("NSYS") or shutil.which("nsys")
INJECTED = dict.fromkeys(("CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"), str(SHIM))
STANDING_BY = INJECTED | {"CCSHIM_STANDBY": "1"}
UNTIMED_STEPS, STEPS = 1, 8  # the garbage goes round four ranks twice
HANG_S = 3.5
FORKING = threading.Lock()  # one process serves all requests for a fork, on one socket


def place_of(rank, size, scratch):
    return {"RANK": str(rank), "WORLD_SIZE": str(size), "STORE": f"{scratch}/store"}


class Job(contextlib.ExitStack):
    def __init__(self, size, settings):
        super().__init__()
        scratch = self.enter_context(tempfile.TemporaryDirectory())
        with FORKING:
            self.ranks = [
                self.enter_context(Process([PROGRAM], settings=settings | place_of(rank, size, scratch)))
                for rank in range(size)
            ]

    def tell(self, *words):
        for rank, process in enumerate(self.ranks):
            process.requests.write(f"{' '.join(map(str, words))}\n".replace("%r", str(rank)).encode())

    def answer(self):
        first, *_ = [process.expect("done")[1:] for process in self.ranks]
        return list(map(float, first))

    def do(self, *words):
        self.tell(*words)
        return self.answer()

    def record(self, folder, *words):
        folder.mkdir(parents=True)
        self.do("start", folder / "rank%r.cctrace")
        ends = self.do(*words)
        self.do("stop")
        return ends


def step_us(ends):
    return round((ends[-1] - ends[0]) / (len(ends) - 1) * 1e6)


def time_and_record(job, folder):
    """All that is untraced comes first, while CUPTI has never been loaded."""
    size, times = len(job.ranks), {}
    runs = {
        name_of(model, size, fault): ("run", model, UNTIMED_STEPS + STEPS, fault, culprit_of(model, size, fault))
        for model in MODELS[size]
        for fault in FAULTS
    }

    def warmed():
        for name, run in runs.items():
            if name.endswith("uneven"):  # its first step allocates
                job.do(*run[:2], 1, *run[3:])
            yield name, run

    for name, run in warmed():
        times[name] = {"untraced_us": step_us(job.do(*run))}
        print(name, times[name], flush=True)
    job.record(folder / name_of("capture", size), "make", "graph")  # a window knows a graph that an earlier one saw
    for name, run in warmed():
        times[name]["traced_us"] = step_us(job.record(folder / name, *run))
        (folder / name / "times.json").write_text(json.dumps(times[name]))
        print(name, times[name], flush=True)


def record_timed(folder):
    """Needs the GPU to itself."""
    with Job(2, STANDING_BY) as two, Job(4, STANDING_BY) as four:
        for job in (two, four):
            for model in MODELS[len(job.ranks)]:
                job.tell("make", model)
            job.tell("prepare_faults")
        for job in (two, four):
            for _ in range(len(MODELS[len(job.ranks)]) + 1):
                job.answer()
        for job in (two, four):
            time_and_record(job, folder)


def record_hang(folder, model, size, fault, culprit, way):
    folder.mkdir(parents=True)
    output = {"CCSHIM_OUTPUT": str(folder / "rank%r.cctrace")}
    ring = {"CCSHIM_KEEP_LAST": "3s", "CCSHIM_ON_STALL": "2s", "CCSHIM_MAX_FILES": "1"}
    with Job(size, {"killed": INJECTED, "record": STANDING_BY, "stall": INJECTED | ring}[way] | output) as job:
        job.do("make", model)
        job.tell("hang", model, fault, culprit)
        time.sleep(HANG_S + (7.5 if way == "stall" else 0))  # a stall's trace waits 6 s for it to end
        if way == "record":
            with ThreadPoolExecutor(size) as pool:
                asked = pool.map(lambda rank: ccshim("record", rank.pid, "--duration=1s", timeout=15), job.ranks)
                (folder.parent / f"{folder.name}.log").write_text("".join(result.stderr for result in asked))


def record_with_pytorch(folder):
    folder.mkdir(parents=True)
    with Job(2, {}) as job:
        for model in ("ddp", "fsdp", "pipeline"):
            job.do("make", model)
        job.do("profile", folder / "rank%r.json.gz", "ddp", "fsdp", "pipeline")


def record_with_nsight(folder):
    assert NSYS, "no nsys on the PATH, and NSYS is not set"
    folder.mkdir(parents=True)
    profile = [NSYS, "profile", "--trace=cuda,nvtx", "--sample=none", "--cpuctxsw=none"]
    commands = ["make ddp", "make pipeline", "run ddp 8 loader 1", "run pipeline 2"]
    with tempfile.TemporaryDirectory() as scratch:
        ranks = [
            subprocess.Popen(
                [*profile, "-o", f"{scratch}/{rank}", sys.executable, PROGRAM, *commands],
                env=os.environ | place_of(rank, 2, scratch),
                stdout=subprocess.DEVNULL,
            )
            for rank in range(2)
        ]
        assert [rank.wait() for rank in ranks] == [0, 0]
        for rank in range(2):
            export = [NSYS, "export", "--type=sqlite", "--include-blobs=true", "-o", folder / f"rank{rank}.sqlite"]
            subprocess.run([*export, f"{scratch}/{rank}.nsys-rep"], stdout=subprocess.DEVNULL, check=True)


def record_untimed(folder):
    """A recording that fails shows as a failed check."""
    with ThreadPoolExecutor(len(HANGS) + 2) as pool:
        started = [pool.submit(record_hang, folder / name_of("hang", *hang), *hang) for hang in HANGS]
        started.append(pool.submit(record_with_pytorch, folder / "pytorch"))
        started.append(pool.submit(record_with_nsight, folder / "nsight"))
    for error in filter(None, (each.exception() for each in started)):
        traceback.print_exception(error)
