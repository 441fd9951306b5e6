"""The library of data runs, against a stand-in for the Compute Sanitizer."""

import os
import shutil
import unittest

import cctrace
from dataflow import in_order
from product import BUILD, CCSHIM, SHIM, report
from stand_in import STATUS, ShimTest

APP = BUILD / "tests/data/app"
SANITIZER = BUILD / "tests/data/libcuda.so.1"
A, B, C, SIZE = 1 << 40, (1 << 40) + (1 << 20), (1 << 40) + (2 << 20), 4096
MEMORY = f"allocate={A},{1 << 30} tensor={A},{SIZE} tensor={B},{SIZE} tensor={C},{SIZE}"
MODES, BASES = "rwa", ("seen", "call", "supposed")


@unittest.skipUnless(APP.exists(), "libccshim-data.so needs nvcc and the Compute Sanitizer's headers")
class DataRuns(ShimTest):
    def environment(self, **variables):
        return {"CCSHIM_SANITIZER": str(SANITIZER), "ASAN_OPTIONS": self.SANITIZER, **variables}

    def start(self, steps, *options, **variables):
        self.path = self.folder / "app.data"
        self.path.unlink(missing_ok=True)
        command = [CCSHIM, "run", "--data", "--report=none", "-o", self.path, *options, "--", APP]
        return self.execute([*command, *MEMORY.split(), *steps.split()], **variables)

    def record(self, steps, *options, **variables):
        """For each operation why it is unknown, or else its rows."""
        self.result = self.start(steps, *options, **variables)
        self.assertEqual(self.result.returncode, STATUS, self.result.stderr)
        self.trace, self.rows = cctrace.read(self.path), in_order(report(self.path))
        keys = [
            (row["correlation"], row["graph_node"])
            for row in sorted(self.trace["kernel"] + self.trace["transfer"], key=lambda row: row["start"])
        ]
        ranges = {key: [] for key in keys}
        for row in self.trace["access"]:
            pitch = (row["count"], row["stride"]) if row["stride"] else ()
            if row["address"] >> 41 == 0:  # not the host's
                ranges[row["correlation"], row["graph_node"]].append(
                    (MODES[row["mode"]], BASES[row["basis"]], row["address"], row["size"], *pitch)
                )
        return [row["data"]["unknown"] or sorted(ranges[key]) for key, row in zip(keys, self.rows, strict=True)]

    def test_ranges_are_rounded_out_joined_and_strided(self):
        found = self.record(f"r={A + 33},40 r={A + 96},32 w={B},64,8,256 a={C + SIZE - 1},1 launch launch")
        self.assertEqual(
            found, [[("a", "seen", C + SIZE - 32, 32), ("r", "seen", A + 32, 96), ("w", "seen", B, 64, 8, 256)], []]
        )
        self.assertRegex(self.result.stderr, "^ccshim: noted what 2 of 2 operations read and write, in app.data\n$")

    def test_a_range_is_cut_where_its_tensors_end_and_reused_memory_is_a_new_object(self):
        found = self.record(f"w={A},{2 * SIZE} hold launch drop={A} tensor={A},{SIZE} release r={A},32 launch")
        self.assertEqual(found[0], [("w", "seen", A, SIZE), ("w", "seen", A + SIZE, SIZE)])
        self.assertEqual(len({row["object"] for row in self.trace["access"]}), 3)

    def test_more_pages_than_a_tray_holds_all_come_back_and_more_than_the_table_holds_are_unknown(self):
        span = 2 << 20
        found = self.record(
            f"r={A + (2 << 30)},32,1500,{span} launch cuCtxSynchronize cuCtxDestroy r={A},32,3000,{span} launch"
        )
        self.assertEqual(found, [[("r", "seen", A + (2 << 30), 32, 1500, span)], "overflow"])

    def test_scattered_ranges_past_the_limit_are_supposed(self):
        (found,) = self.record(f"r={C + SIZE},32,3000,256 r={C + SIZE + 64},64,3000,256 launch")
        self.assertEqual([row[1] for row in found], ["seen"] * 1024 + ["supposed"])
        self.assertEqual(found[-1][2] + found[-1][3], C + SIZE + 2999 * 256 + 128)

    def test_a_kernel_whose_threads_were_not_all_counted_is_unknown(self):
        self.assertEqual(self.record("lose launch launch cuCtxSynchronize"), ["unpatched", []])

    def test_a_kernel_that_waits_for_the_program_holds_nothing_up(self):
        found = self.record(f"w={A},32 hold launch r={B},32 launch=20000 release")
        self.assertEqual(found, [[("w", "seen", A, 32)]] + [[("r", "seen", B, 32)]] * 20000)

    def test_one_that_never_ends_is_unknown_and_the_program_exits(self):
        self.assertEqual(self.record("hold launch launch count stall_at_exit"), ["unfinished", []])
        self.assertEqual(self.result.stdout, "patched 2\n")

    def test_launches_from_several_threads_and_a_fork_beside_busy_threads(self):
        self.assertEqual(self.record(f"r={A},32 threads=500 fork"), [[("r", "seen", A, 32)]] * 2000)

    def test_a_call_of_nccl_leaves_its_range_and_nothing_else(self):
        self.assertEqual(self.record("all_reduce"), [[]])
        self.assertEqual([row["name"] for row in self.trace["range"]], ["ncclAllReduce", ""])

    def test_sets_count_in_elements(self):
        self.assertEqual(self.record(f"set_words={A},4,3,64"), [[("w", "call", A, 16, 3, 64)]])

    def test_copies_that_no_patch_can_follow_are_unknown(self):
        self.assertEqual(
            self.record(f"to_array=64 upload={A - SIZE},4 download={A - SIZE},4"),
            ["array", "symbol", [("r", "call", A - SIZE, 4)]],
        )

    def hashes(self, steps):
        self.record(steps)
        return [row["hash"] for row in sorted(self.trace["footprint"], key=lambda row: row["correlation"])]

    def test_equal_bytes_have_equal_hashes(self):
        same = f"fill=1 upload={A},100 upload={B},100,1 cuCtxSynchronize download={C},100,1 cuCtxSynchronize"
        first, pinned, download, shorter, other = self.hashes(f"{same} upload={A},99 fill=2 upload={A},100")
        self.assertEqual({pinned, download}, {first})
        self.assertEqual(len({0, first, shorter, other}), 4)

    def test_bytes_that_may_have_changed_meanwhile_have_none(self):
        changed = f"fill=1 upload={A},100,1 fill=2 cuCtxSynchronize"
        self.assertEqual(self.hashes(f"{changed} download={A},100,1 cuEventSynchronize cuCtxSynchronize"), [0, 0])

    def test_every_kernel_may_read_a_live_texture_or_use_a_surface(self):
        found = self.record(f"texture={A},64 launch cuTexObjectDestroy launch cuSurfObjectCreate launch")
        self.assertEqual(found, [[("r", "supposed", A, 64)], [], "texture"])

    def test_memory_with_two_addresses_is_unknown(self):
        found = self.record(
            f"mapping={A},{SIZE},5 mapping={B},{SIZE},6 mapping={C},{SIZE},5 r={B},32 launch r={C},32 launch"
        )
        self.assertEqual(found, [[("r", "seen", B, 32)], "alias"])

    def test_a_map_is_written_unless_a_library_loaded_through_it(self):
        loads, read, written = f"map={A},640 load={A},640", ("r", "supposed", A, 640), ("w", "supposed", A, 640)
        steps = f"{loads} launch {loads} store launch {loads} map={A},640 launch map={A},640 store launch"
        self.assertEqual(self.record(steps), [[written]] * 4)
        self.assertEqual(
            self.record(steps, STAND_IN_KERNEL="sm90_xmma_conv"), [[read], [read], [read, written], [written]]
        )
        self.assertEqual(self.record(steps, STAND_IN_KERNEL="nvjet_tst"), [[read], [read], [read], [written]])

    def test_a_library_may_write_where_it_points(self):
        found = self.record(f"map={A},640 store pointer={B + 64} launch", STAND_IN_KERNEL="nvjet_tst")
        self.assertEqual(found, [[("w", "supposed", A, 640), ("w", "supposed", B + 64, SIZE - 64)]])

    def test_a_kernel_that_may_have_used_another_map_is_unknown(self):
        stores = f"map={A},640 store"
        for steps in (
            f"map={A},640 load={B},640",
            "store",
            f"{stores} w={B},128",
            f"{stores} pointer={B}",
            f"fill_with_map={B},640 upload={C},128 {stores}",
        ):
            with self.subTest(steps):
                self.assertEqual(self.record(f"{steps} launch")[-1], "tensor_map")

    def test_a_map_that_is_uploaded_later_is_not_held_against_a_kernel(self):
        found = self.record(f"map={A},640 store hold launch fill_with_map={B},640 upload={C},128 release")
        self.assertEqual(found[0], [("w", "supposed", A, 640)])

    def test_maps_of_another_layout_are_not_read(self):
        self.assertEqual(
            self.record(f"map={A},640 store launch launch", STAND_IN_FAILS="cuTensorMapEncodeTiled"), ["tensor_map", []]
        )

    def test_each_node_of_each_launch_has_its_own_ranges_and_its_edges(self):
        found = self.record(
            f"w={A},32 node r={A},32 node map={B},64 store node instantiate replay replay update replay"
        )
        known = [[("w", "seen", A, 32)], [("r", "seen", A, 32)]]
        self.assertEqual(found, [*known, [("w", "supposed", B, 64)]] * 2 + [*known, "tensor_map"])
        self.assertEqual(report(self.path)["data"]["races"], [])

    def test_no_node_is_trusted_if_one_lacks_threads(self):
        self.assertEqual(self.record("node lose node instantiate replay cuCtxSynchronize"), ["graph", "graph"])

    def test_work_on_two_streams_races_unless_the_host_waits(self):
        for wait, races in (("", 1), ("cuCtxSynchronize", 0)):
            self.record(f"stream=1 w={A},64 launch {wait} stream=2 r={A},64 launch")
            self.assertEqual(len(report(self.path)["data"]["races"]), races)

    def test_only_the_window_is_patched_and_it_is_written_without_exit_handlers(self):
        found = self.record("launch=5 cuProfilerStart launch=2 cuProfilerStop launch=5 count leave", "--profiler-api")
        self.assertEqual((found, self.result.stdout, len(self.trace["pause"])), ([[], []], "patched 2\n", 1))

    def test_a_window_does_not_wait_for_a_kernel_that_waits_for_the_program(self):
        self.assertEqual(self.record("hold launch cuProfilerStart launch release", "--profiler-api"), ["unpatched"])

    def test_what_fails_leaves_kernels_unknown_and_the_program_alone(self):
        for function, why in (
            ("cuMemAlloc_v2", "unpatched"),
            ("sanitizerPatchModule", "unpatched"),
            ("sanitizerSetLaunchCallbackData", "unpatched"),
            ("cuLaunchKernel", "unfinished"),
        ):
            with self.subTest(function):
                self.assertEqual(
                    self.record(f"launch set_words={A},1,1", STAND_IN_FAILS=function), [why, [("w", "call", A, 4)]]
                )

    def test_a_sanitizer_that_does_not_start_or_is_none_records_nothing(self):
        for variables, words in (
            ({"STAND_IN_FAILS": "sanitizerSubscribe"}, "does not start"),
            ({"CCSHIM_SANITIZER": __file__}, "pip install"),
        ):
            result = self.start("launch", **variables)
            self.assertEqual((result.returncode, self.files()), (STATUS, []))
            self.assertRegex(result.stderr, f"not recording: .*{words}")

    def test_what_cannot_work_is_refused_before_the_program_runs(self):
        for options, variables, words in (
            ((), {"CCSHIM_SANITIZER": "/no/such"}, "CCSHIM_SANITIZER is '/no/such'"),
            ((), {"LD_PRELOAD": str(SHIM)}, "Unset LD_PRELOAD"),
            (("--standby",), {}, "does not go with --standby"),
            (("--counters",), {}, "does not go with --counters"),
        ):
            result = self.start("count", *options, **variables)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertIn(words, result.stderr)

    def test_pips_sanitizer_is_found_beside_the_python_on_the_path(self):
        folder = self.folder / "odd [name]/lib/python3.12/site-packages/nvidia/cu13/compute-sanitizer"
        folder.mkdir(parents=True)
        (self.folder / "odd [name]/bin").mkdir()
        copy = shutil.copy(SANITIZER, folder / "libsanitizer-public.so")
        result = self.execute([CCSHIM, "doctor"], CCSHIM_SANITIZER="", PATH=f"{self.folder}/odd [name]/bin")
        self.assertIn(f"would use {os.path.realpath(copy)}\n", result.stdout)
