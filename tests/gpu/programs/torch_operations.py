"""torch_operations.py REPEATS: runs each operation that often in an NVTX range of its name, after cudaProfilerStart."""

import sys

import torch
from torch.nn import functional


def random(*shape, dtype=torch.bfloat16):
    return torch.randn(*shape, device="cuda", dtype=dtype)


square, wide, vector = random(8192, 8192), random(16384, 16384), random(16384)
single, double = random(4096, 4096, dtype=torch.float32), random(4096, 4096, dtype=torch.float64)
thin, heads = random(64, 16384), random(4, 16, 4096, 128)
images, filters = (
    random(*shape).contiguous(memory_format=torch.channels_last) for shape in ((64, 256, 56, 56), (256, 256, 3, 3))
)
OPERATIONS = {
    "gemm_bf16": lambda: square @ square,
    "gemm_fp32": lambda: single @ single,
    "gemm_fp64": lambda: double @ double,
    "gemm_thin": lambda: thin @ wide,
    "gemv": lambda: wide @ vector,
    "add": lambda: wide + 1,
    "gelu": lambda: functional.gelu(wide),
    "softmax": lambda: wide.softmax(-1),
    "layer_norm": lambda: functional.layer_norm(wide, wide.shape[1:]),
    "sum": wide.sum,
    "attention": lambda: functional.scaled_dot_product_attention(heads, heads, heads),
    "convolution": lambda: functional.conv2d(images, filters, padding=1),
}
for operation in OPERATIONS.values():
    operation()
torch.cuda.synchronize()
torch.cuda.profiler.start()
for name, operation in OPERATIONS.items():
    with torch.cuda.nvtx.range(name):
        for _ in range(int(sys.argv[1])):
            operation()
        torch.cuda.synchronize()
torch.cuda.profiler.stop()
