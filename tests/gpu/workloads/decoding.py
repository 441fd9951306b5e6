"""Token-by-token decoding with a key-value cache. --fixed follows the report: one CUDA graph per token."""

import torch
from timing import FIXED, measure
from torch import nn

WIDTH, HEADS, TOKENS = 512, 8, 100
torch.manual_seed(0)
torch.set_grad_enabled(False)
torch.set_default_device("cuda")


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.project = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH)
        self.feed = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2048), nn.GELU(), nn.Linear(2048, WIDTH))
        self.keys, self.values = torch.zeros(2, 1, HEADS, TOKENS, WIDTH // HEADS)

    def forward(self, x, mask):
        query, key, value = self.project(self.norm(x)).view(3, 1, HEADS, 1, -1)
        self.keys.index_copy_(2, position, key)
        self.values.index_copy_(2, position, value)
        x = x + nn.functional.scaled_dot_product_attention(query, self.keys, self.values, mask).reshape(1, WIDTH)
        return x + self.feed(x)


embed, layers, head = nn.Embedding(8000, WIDTH), [Layer() for _ in range(6)], nn.Linear(WIDTH, 8000)
token, position, positions = torch.tensor([1]), torch.tensor([0]), torch.arange(TOKENS).view(1, -1)


def next_token():
    x, mask = embed(token), positions <= position
    for layer in layers:
        x = layer(x, mask)
    token.copy_(head(x).argmax(-1))
    position.add_(1)


step = next_token
if FIXED:
    next_token()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        next_token()
    step = graph.replay


def generate():
    position.zero_()
    text = []
    for _ in range(TOKENS):
        step()
        text.append(token.item())
    return text


measure(generate, torch.cuda.synchronize)
