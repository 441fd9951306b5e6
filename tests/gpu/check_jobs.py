"""Jobs over real NCCL with planted faults: the right rank and reason come first, and the gain is what the fix wins.

It needs the GPU to itself. NSYS names an nsys that is not on the PATH.
"""

from functools import partial

import ranks
import real_jobs


def record(folder):
    ranks.record_timed(folder)
    ranks.record_untimed(folder)


def checks(folder):
    for size, models in real_jobs.MODELS.items():
        for model in models:
            yield f"{model} on {size} ranks: the calls", partial(real_jobs.check_calls, folder, model, size)
            for fault in real_jobs.FAULTS:
                yield f"{model} on {size} ranks: {fault}", partial(real_jobs.check_fault, folder, model, size, fault)
    for hang in real_jobs.HANGS:
        yield "{} on {} ranks hangs: {} on rank {}, {}".format(*hang), partial(real_jobs.check_hang, folder, *hang)
    for tool in ("pytorch", "nsight"):
        yield f"a late loader, recorded by {tool}", partial(real_jobs.check_other_tool, folder / tool)
