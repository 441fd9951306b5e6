"""One training step in the NVTX range "step". With --profile, prints how many kernels torch.profiler sees in it."""

import sys

import torch

torch.manual_seed(0)
model = torch.nn.TransformerEncoder(torch.nn.TransformerEncoderLayer(256, 4, 512, batch_first=True), 4).cuda()
optimizer = torch.optim.AdamW(model.parameters())
batch = torch.randn(8, 64, 256, device="cuda")


def step():
    optimizer.zero_grad()
    model(batch).square().mean().backward()
    optimizer.step()
    torch.cuda.synchronize()


step()
if "--profile" in sys.argv:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        step()
    on_gpu = [event.name for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    print(sum(not name.startswith(("Memcpy", "Memset", "Optimizer")) for name in on_gpu))
else:
    with torch.cuda.nvtx.range("step"):
        step()
