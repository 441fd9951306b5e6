"""What the sampler sees a thread do between its calls, against the stand-in for CUPTI."""

import platform
import unittest
from collections import Counter
from itertools import pairwise

import cctrace
from product import BUILD
from stand_in import STATUS, ShimTest

STALLS = BUILD / "tests/shim/stalls"
STATES = ["unknown", "python", "native", "collecting", "gil", "lock", "io", "sleep", "page_faults", "no_core"]
STATES += ["blocked"]
BLIND_SPOTS = ["sampling_off", "python_version", "proc", "memory", "running_native"]
UNWINDS = platform.machine() == "x86_64"


class Samples:
    """Those of one trace, each with its state's name and its frames, innermost first."""

    def __init__(self, path):
        self.trace = cctrace.read(path)
        self.frames = {row["id"]: row for row in self.trace["stack"]}
        self.rows = [
            {**row, "state": STATES[row["state"]], "frames": self.stack(row["stack"])} for row in self.trace["sample"]
        ]
        self.blind = {(BLIND_SPOTS[row["what"]], row["detail"]) for row in self.trace["blind"]}
        self.calls = sorted(self.trace["call"], key=lambda call: call["start"])

    def stack(self, number):
        return [self.frames[number], *self.stack(self.frames[number]["parent"])] if number else []

    def longest_gap(self):
        """The samples in the longest gap of the thread that made the last call, and the share of it that they cover."""
        thread = self.calls[-1]["thread"]
        calls = [call for call in self.calls if call["thread"] == thread]
        gaps = [(one["start"] + one["duration"], other["start"]) for one, other in pairwise(calls)]
        start, end = max(gaps, key=lambda gap: gap[1] - gap[0])
        rows = [row for row in self.rows if row["thread"] == thread and start <= row["start"] < end]
        return rows, sum(row["duration"] for row in rows) / (end - start)


def commonest(rows, key):
    times = Counter()
    for row in rows:
        times[key(row)] += row["duration"]
    return times.most_common(1)[0][0]


class SamplingTest(ShimTest):
    def record(self, steps, **variables):
        result = self.execute([STALLS, *steps.split()], **variables)
        self.assertEqual((result.returncode, result.stdout), (STATUS, "done\n"), result.stderr)
        return self.samples()

    def samples(self):
        path = self.only_trace()
        samples = Samples(path)
        path.unlink()
        spans = [(row["thread"], row["start"], row["duration"], "sample") for row in samples.rows]
        spans += [(call["thread"], call["start"], call["duration"], "call") for call in samples.calls]
        for one, other in pairwise(sorted(spans)):
            if one[0] == other[0] and "sample" in (one[3], other[3]):
                self.assertLessEqual(one[1] + one[2], other[1], (one, other))
        return samples

    def rows_in_state(self, samples, state):
        """A busy machine adds time without a core to any stall."""
        rows, covered = samples.longest_gap()
        self.assertGreater(covered, 0.9)
        rows = [row for row in rows if state == "no_core" or row["state"] != "no_core"]
        self.assertEqual(commonest(rows, lambda row: row["state"]), state)
        return [row for row in rows if row["state"] == state]


class NativeStalls(SamplingTest):
    def assert_found(self, stall, state):
        samples = self.record(f"start launch {stall} launch")
        rows = self.rows_in_state(samples, state)
        if not UNWINDS or ("running_native", "") in samples.blind:
            return

        def ours(row):
            return tuple(frame["function"] for frame in row["frames"] if frame["function"] in (stall, "main"))

        self.assertEqual(commonest([row for row in rows if row["frames"]], ours), (stall, "main"))

    def test_running(self):
        self.assert_found("computes", "native")

    def test_asleep(self):
        self.assert_found("sleeps", "sleep")

    def test_asleep_in_a_frame_that_needs_the_frame_pointer(self):
        self.assert_found("sleeps_in_a_frame", "sleep")

    def test_a_lock(self):
        self.assert_found("locks", "lock")

    def test_a_pipe(self):
        self.assert_found("reads", "io")

    def test_page_faults(self):
        self.assert_found("faults", "page_faults")

    def test_no_core(self):
        self.assert_found("shares_a_core", "no_core")

    def test_equal_samples_make_one_row(self):
        self.assertEqual(len(self.rows_in_state(self.record("start launch sleeps launch"), "sleep")), 1)


class WhenItLooks(SamplingTest):
    def test_not_before_a_thread_has_launched(self):
        samples = self.record("start open_window sleeps launch")
        self.assertEqual([row for row in samples.rows if row["state"] == "sleep"], [])

    def test_only_in_windows(self):
        steps = "start launch sleeps open_window {}reads launch close_window sleeps"
        # While CUPTI rests, the shim does not learn which threads launch.
        for launch, variables in (("launch ", {}), ("", {"CCSHIM_STANDBY": "0"})):
            samples = self.record(steps.format(launch), CCSHIM_PROFILER_API="1", **variables)
            self.assertEqual({row["state"] for row in samples.rows} & {"io", "sleep"}, {"io"})

    def test_up_to_the_exit(self):
        self.assertEqual(commonest(self.record("start launch sleeps").rows, lambda row: row["state"]), "sleep")

    def test_not_when_it_is_switched_off(self):
        by_variable = self.record("start launch sleeps launch", CCSHIM_SAMPLING="0")
        self.run_verb("--no-sampling", "--report", "none", STALLS, "start", "launch", "sleeps", "launch")
        for samples in (by_variable, self.samples()):
            self.assertEqual((samples.rows, samples.blind, len(samples.calls)), ([], {("sampling_off", "")}, 2))


class SampledThreads(SamplingTest):
    def test_no_system_call_is_interrupted(self):
        self.assertIn("sleep", {row["state"] for row in self.record("start launch polls launch").rows})

    def test_threads_that_end(self):
        self.assertGreater(len({row["thread"] for row in self.record("start launch brief_threads").rows}), 8)

    def test_each_of_a_crowd_is_seen(self):
        rows = self.record("start crowd").rows
        self.assertEqual(len({row["thread"] for row in rows if row["state"] == "sleep"}), 300)

    def test_fork(self):
        self.assertIn("lock", {row["state"] for row in self.record("start launch forks").rows})


@unittest.skipUnless(UNWINDS, "perf_event_open is used only on x86-64")
class Refusals(SamplingTest):
    def test_without_proc_the_clock_still_tells_running_from_blocked(self):
        samples = self.record("start refuse_proc launch sleeps launch")
        self.rows_in_state(samples, "blocked")
        self.assertLessEqual({("proc", "syscall"), ("proc", "stat")}, samples.blind)
        rows, _ = self.record("start refuse_proc launch computes launch").longest_gap()
        self.assertIn("native", {row["state"] for row in rows})

    def test_without_reading_memory_there_are_states_and_no_stacks(self):
        samples = self.record("refuse_memory start launch reads launch")
        self.assertEqual({row["stack"] for row in self.rows_in_state(samples, "io")}, {0})
        self.assertIn(("memory", ""), samples.blind)

    def test_without_perf_running_code_has_no_stack(self):
        samples = self.record("refuse_perf start launch computes launch")
        self.assertEqual({row["stack"] for row in self.rows_in_state(samples, "native")}, {0})
        self.assertEqual(samples.blind, {("running_native", "")})
