"""Times groups of kernels together, records them in series with counters, and scores the predictions."""

import partner_plans
import partners
from product import BUILD, CCSHIM
from runs import Run

PROGRAM = BUILD / "tests/gpu/programs/partners"


def record_set(folder, name):
    kernels, groups = partner_plans.generate(partner_plans.SETS[name])
    timed = Run(folder / f"{name}.timed")
    timed.execute([PROGRAM, "time"], traced=False, stdin=partner_plans.as_text(kernels, groups))
    (folder / f"{name}.times").write_text(timed.stdout)
    kernels = [kernel._replace(amount=row[0]) for kernel, row in zip(kernels, timed.numbers("kernel"))]
    # Kernels that overlap get figures only from shorter samples.
    for mode, counters in (("serial", ["--counters"]), ("together", ["--counters-interval", "500us"])):
        options = [*counters, "--profiler-api", "--report", "none", "-o", folder / f"{name}.{mode}.cctrace"]
        Run(folder / f"{name}.{mode}").execute(
            [CCSHIM, "run", *options, "--", PROGRAM, mode], traced=False, stdin=partner_plans.as_text(kernels, groups)
        )


def record(folder):
    record_set(folder, "fresh")


def checks(folder):
    yield "groups of kernels", lambda: partners.check_accuracy(partners.outcomes("fresh", folder))
    yield "groups that already overlap", lambda: partners.check_replay("fresh", folder)
