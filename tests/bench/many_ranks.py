"""The reports of a job too large to simulate whole: one late rank, and copies of a few others under new names."""

import json

import cctrace
import job_traces
from job_simulator import Fault, draw, run
from product import output_of

SIMULATED, LATE_RANK, PER_HOST = 8, 700, 8
LAYERS, STEPS = 16, 60  # sharded, so 48 collectives in each step


class Reports:
    def __init__(self, folder, size):
        job = draw(0, SIMULATED, "sharded", "none", layers=LAYERS, steps=STEPS, per_host=PER_HOST, has_numbers=True)
        self.originals = []
        for rank in run(job, {0: Fault("loader", 0.3, None)}):
            trace = job_traces.record(job, rank)
            trace.tables["process"][0]["host"] = "HOST"
            trace.tables["device"][0]["uuid"] = "UUID"
            for row in trace.tables["collective"]:
                row["size"] = 1 + size
            path = cctrace.write(folder / "rank.cctrace", trace.tables)
            report = json.loads(output_of("report", "--json", path))
            report["ranks"][0]["rank"] = "RANK"
            self.originals.append(json.dumps(report).replace(f"HOST:{1000 + rank.rank}:", "HOST:UUID:"))

    def write(self, ranks, folder):
        folder.mkdir()
        for rank in ranks:
            text = self.originals[0 if rank == LATE_RANK else 1 + rank % (SIMULATED - 1)]
            text = text.replace('"RANK"', str(rank)).replace("HOST", f"node{rank // PER_HOST}")
            (folder / f"{rank}.json").write_text(text.replace("UUID", str(rank)))
        return folder
