"""Seeded families of kernels, and groups of them, for tests/gpu/programs/partners.cu."""

import random
from collections import namedtuple

Kernel = namedtuple("Kernel", "kind a b c amount microseconds")
SMS = 132

# Each kind of our own, and the values of its knob.
KNOBS = {
    "reads": [30, 30, 30, 21, 22, 23],
    "writes": [30, 30, 22],
    "maps": [0, 0, 8, 32, 128],
    "floats": [0, 1, 1],
    "doubles": [0, 1],
    "sines": [0, 1],
    "banks": [1, 1, 2, 8],
    "chases": [28, 28, 22],
    "gathers": [30, 22, 16],
    "spins": [0, 500],
}
NEW_KNOBS = {"hashes": [0, 1], "stencils": [10, 13], "counts": [14, 20], "reduces": [1, 4]}
LIBRARIES = ["cublas_bf16", "cublas_tf32", "cublas_fp32", "cublas_fp64", "cudnn_fp16", "cudnn_fp32", "cudnn_softmax"]
NEW_LIBRARIES = ["cublas_fp16", "cudnn_pooling"]

# The model was settled on the first two sets, and mended after the third, which has kinds that they lack.
Family = namedtuple("Family", "seed has_new_kinds each_own each_library groups")
SETS = {
    "tuning": Family(1, False, 11, 4, 900),
    "more_tuning": Family(3, False, 11, 4, 800),
    "first_fresh": Family(2, True, 5, 3, 300),
    "fresh": Family(4, True, 5, 3, 300),
}


def own_kernel(chance, kind, knobs):
    threads = chance.choice([64, 128, 256, 256, 512])
    full = SMS * 2048 // threads
    grids = {
        chance.randint(8, 120): 3,  # leaves SMs empty
        SMS * chance.choice([1, 1, 2, 3, 4] if threads < 512 else [1, 2]): 6,  # leaves room on each
        chance.randint(SMS, full * 3 // 4): 2,
        full: 0.5,
        int(full * chance.uniform(1.1, 6)): 2,  # several waves
        0: 0.5 if kind in ("reads", "maps", "stencils") else 0,  # a great many
    }
    (blocks,) = chance.choices(list(grids), list(grids.values()))
    return Kernel(kind, blocks, threads, chance.choice(knobs), 0, chance.randint(800, 2000))


def library_kernel(chance, kind):
    if kind.startswith("cublas"):
        sizes = chance.choice([512, 1024, 1024, 2048, 4096]), chance.choice([128, 512, 1024, 1536, 4096]), 0
    else:
        sizes = chance.choice([64, 128, 256, 512]), chance.choice([14, 28, 56]), chance.choice([3, 3, 5])
    return Kernel(kind, *sizes, 0, chance.randint(800, 2000))


def generate(family):
    """The kernels, and the groups as lists of their numbers. One group in five has three."""
    chance = random.Random(family.seed)
    knobs = {**KNOBS, **(NEW_KNOBS if family.has_new_kinds else {})}
    libraries = LIBRARIES + (NEW_LIBRARIES if family.has_new_kinds else [])
    kernels = [own_kernel(chance, kind, knobs[kind]) for kind in knobs for _ in range(family.each_own)]
    kernels += [library_kernel(chance, kind) for kind in libraries for _ in range(family.each_library)]
    groups = [chance.choices(range(len(kernels)), k=2 if number % 5 else 3) for number in range(family.groups)]
    return kernels, groups


def as_text(kernels, groups):
    lines = [("kernel", *kernel) for kernel in kernels] + [("group", *group) for group in groups]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines)


def has_several_waves(kernel):
    """Of our own kernels: the libraries choose their grids."""
    return not kernel.kind.startswith("cu") and (not kernel.a or kernel.a * kernel.b > SMS * 2048)
