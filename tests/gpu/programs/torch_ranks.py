"""For torchrun: ranks that reduce a result after every step, of which rank 1 has four times the work."""

import torch
import torch.distributed as distributed

distributed.init_process_group("gloo")
matrix = torch.randn(4096, 4096, device="cuda")
(matrix @ matrix).sum().item()
distributed.barrier()
for _ in range(40):
    for _ in range(4 if distributed.get_rank() == 1 else 1):
        product = matrix @ matrix
    distributed.all_reduce(product.sum())
distributed.destroy_process_group()
