"""A training loop with a data loader and a .item(). --compile: under torch.compile with CUDA graphs.

--fixed follows the report: pinned batches, non_blocking copies, and the loss summed on the GPU.
"""

import sys

import torch
from timing import FIXED, measure
from torch import nn

torch.manual_seed(0)
data = torch.utils.data.TensorDataset(torch.randn(40 * 256, 3, 32, 32), torch.randint(10, (40 * 256,)))
loader = torch.utils.data.DataLoader(data, batch_size=256, num_workers=4, persistent_workers=True, pin_memory=FIXED)
layers = [layer for width in (3, 128, 128) for layer in (nn.Conv2d(width, 128, 3), nn.BatchNorm2d(128), nn.ReLU())]
model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 10)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
forward = torch.compile(model, mode="reduce-overhead") if "--compile" in sys.argv else model


def epoch():
    total = 0
    for images, labels in loader:
        images = images.cuda(non_blocking=FIXED)
        labels = labels.cuda(non_blocking=FIXED)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(forward(images), labels)
        loss.backward()
        optimizer.step()
        total += loss.detach() if FIXED else loss.item()
    return float(total)


measure(epoch, torch.cuda.synchronize)
