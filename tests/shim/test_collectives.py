"""What the shim learns of NCCL's calls."""

import ctypes.util
import os
import time
import unittest
from pathlib import Path
from typing import ClassVar

import cctrace
from product import SHIM, json_of
from stand_in import ShimTest
from test_standby import RunningProgram

KINDS = list(cctrace.enumeration("CctCollectiveKind"))
TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
NCCL = ctypes.util.find_library("nccl") or next(map(str, TOOLKIT.glob("lib*/libnccl.so.2")), None)
WINDOWED = {"APP_SHIM": str(SHIM), "CCSHIM_STANDBY": "1"}


def known(stored):
    return stored - 1 if stored else None


class Collectives(ShimTest):
    def calls(self, steps, **variables):
        """Each call as its last row has it. `launch` is the place of its launch among all, and None for none."""
        self.run_app(steps, **variables)
        rows = cctrace.read(self.only_trace())
        launches = sorted(kernel["correlation"] for kernel in rows["kernel"])
        calls = {}
        for row in sorted(rows["collective"], key=lambda row: (row["time"], row["correlation"] + row["node"])):
            calls[row["time"]] = row | {name: known(row[name]) for name in ("number", "rank", "size", "peer")}
            calls[row["time"]]["kind"] = KINDS[row["kind"]]
            calls[row["time"]]["launch"] = launches.index(row["correlation"]) if row["correlation"] else None
        return list(calls.values())

    def assert_calls(self, calls, columns, *expected):
        self.assertEqual([tuple(call[name] for name in columns.split()) for call in calls], list(expected))

    def test_a_call_has_its_communicator_kind_size_and_launch(self):
        calls = self.calls("start comm=5 size=4 init=3 all_reduce=1000 launch=1 all_gather=24 broadcast=2")
        self.assert_calls(
            calls,
            "communicator number kind bytes rank size peer launch is_guess",
            (5, 0, "all_reduce", 1000, 3, 4, None, 0, 0),
            (5, 1, "all_gather", 24, 3, 4, None, 2, 0),
            (5, 2, "broadcast", 4096, 3, 4, 2, 3, 0),
        )

    def test_communicators_peers_and_directions_count_apart(self):
        calls = self.calls("start all_reduce=8 send=1 send=2 receive=1 send=1 comm=2 all_reduce=8 comm=1 all_reduce=8")
        self.assert_calls(calls, "communicator number", (1, 0), (1, 0), (1, 0), (1, 0), (1, 1), (2, 0), (1, 1))

    def test_a_group_shares_the_launch_at_its_outermost_end(self):
        calls = self.calls("start group=1 send=1 group=1 receive=1 group=0 launch=1 group=0 all_reduce=8")
        self.assert_calls(calls, "kind launch is_guess", ("send", 1, 0), ("receive", 1, 0), ("all_reduce", 2, 0))

    def test_a_group_of_several_communicators_is_tied_by_their_order(self):
        calls = self.calls("start group=1 comm=9 all_reduce=8 comm=4 send=1 receive=1 group=0")
        self.assert_calls(calls, "communicator launch is_guess", (9, 1, 1), (4, 0, 1), (4, 0, 1))

    def test_a_large_group_loses_no_call(self):
        calls = self.calls("start group=1 " + " ".join(f"send={peer}" for peer in range(300)) + " group=0")
        self.assert_calls(calls, "peer launch", *((peer, 0) for peer in range(300)))

    def test_a_split_gives_its_key_and_not_its_parents_rank(self):
        self.assert_calls(self.calls("start comm=6 split=1 all_reduce=8"), "communicator rank size", (6, 1, None))

    def test_several_ranks_in_one_process_get_no_numbers(self):
        calls = self.calls("start init_all=2 all_reduce=8 comm=2 init=0 init=1 all_reduce=8")
        self.assert_calls(calls, "number rank size", (None, None, 2), (None, None, 2))

    def test_an_older_nccl_gives_kind_and_size(self):
        calls = self.calls("start comm=0 all_reduce=1000 all_gather=24 send=3")
        expected = ("all_reduce", 1000, None), ("all_gather", 24, None), ("send", 4096, 3)
        self.assert_calls(calls, "kind bytes peer", *expected)
        self.assert_calls(calls, "communicator number launch", (0, None, 0), (0, None, 1), (0, None, 2))

    def test_calls_are_counted_while_standing_by_and_the_latest_kept(self):
        before = " ".join(f"all_reduce={size}" for size in range(100))
        calls = self.calls(f"start init=1 {before} record=1 all_gather=8 stop all_reduce=8", **WINDOWED)
        kept = [(number, number, 1, None) for number in range(37, 100)]
        self.assert_calls(calls, "number bytes rank launch", *kept, (100, 8, 1, 0))

    def test_calls_are_counted_between_windows_of_the_profiler(self):
        calls = self.calls("start all_reduce=1 profile=1 all_reduce=2 profile=0", CCSHIM_PROFILER_API="1")
        self.assert_calls(calls, "number bytes launch", (0, 1, None), (1, 2, 0))

    def test_the_ring_keeps_them(self):
        calls = self.calls("start all_reduce=1 send=1", CCSHIM_KEEP_LAST="1h")
        self.assert_calls(calls, "kind launch", ("all_reduce", 0), ("send", 1))

    def test_a_captured_call_comes_with_its_graph_into_a_later_window(self):
        steps = "start captured=0 captured=1 graphs=2 profile=1 replay=1 profile=0"
        calls = self.calls(steps, CCSHIM_PROFILER_API="1", CCSHIM_MAX_SIZE="1MB")
        self.assertEqual([call["node"] >> 32 for call in calls], [0, 3])

    @unittest.skipUnless(NCCL, "NCCL is not installed")
    def test_the_real_library(self):
        self.assert_calls(
            self.calls("start nccl", NCCL_LIBRARY=NCCL),
            "kind bytes peer",
            ("all_reduce", 400, None),
            ("broadcast", 404, 3),
            ("reduce_scatter", 408, None),
            ("all_gather", 412, None),
            ("send", 416, 5),
            ("receive", 420, 6),
        )


class HungCollectives(RunningProgram):
    BLOCKING: ClassVar = {"STAND_IN_SUBSCRIBE_WAITS": "1"}

    def test_a_request_that_cannot_attach_still_names_the_hang(self):
        apps = [
            self.start(f"start init={rank} all_reduce=8", CCSHIM_STANDBY="1", RANK=str(rank), **self.BLOCKING)
            for rank in range(2)
        ]
        self.tell(apps[0], "all_gather=64 running=600000")
        results = [self.record(app.pid, "--duration=10ms") for app in apps]
        self.assertEqual([result.returncode for result in results], [0, 0], results)
        self.assertIn("CUPTI cannot attach", results[0].stderr)
        (hang,) = json_of("report", self.folder)["hangs"]
        self.assertRegex(hang["text"], r"rank 0 has waited in all_gather of 64 bytes \(call 2 .* Not joined: rank 1")

    def test_it_records_again_once_the_hang_is_over(self):
        app = self.start("start all_reduce=8 running=600000", CCSHIM_STANDBY="1", **self.BLOCKING)
        self.assertIn("CUPTI cannot attach", self.record(app.pid, "-o", "hung.cctrace").stderr)
        self.tell(app, "running=0")
        deadline = time.monotonic() + 60
        while (result := self.record(app.pid, "--duration=10ms", "-o", "later.cctrace")).returncode:
            self.assertLess(time.monotonic(), deadline, result.stderr)
        self.finish(app)
        self.assertEqual(self.files(), ["hung.cctrace", "later.cctrace"])


class HungCollectivesOnceSubscribed(HungCollectives):
    BLOCKING: ClassVar = {"STAND_IN_ENABLE_WAITS": "1"}
