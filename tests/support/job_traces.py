"""What the shim would record of a simulated job: each host on its own clock, and each rank in its own window."""

import random

import cctrace
from builder import Builder, at, times
from job_simulator import COLLECTOR_LINE, LOADER_LINE

KINDS = cctrace.enumeration("CctCollectiveKind")
STATES = cctrace.enumeration("CctHostState")
CALLS = {
    "launch": "cuLaunchKernel",
    "event_record": "cuEventRecord",
    "event_wait": "cuStreamWaitEvent",
    "stream_sync": "cuStreamSynchronize",
}
NCCL_KERNELS = {
    "all_reduce": "ncclDevKernel_AllReduce_Sum_f32_RING_LL",
    "all_gather": "ncclDevKernel_AllGather_RING_LL",
    "reduce_scatter": "ncclDevKernel_ReduceScatter_Sum_f32_RING_LL",
    "send": "ncclDevKernel_SendRecv",
    "receive": "ncclDevKernel_SendRecv",
}
STALLS = {"loader": ("io", "next_batch", LOADER_LINE), "collector": ("collecting", "train", COLLECTOR_LINE)}
MOST_SKEW, MOST_DRIFT = 2e6, 50e-6
EARLIER_CALLS = 5000  # of each communicator, before a window that opens in mid-run


def clock_of(job, rank):
    """From true time to that of the rank's host."""
    choose = random.Random(f"{job.seed} host {rank // job.per_host}")
    offset = MOST_SKEW * (1 + choose.uniform(-1, 1) * choose.choice((1, 0.01, 0.001)))
    rate = 1 + choose.uniform(-MOST_DRIFT, MOST_DRIFT)
    return lambda time: offset + rate * time


def window_of(job, rank):
    """True times. Each end lies anywhere in the first or the last two steps."""
    choose = random.Random(f"{job.seed} window {rank.rank}")
    if not job.opens_late:
        return 0, rank.steps[-1][1] + 1
    return choose.uniform(rank.steps[0][0], rank.steps[1][1]), choose.uniform(rank.steps[-2][0], rank.steps[-1][1])


def add_kernel(trace, job, call, clock):
    kernel = call.kernel
    name = NCCL_KERNELS.get(kernel.name, kernel.name)
    trace.record_only(name, kernel.stream, clock(kernel.start), clock(kernel.end), grid_x=kernel.blocks, block_x=512)
    if kernel.collective and job.has_numbers:
        row = dict(kernel.collective, time=at(clock(call.start - 1)), thread=100, kind=KINDS[kernel.name])
        row["number"] += EARLIER_CALLS * job.opens_late
        row.update({key: 0 if row[key] is None else row[key] + 1 for key in ("number", "rank", "size", "peer")})
        trace.add("collective", correlation=trace.correlation, **row)


def record(job, rank):
    clock, (opens, closes) = clock_of(job, rank.rank), window_of(job, rank)
    host = f"node{rank.rank // job.per_host}"
    trace = Builder(pid=1000 + rank.rank, rank=str(rank.rank), host=host, name="python", framework="pytorch")
    trace.tables["device"][0]["uuid"] = f"{rank.rank:032x}"
    if job.opens_late:
        trace.add("pause", until=at(clock(opens)))
    last = closes
    for call in rank.calls:
        if opens <= call.start < closes:
            trace.call(
                CALLS[call.kind], call.kind, clock(call.start), clock(call.end), stream=call.stream, object=call.event
            )
            last = max(last, call.end, call.kernel.end if call.kernel else 0)
            if call.kernel:
                add_kernel(trace, job, call, clock)
    for number, (kind, (state, function, line)) in enumerate(STALLS.items(), 1):
        trace.add("stack", id=number, language=1, file="train.py", function=function, place=line)
        for stall in rank.stalls:
            if stall.kind == kind and opens <= stall.start and stall.end < closes:
                span = times(clock(stall.start), clock(stall.end))
                trace.add("sample", thread=100, state=STATES[state], stack=number, **span)
    for start, end in rank.steps if job.has_ranges else ():
        if opens <= start and end < closes:
            trace.range("step", clock(start + 1), clock(end))
    trace.tables["end"][0]["time"] = at(clock(last + 10))
    return trace


def write(job, ranks, folder):
    folder.mkdir(parents=True, exist_ok=True)
    return [cctrace.write(folder / f"rank{rank.rank}.cctrace", record(job, rank).tables) for rank in ranks]
