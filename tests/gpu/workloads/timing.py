"""Times the steady state of a workload."""

import sys
import time

FIXED = "--fixed" in sys.argv


def measure(run, synchronize, warm_up=1):
    """Prints the seconds that `run` takes once it is warm."""
    for _ in range(warm_up):
        run()
    synchronize()
    start = time.perf_counter()
    run()
    synchronize()
    print(f"seconds {time.perf_counter() - start:.6f}")
