"""A jitted training step in JAX, fed from NumPy, with the loss read back in every step."""

import jax
import numpy
from timing import measure

random = numpy.random.default_rng(0)
weights = [jax.numpy.asarray(random.normal(size=(2048, 2048)).astype("float32") / 45) for _ in range(4)]
batch = random.normal(size=(1024, 2048)).astype("float32")


def loss_of(layers, x):
    for layer in layers:
        x = jax.numpy.tanh(x @ layer)
    return (x**2).mean()


@jax.jit
def step(layers, x):
    loss, gradients = jax.value_and_grad(loss_of)(layers, x)
    return [layer - 0.01 * gradient for layer, gradient in zip(layers, gradients)], loss


def train():
    layers = weights
    for _ in range(100):
        layers, loss = step(layers, batch)
        float(loss)


measure(train, jax.effects_barrier)
