"""Conjugate gradients in CuPy, with a convergence test on the host in every iteration."""

import cupy
from timing import measure

SIZE = 8192
cupy.random.seed(0)
factor = cupy.random.rand(SIZE, SIZE, dtype=cupy.float32)
matrix = factor + factor.T + 100 * cupy.eye(SIZE, dtype=cupy.float32)


def solve():
    x, residual = cupy.zeros(SIZE, cupy.float32), cupy.ones(SIZE, cupy.float32)
    direction, error = residual.copy(), residual @ residual
    for _ in range(200):
        product = matrix @ direction
        step = error / (direction @ product)
        x += step * direction
        residual -= step * product
        error, previous = residual @ residual, error
        if float(error) < 0:
            break
        direction = residual + error / previous * direction


measure(solve, cupy.cuda.runtime.deviceSynchronize)
