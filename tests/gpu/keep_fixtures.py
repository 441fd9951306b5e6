"""keep_fixtures.py FOLDER: copies what `check.py --keep FOLDER` recorded into tests/fixtures, without names or paths.

A fixture that is there already stays: it is the proof that traces of its version still open.
"""

import gzip
import json
import sqlite3
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import cctrace
import real_jobs
import score
from product import FIXTURES
from runs import Run

NSIGHT_TABLES = (
    "CUPTI_",
    "TARGET_INFO_CUDA",
    "TARGET_INFO_GPU",
    "TARGET_INFO_SESSION",
    "GPU_METRICS",
    "StringIds",
    "NVTX_",
    "PROFILER_OVERHEAD",
)
METRICS_MARGIN_NS = 10**6  # around each kernel; the other samples are of an idle GPU
RACES = {"torch_races": "torch", "torch_races.fixed": "torch.fixed", "graph_race": "planted/graph"}
RACES |= {name: f"planted/{name}" for name in ("early_free", "early_free.fixed", "no_poll.fixed")}
WORKLOADS = ["training", "libraries", "thrust"]


def keep(trace, copy):
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        cctrace.write(copy, cctrace.scrub(cctrace.read(trace)))


def keep_cases(table, copy):
    """A row's times belong to its recording, so the rows of fixtures that are there already stay too."""
    rows = {row["name"]: row for path in (table, copy) if path.exists() for row in score.read_table(path)}
    for name in rows:
        keep(table.with_name(f"{name}.slow.cctrace"), copy.with_name(f"{name}.slow.cctrace"))
    score.write_table(copy, list(rows.values()))


def keep_compressed(content, copy):
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(gzip.compress(content, mtime=0))


def scrubbed_json(path):
    trace = json.loads(gzip.decompress(path.read_bytes()))
    trace = {key: value for key, value in trace.items() if key not in ("traceName", "trace_id", "host_name")}
    trace["traceEvents"] = [
        event for event in trace["traceEvents"] if event["ph"] == "X" or event["name"] == "thread_name"
    ]
    return json.dumps(trace).encode()


def scrubbed_database(path):
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / "copy"
        copy.write_bytes(path.read_bytes())
        database = sqlite3.connect(copy, isolation_level=None)
        named = []
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if not table.startswith(NSIGHT_TABLES):
                database.execute(f"DROP TABLE {table}")
                continue
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            named += [
                f"SELECT {name} FROM {table} WHERE {name} NOT NULL"
                for name in columns
                if name in ("nameId", "demangledName", "shortName", "textId")
            ]
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'GPU_METRICS'").fetchone():
            database.execute(f"""DELETE FROM GPU_METRICS WHERE NOT EXISTS (SELECT 1 FROM CUPTI_ACTIVITY_KIND_KERNEL
                WHERE timestamp BETWEEN start - {METRICS_MARGIN_NS} AND end + {METRICS_MARGIN_NS})""")
        database.executescript(f"""
            DELETE FROM StringIds WHERE id NOT IN ({" UNION ".join(named)});
            UPDATE TARGET_INFO_GPU SET uuid = '01', busLocation = '';
            PRAGMA page_size = 512; VACUUM;""")
        database.close()
        return copy.read_bytes()


def keep_jobs(folder, copies):
    """Each with the times of its fix."""
    for kept in real_jobs.KEPT:
        for name in (real_jobs.name_of(*kept), real_jobs.name_of(*kept[:2], "healthy")):
            if (folder / name).exists() and not (copies / name).exists():
                (copies / name).mkdir(parents=True)
                (copies / name / "times.json").write_text((folder / name / "times.json").read_text())
    names = [real_jobs.name_of(*kept) for kept in real_jobs.KEPT]
    for name in names + [real_jobs.name_of("hang", *hang) for hang in real_jobs.HANGS]:
        for trace in (folder / name).glob("*.cctrace"):
            keep(trace, copies / name / trace.name)
    for path in folder.glob("pytorch/*.json.gz"):
        keep_compressed(scrubbed_json(path), copies / "pytorch" / path.name)
    for path in folder.glob("nsight/*.sqlite"):
        keep_compressed(scrubbed_database(path), copies / "nsight" / f"{path.name}.gz")


def main(folder):
    keep_jobs(folder / "jobs", FIXTURES / "jobs")
    for trace in folder.glob("pairs/*.cctrace"):
        keep(trace, FIXTURES / "pairs" / trace.name)
    if not (FIXTURES / "partners").exists():  # the times belong to these recordings
        for trace in folder.glob("partners/*.cctrace"):
            keep(trace, FIXTURES / "partners" / trace.name)
        for times in folder.glob("partners/*.times"):
            (FIXTURES / "partners" / times.name).write_text(times.read_text())
    if not (FIXTURES / "stalls").exists():  # the tables' lines belong to these recordings
        for trace in folder.glob("stalls/*.cctrace"):
            keep(trace, FIXTURES / "stalls" / trace.name)
        for table in folder.glob("stalls/*.tsv"):
            score.write_table(FIXTURES / "stalls" / table.name, score.read_table(table))
    for name in ("towers", "experts", "graph"):
        for trace in folder.glob(f"schedules/{name}.*/*.[cd]*"):
            keep(trace, FIXTURES / "data" / f"{name}{trace.suffix}")
    for name, run in RACES.items():
        for trace in folder.glob(f"races/{run}/*.data"):
            keep(trace, FIXTURES / "data" / f"{name}.data")
    for trace in folder.glob("uses/*/*.cctrace"):
        keep(trace, FIXTURES / "uses" / f"{trace.parent.name}.cctrace")
    for table in folder.glob("*/cases.tsv"):
        keep_cases(table, FIXTURES / table.parent.name / table.name)
    for path in folder.glob("sources/pytorch/*.json.gz"):
        keep_compressed(scrubbed_json(path), FIXTURES / "pytorch" / path.name)
    for path in folder.glob("sources/nsys/*/*.sqlite"):
        keep_compressed(scrubbed_database(path), FIXTURES / "nsight" / f"{path.name}.gz")
    for run in map(
        Run, [*folder.glob("samples/*"), *folder.glob("orders/*"), *(folder / "workloads" / name for name in WORKLOADS)]
    ):
        for number, trace in enumerate(run.traces):
            suffix = f".{number}" if len(run.traces) > 1 else ""
            keep(trace, FIXTURES / run.folder.parent.name / f"{run.folder.name}{suffix}.cctrace")
    for run in map(Run, [] if (FIXTURES / "random").exists() else sorted(folder.glob("random/*"))[:1]):
        copy = FIXTURES / "random" / run.folder.name
        keep(*run.traces, copy / "programs.cctrace")
        (copy / "stdout").write_text(run.stdout)
        (copy / "returncode").write_text("0")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
