"""Steps of a transformer and of a convolutional net. --apart leaves the GPU idle after each operator, so that the
counters see its kernels in samples of their own."""

import contextlib
import sys
import time

import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

APART = "--apart" in sys.argv
PAUSE_S = 0.0003  # longer than a sample


class Apart(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls):
        return False  # which would import it, and so would torch.optim: four seconds

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if not function.is_view:
            torch.cuda.synchronize()
            until = time.perf_counter() + PAUSE_S
            while time.perf_counter() < until:
                pass
        return result


def train(model, batch):
    model, batch = model.cuda().bfloat16(), batch.bfloat16()
    weights = list(model.parameters())
    with Apart() if APART else contextlib.nullcontext():
        for _ in range(3 if APART else 100):
            model.zero_grad()
            model(batch).float().square().mean().backward()
            with torch.no_grad():
                torch._foreach_add_(weights, [weight.grad for weight in weights], alpha=-1e-4)
    torch.cuda.synchronize()


with torch.device("cuda"):
    layer = nn.TransformerEncoderLayer(1024, 16, 4096, activation="gelu", batch_first=True)
    train(nn.TransformerEncoder(layer, 3), torch.randn(24, 512, 1024))
    widths = (32, 64), (64, 128), (128, 256)
    blocks = [(nn.Conv2d(a, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU(), nn.MaxPool2d(2)) for a, b in widths]
    train(nn.Sequential(*(each for block in blocks for each in block)), torch.randn(128, 32, 96, 96))
