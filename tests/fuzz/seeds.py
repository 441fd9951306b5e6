"""seeds.py READER FOLDER: fills a corpus from the small fixtures, and from the inputs that once broke that reader."""

import gzip
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
import cctrace
from product import FIXTURES

PATTERNS = {"cctrace": "samples/*.cctrace", "pytorch": "pytorch/*.gz", "nsight": "nsight/*.gz"}
LARGEST = 24_000

reader, folder = sys.argv[1], Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
for path in [*FIXTURES.glob(PATTERNS[reader]), *(Path(__file__).parent / "found").glob(f"{reader}.*.gz")]:
    content = (
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else cctrace.encode_content(cctrace.read(path), 0)
    )
    if len(content) <= LARGEST or path.parent.name == "found":
        (folder / path.name).write_bytes(content)
if reader == "cctrace":
    (folder / "whole").write_bytes((FIXTURES / "samples/event_wait.cctrace").read_bytes())
