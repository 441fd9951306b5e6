"""Records CUDA work in this process, and says why it waited and what to change.

with ccshim.record("step.cctrace"):
    train(20)
print(ccshim.report("step.cctrace"))
"""

from ._product import Error
from ._record import listen_to_nvtx as _listen_to_nvtx
from ._record import record
from ._report import Report, report

__all__ = ["Error", "Report", "record", "report"]

_listen_to_nvtx()
