"""Which calls get a stack, and that a trace has every frame that it names."""

import subprocess
from itertools import groupby
from pathlib import Path

import cctrace
from callers import frames_of, in_language, stacks_of_calls
from product import SHIM
from stand_in import APP, ShimTest


class LaunchStacks(ShimTest):
    def record(self, steps, **variables):
        self.run_app(steps, **variables)
        self.trace = cctrace.read(self.only_trace())
        return stacks_of_calls(self.trace)

    def functions_of(self, stack):
        """The test program's own, outermost first."""
        addresses = [hex(place - 1) for file, _, place in in_language(stack, "native") if file == str(APP.resolve())]
        return subprocess.check_output(["addr2line", "-fie", APP, *addresses], text=True).splitlines()[::2]

    def test_launches_of_one_kernel_from_different_places_are_told_apart(self):
        stacks = self.record("start capture=1" + " launch=2 steady=1 flood=2" * 3)
        places = {"launch_in_a_range", "launch_steadily", "flood_with_ranges"}
        functions = {stack[-1]["id"]: places.intersection(self.functions_of(stack)) for stack in stacks}
        expected = [{"launch_in_a_range"}] * 2 + [{"launch_steadily"}] * 20 + [{"flood_with_ranges"}] * 2
        self.assertEqual([functions[stack[-1]["id"]] for stack in stacks], expected * 3)
        self.assertNotIn(SHIM.name, [Path(frame["file"]).name for stack in stacks for frame in stack])

    def test_a_long_loop_gets_bursts_of_consecutive_stacks_and_mostly_none(self):
        stacks = self.record("start launch=30000 sleep=700 launch=30000")
        bursts = [len(list(run)) for has_stack, run in groupby(stacks, bool) if has_stack]
        self.assertGreaterEqual(sum(length > 20 for length in bursts), 2, bursts)
        self.assertLess(sum(bursts), len(stacks) / 4)

    def test_a_new_kernel_the_end_of_a_gap_and_a_wait_get_one_between_bursts(self):
        stacks = self.record("start launch=2500 modules=5 launch=10 sleep=3 launch=10 synchronize=1")
        self.assertTrue(all(stacks[2500:2505]) and stacks[2515])
        self.assertFalse(all(stacks[2508:2515]) or all(stacks[2516:]))
        self.assertTrue(stacks_of_calls(self.trace, "stream_sync")[0])

    def test_captured_launches_get_one_between_bursts(self):
        stacks = self.record("start launch=2500 capture=1 launch=50 capture=0 launch=50 replay=0")
        self.assertEqual((all(stacks[2500:2550]), all(stacks[2550:])), (True, False))
        self.assertTrue(stacks_of_calls(self.trace, "graph_launch")[0])

    def test_a_window_has_stacks_however_much_came_before_it(self):
        steps = "start launch=9000" + " profile=1 launch=3 profile=0 launch=100" * 2
        self.assertEqual(list(map(bool, self.record(steps, CCSHIM_PROFILER_API="1"))), [True] * 6)

    def test_a_size_cap_cuts_off_no_frame_that_is_named(self):
        self.record("start threads=300 free=1 steady=2000 flood=3", CCSHIM_MAX_SIZE="64KB")
        nodes = {node["id"]: node for node in self.trace["stack"]}
        self.assertLess(len(self.trace["kernel"]), 64 * 300 + 40003)
        self.assertTrue(self.trace["caller"] and all(frames_of(nodes, row["stack"]) for row in self.trace["caller"]))

    def test_an_unknown_python_is_left_alone_and_named(self):
        library = self.folder / "libpython.so"
        source = 'const char *Py_GetVersion(void) { return "3.99.1 (main)"; } char _PyRuntime[9], PyCode_Type[9];'
        for name in ("Py_IsInitialized", "PyGILState_GetThisThreadState", "PyInterpreterState_Main"):
            source += f"void {name}(void) {{ __builtin_trap(); }}"
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True)
        self.run_app("start launch=2 sleep=20 launch=1", LD_PRELOAD=f"{SHIM} {library}")
        library.unlink()
        trace = cctrace.read(self.only_trace())
        what = cctrace.enumeration("CctBlindSpot")["python_version"]
        self.assertEqual([row["detail"] for row in trace["blind"] if row["what"] == what], ["3.99.1"])
        self.assertEqual([in_language(stack, "python") for stack in stacks_of_calls(trace)], [[]] * 3)
