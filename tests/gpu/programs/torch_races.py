"""Planted races in PyTorch, between the lines marked "earlier" and "later". --fixed adds what is missing."""

import sys

import torch

FIXED = "--fixed" in sys.argv
SIZE = 1 << 20


def record_stream(side):
    batch = torch.ones(SIZE, device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        doubled = batch * 2  # earlier: record_stream
    if FIXED:
        batch.record_stream(side)
    del batch
    return doubled, torch.zeros(SIZE, device="cuda")  # later: record_stream


def wait_stream(side):
    with torch.cuda.stream(side):
        hidden = torch.ones(SIZE, device="cuda")  # earlier: wait_stream
    if FIXED:
        torch.cuda.current_stream().wait_stream(side)
    return hidden, hidden + 1  # later: wait_stream


def prefetch(side):
    host = torch.ones(SIZE).pin_memory()
    with torch.cuda.stream(side):
        batch = host.to("cuda", non_blocking=True)  # earlier: prefetch
    if FIXED:
        torch.cuda.current_stream().wait_stream(side)
    return host, batch, batch.relu()  # later: prefetch


for case in (record_stream, wait_stream, prefetch):
    kept = case(torch.cuda.Stream())
    torch.cuda.synchronize()
    del kept
print("done")
