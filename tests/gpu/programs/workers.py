"""workers.py METHOD: two of multiprocessing's workers, started that way, each launch 100 kernels."""

import multiprocessing
import sys
import time


def work():
    import cupy

    array = cupy.empty(32)
    for _ in range(100):
        cupy.negative(array, out=array)
    cupy.cuda.Device().synchronize()
    time.sleep(1.5)  # forked workers leave by _exit


if __name__ == "__main__":
    workers = [multiprocessing.get_context(sys.argv[1]).Process(target=work) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    print([worker.exitcode for worker in workers])
