"""seeds.py READER FOLDER: fills a corpus from the small fixtures, and from the inputs that once broke that reader."""

import gzip
import json
import lzma
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import cctrace
import dataflow
from product import FIXTURES

PATTERNS = {"cctrace": "samples/*.cctrace", "pytorch": "pytorch/*.gz", "nsight": "nsight/*.gz"}
LARGEST = 24_000
SPANS = 60

reader, folder = sys.argv[1], Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
for path in [*FIXTURES.glob(PATTERNS.get(reader, "none")), *(Path(__file__).parent / "found").glob(f"{reader}.*.gz")]:
    content = (
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else cctrace.encode_content(cctrace.read(path), 0)
    )
    if len(content) <= LARGEST or path.parent.name == "found":
        (folder / path.name).write_bytes(content)
if reader == "cctrace":
    (folder / "whole").write_bytes((FIXTURES / "samples/event_wait.cctrace").read_bytes())
    hung = cctrace.read(FIXTURES / "jobs/hang_graph_2_skip_0_killed/rank1.cctrace")
    brief = {"call": hung["call"][-40:], "stack": [], "caller": [], "sample": [], "overhead": [], "stream": []}
    (folder / "hung").write_bytes(cctrace.encode_content({**hung, **brief}, 0))
    stepped = cctrace.read(FIXTURES / "samples/event_wait.cctrace")
    start = stepped["call"][0]["start"]
    readings = [{"time": start, "monotonic_time": 1}, {"time": start + 10**9, "monotonic_time": 10**6}]
    steps = cctrace.encode_record("chunk", readings, {})
    (folder / "stepped").write_bytes(steps + cctrace.encode_content({**stepped, "chunk": []}, 2))
    refused = [{"what": what, "count": 2, "name": "cuStreamQuery"} for what in range(16)]
    partial = {**stepped, "unseen": refused, "process": [{"cupti_version": 18}], "loss": [{"reason": 4, "count": 3}]}
    (folder / "unseen").write_bytes(cctrace.encode_content(partial, 0))
    frames = [{"id": 1, "language": 1, "file": "/app/train.py", "place": 3}, {"id": 2, "parent": 1, "file": "/libc.so"}]
    calls = [{"call_start": call["start"], "thread": call["thread"], "stack": 2} for call in stepped["call"][::3]]
    samples = [{**call, "start": call["call_start"], "duration": 9000, "state": 4, "holder": 7} for call in calls]
    seen = {"stack": frames, "caller": calls, "sample": samples, "blind": [{"what": 1, "detail": "3.99"}]}
    graph = cctrace.read(FIXTURES / "samples/graph_edge.cctrace")
    makers = [{"call_start": call["start"], "thread": call["thread"], "stack": 1} for call in graph["call"][::2]]
    (folder / "captured").write_bytes(cctrace.encode_content({**graph, "stack": frames, "caller": makers}, 0))
    (folder / "stacks").write_bytes(cctrace.encode_content({**stepped, **seen}, 0))
    counted = cctrace.read(FIXTURES / "samples/contention.cctrace")
    counted["counting"] = [{"lost": 3, "others": 1, "refusal": "busy"}]
    for step in 170_000, 900_000:  # nanoseconds: read, and solved for
        starts = range(counted["kernel"][0]["start"], counted["kernel"][-1]["start"], step)
        levels = {name: 500 * i for i, (name, _) in enumerate(cctrace.SCHEMA["counter"][3:], 1)}
        counted["counter"] = [{"start": start, "duration": step, **levels} for start in starts]
        (folder / f"counted.{step}").write_bytes(cctrace.encode_content(counted, 0))
    program = dataflow.Program(framework="pytorch")
    first, second = program.memory(), program.memory(kind="tensor")
    for _ in range(4):
        program.copy("upload", 20, None, first, hash=5, line=2)
        program.kernel("encode", reads=[first], writes=[second[:64].but(count=4, stride=128)], line=3)
        program.kernel("fill", writes=[program.memory(kind="tensor", place=second)], atomics=[program.memory()])
        program.order(20, 21, line=4)
        program.begin_graph()
        program.kernel("left", reads=[second], hidden=dataflow.TEXTURE)
        program.kernel("right", writes=[second.but(basis=dataflow.SUPPOSED)])
        program.launch_graph(21)
        for do in ("free_async", "memory_wait", "stream_sync"):
            program.add(do, stream=22, line=5)
    for name, each in ("data", program), ("random_data", dataflow.random_program(1)):
        tables = each.data().tables
        (folder / name).write_bytes(cctrace.encode_content(tables, 0))
        timed = {table: rows for table, rows in each.timed().tables.items() if table in ("call", "kernel", "transfer")}
        (folder / f"{name}.timed").write_bytes(cctrace.encode_content({**tables, **timed}, 0))
if reader == "nsight":
    with tempfile.NamedTemporaryFile() as copy:
        Path(copy.name).write_bytes(gzip.decompress((FIXTURES / "uses/third_full.sqlite.gz").read_bytes()))
        database = sqlite3.connect(copy.name)
        database.executescript("DELETE FROM GPU_METRICS WHERE rowid > 400; VACUUM")
        database.close()
        shutil.copy(copy.name, folder / "metrics")
if reader == "jax":
    for path in FIXTURES.glob("jax/*.gz"):
        events = [each for each in json.loads(gzip.decompress(path.read_bytes()))["traceEvents"] if each]
        names = [each for each in events if each["name"] in ("process_name", "thread_name")]
        spans = sorted((each for each in events if "ts" in each and each["name"][0] != "$"), key=lambda e: e["ts"])
        for first in range(0, len(spans), SPANS):
            (folder / f"{path.name}.{first}").write_text(json.dumps(names + spans[first : first + SPANS]))
if reader == "packed":
    with tempfile.TemporaryDirectory() as job:
        content = (FIXTURES / "samples/none.cctrace").read_bytes()
        Path(job, "rank0.cctrace").write_bytes(content)
        Path(job, "rank1.cctrace.xz").write_bytes(lzma.compress(content))
        Path(job, "config.json").write_text("{}")
        Path(job, "link.json").symlink_to("config.json")
        shutil.copy(FIXTURES / "pytorch/none.json.gz", job)
        for packing in ("tar", "zip", "gztar", "bztar", "xztar"):
            shutil.make_archive(str(folder / "job"), packing, job)
    for path in FIXTURES.glob("*/none.*.gz"):
        shutil.copy(path, folder)
