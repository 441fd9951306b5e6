"""Imports PyTorch once, and forks a process for each argument: a list of things to do, such as "record,profile".

Each process writes ARGUMENT.json: what came of each thing, and then the loss, which recording must not change.
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # a process that has started CUDA cannot fork
import ccshim  # noqa: E402
import torch  # noqa: E402

STEPS = 20
EARLIER_RANGES = 100_000  # more than the shim has room for


class Training:
    def __init__(self):
        torch.manual_seed(0)
        self.weights = torch.randn(256, 256, device="cuda", requires_grad=True)
        self.batch = torch.randn(64, 256, device="cuda")

    def step(self):
        loss = (self.batch * self.weights.tanh().mean(0)).square().mean()
        (gradient,) = torch.autograd.grad(loss, self.weights)
        self.weights.data.sub_(gradient)
        return loss

    def train(self):
        for _ in range(STEPS):
            with torch.cuda.nvtx.range("step"):
                self.loss = self.step()
        return "trained"

    def record(self):
        """Nothing waits for the GPU inside the block."""
        for _ in range(EARLIER_RANGES):
            torch.cuda.nvtx.range_push("earlier")
            torch.cuda.nvtx.range_pop()
        try:
            with ccshim.record(f"{os.getpid()}.cctrace") as trace:
                self.train()
        except ccshim.Error as error:
            self.train()
            return str(error)
        whole, steps = ccshim.report(trace), ccshim.report(trace, range="step")
        files = sorted({Path(kernel["site"]["file"] or "").name for kernel in whole.kernels if "site" in kernel})
        counts = {"kernels": len(whole.kernels), "in ranges": len(steps.kernels)}
        return {**counts, "complete": whole.json["complete"], "files": files, "text": str(whole)}

    def ask_for_teardown(self):
        os.environ["TEARDOWN_CUPTI"] = "1"

    def pause(self):
        """The teardown is prepared on a thread, and happens in the next CUDA call."""
        time.sleep(0.5)
        torch.cuda.synchronize()

    def profile(self):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            self.train()
            torch.cuda.synchronize()
        on_gpu = [event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
        return {"kernels": sum(not name.startswith(("Memcpy", "Memset")) for name in on_gpu)}


def play(plan):
    training = Training()
    training.train()
    torch.cuda.synchronize()
    results = [getattr(training, action)() for action in plan.split(",")]
    Path(f"{plan}.json").write_text(json.dumps([*results, training.loss.item()], indent=1))


torch.set_num_threads(1)
for argument in sys.argv[1:]:
    if not os.fork():
        play(argument)
        sys.exit()
print([os.wait()[1] for _ in sys.argv[1:]])
