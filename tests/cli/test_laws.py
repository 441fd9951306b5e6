"""What holds for every answer, on seeded programs that a GPU could have run and on some of the recordings."""

import functools
import json
import random
import re
import tempfile
import unittest
from collections import namedtuple
from pathlib import Path

import cctrace
from builder import LEGACY, TraceTest
from product import FIXTURES, ccshim, json_of, output_of, report
from simulator import SECOND_GPU, Program, repeat

SEEDS = range(30)
RECORDINGS = 10
NEARLY_FULL = ("large_matrices", "queued_behind", "tail")
RANKED = 12  # whatif lists no more cures
WORTH_A_CHANGE = 0.05

Case = namedtuple("Case", "path report ranking")


def random_action(pick, streams):
    """A method of Program with its arguments, and how often it is called."""
    stream, other = pick.choice(streams), pick.choice(streams)
    kind, size = pick.choice(["upload", "download"]), pick.choice([8, 4096, 1 << 20, 20 << 20])
    name, is_full = pick.choice([("embed", False), ("norm", False), ("score", False), ("product", True)])
    actions = [
        (10, (Program.launch, name, stream, pick.choice([5, 60, 400, 1500]), is_full), 1),
        (1, (Program.launch, "tiny", stream, 2), 20),
        (1, (Program.graph, stream, [("first", 30), ("second", 200)]), int(stream < SECOND_GPU)),
        (3, (Program.copy, kind, stream, size, pick.random() < 0.4), 1),
        (1, (Program.copy, kind, LEGACY, size, pick.random() < 0.5, True), 1),
        (0.5, (Program.copy, kind, stream, 256), 10),
        (2, (Program.hand_over, other, stream), 1),
        (2, (Program.sync, pick.choice([stream, None])), 1),
        (1, (Program.free, pick.choice(["cuMemFree", "cuMemFreeHost"])), 1),
        (0.5, (Program.call, "cuMemHostAlloc", "alloc", 700), 1),
        (1, (Program.work, pick.choice([40, 300, 2500])), 1),
    ]
    _, action, count = pick.choices(actions, [weight for weight, *_ in actions])[0]
    return [action] * count


def random_program(seed):
    """Even seeds repeat a step."""
    pick = random.Random(seed)
    streams = pick.sample([LEGACY, 10, 11, 12], pick.randint(1, 3)) + [SECOND_GPU] * (seed % 5 < 2)
    blocking = [stream for stream in (10, 11) if pick.random() < 0.4]
    actions = [(Program.launch, "begin", stream, 50) for stream in streams]
    for _ in range(pick.randint(2, 25 if seed % 2 else 9)):
        actions += random_action(pick, streams)
    actions += [(Program.sync,)] * (pick.random() < 0.7)

    def step(program, _):
        for part, some in enumerate((actions[: len(actions) // 2], actions[len(actions) // 2 :])):
            with program.range(("early", "late")[part]):
                for method, *arguments in some:
                    method(program, *arguments)

    return repeat(step, 1 if seed % 2 else 8, blocking=blocking, gpus=1 + (SECOND_GPU in streams))


@functools.cache
def scratch():
    return tempfile.TemporaryDirectory()


def tearDownModule():
    scratch().cleanup()


def ranking_of(path):
    result = ccshim("whatif", "--json", path)
    return {**json.loads(result.stdout), "refusals": result.stderr}


@functools.cache
def cases():
    built = [cctrace.write(Path(scratch().name, f"{seed}.cctrace"), random_program(seed).tables) for seed in SEEDS]
    small = [path for path in sorted(FIXTURES.rglob("*.cctrace")) if path.stat().st_size < 10_000]
    small = [path for path in small if not path.parent.name.startswith("hang_")]  # some have no work to replay
    paths = built + random.Random(0).sample(small, RECORDINGS)
    paths += [FIXTURES / f"samples/{name}.cctrace" for name in NEARLY_FULL]
    return [Case(path, report(path), ranking_of(path)) for path in paths]


def findings():
    return [(case.path.name, finding) for case in cases() for finding in case.report["findings"]]


def verdicts(result):
    keys = ("cause", "detail", "blocker", "confidence")
    rows = result["kernels"] + result["copies"]
    return {(row["device"], row["stream"], row["start_ns"], row["name"]): [row[key] for key in keys] for row in rows}


class Laws(unittest.TestCase):
    def test_the_programs_cover_the_kinds_of_answer(self):
        self.assertEqual({finding["basis"] for _, finding in findings()}, {"sure", "declared", "guessed"})
        self.assertGreaterEqual(len({cure for _, finding in findings() for cure in finding["cures"]}), 12)
        repeats = [bool(case.report["devices"][0]["steps"]) for case in cases()[: len(SEEDS)]]
        self.assertGreater(min(sum(repeats), len(repeats) - sum(repeats)), len(SEEDS) / 3)

    def test_a_simulated_program_is_explained_and_replays_as_it_ran(self):
        for path, result, ranking in cases()[: len(SEEDS)]:
            with self.subTest(path.name):
                self.assertNotIn("unexplained", [cause for cause, *_ in verdicts(result).values()])
                self.assertAlmostEqual(ranking["replayed_ns"] / ranking["measured_ns"], 1, delta=0.03)

    def test_whatif_ranks_every_cure_that_wins_with_the_reports_gain(self):
        for path, result, ranking in cases():
            with self.subTest(path.name):
                self.assertEqual(ranking["refusals"], "")
                promised = {each["number"]: each["gain_ns"] for each in result["findings"][:RANKED] if each["gain_ns"]}
                ranked = {each["number"]: each["predicted_gain_ns"] for each in ranking["findings"]}
                self.assertEqual(
                    {number: gain for number, gain in ranked.items() if gain and number <= RANKED}, promised
                )

    def test_a_findings_number_and_its_printed_command_give_the_same_gain(self):
        for path, _, ranking in cases():
            for cure in ranking["findings"][:2]:
                for wish in sorted({f"--finding {cure['number']}", cure["changes"]}):
                    with self.subTest(path.name, wish=wish):
                        self.assertEqual(json_of("whatif", path, *wish.split())["predicted_gain_ns"], cure["gain_ns"])

    def test_a_selection_changes_no_verdict(self):
        narrowed = set()
        for path, result, _ in cases():
            whole, gpu = verdicts(result), result["devices"][-1]
            starts = sorted(start for _, _, start, _ in whole)
            selections = [("--from", f"{starts[len(starts) // 2]}ns")]
            selections += [("--device", gpu["id"])] * (len(result["devices"]) > 1)
            selections += [("--step", gpu["steps"]["count"] - 1)] if gpu["steps"] else []
            selections += [("--range", "early")] * (not path.is_relative_to(FIXTURES))
            for selection in selections:
                with self.subTest(path.name, selection=selection):
                    part = verdicts(report(path, *selection))
                    self.assertEqual(part, {key: whole[key] for key in part})
                    narrowed |= {selection[0]} if 0 < len(part) < len(whole) else set()
        self.assertEqual(narrowed, {"--from", "--device", "--step", "--range"})

    def test_no_prediction_is_shorter_than_the_copies_that_it_keeps(self):
        boldest = "--faster 1000 --streams 8 --copy-streams --drop-sync"
        tried = 0
        for path, result, ranking in cases()[: len(SEEDS)]:
            by_engine = {}
            for row in result["copies"]:
                by_engine.setdefault((row["device"], row["name"]), []).append(row["end_ns"] - row["start_ns"])
            if not by_engine:
                continue
            predictions = [
                cure
                for cure in ranking["findings"]
                if not {"pin_memory", "batch_copies", "keep_on_gpu"} & set(cure["cures"])
            ]
            bold = ccshim("whatif", "--json", path, *boldest.split())
            predictions += [json.loads(bold.stdout)] if bold.returncode == 0 else []
            tried += bold.returncode == 0
            for prediction in predictions:
                with self.subTest(path.name, changes=prediction["changes"]):
                    self.assertGreaterEqual(prediction["predicted_ns"], 0.999 * max(map(sum, by_engine.values())))
        self.assertGreater(tried, len(SEEDS) / 4)

    def test_a_prediction_lies_in_its_range(self):
        for path, _, ranking in cases():
            for cure in ranking["findings"]:
                self.assertTrue(
                    0 <= cure["predicted_low_ns"] <= cure["predicted_ns"] <= cure["predicted_high_ns"], path
                )

    def test_the_sure_gain_is_part_of_the_gain(self):
        for name, each in findings() + [(case.path.name, gpu) for case in cases() for gpu in case.report["devices"]]:
            self.assertTrue(0 <= each["sure_gain_ns"] <= each["gain_ns"], (name, each))
            self.assertTrue(0 <= each["sure_gain_share"] <= each["gain_share"] < 1, (name, each))
            if each.get("basis") in ("sure", "guessed"):
                self.assertEqual(each["sure_gain_ns"], each["gain_ns"] * (each["basis"] == "sure"), (name, each))

    def test_the_screen_numbers_the_findings_from_one_with_no_holes(self):
        for path, result, _ in cases():
            with self.subTest(path.name):
                shown = re.findall(r"^(\d+)\. (?:GPU \d+: )?(\S+)", output_of("report", path), re.MULTILINE)
                listed = [(str(each["number"]), each["title"].split()[0]) for each in result["findings"]]
                self.assertEqual(shown, listed[: len(shown)])
                self.assertEqual([int(number) for number, _ in listed], list(range(1, len(listed) + 1)))
                self.assertTrue(shown or all(each["gain_share"] < WORTH_A_CHANGE for each in result["findings"]))

    def test_no_two_findings_have_the_same_cure(self):
        for path, _, ranking in cases():
            cures = [
                (cure["device"], cure["advice"], re.sub(r"--finding \d+", "", cure["changes"]), cure["gain_ns"])
                for cure in ranking["findings"]
                if cure["gain_ns"]
            ]
            with self.subTest(path.name):
                self.assertCountEqual(cures, set(cures))

    def test_the_gpu_is_full_only_if_no_cure_wins(self):
        full = [(case, gpu) for case in cases() for gpu in case.report["devices"] if "GPU is full" in gpu["headline"]]
        self.assertTrue(full)
        for case, gpu in full:
            shares = [each["gain_share"] for each in case.report["findings"] if each["device"] == gpu["id"]]
            self.assertLess(max([gpu["gain_share"], *shares]), WORTH_A_CHANGE, case.path.name)

    def test_only_a_cure_that_is_not_sure_warns_of_a_race(self):
        warned = {finding["basis"] for _, finding in findings() if re.search(r"\brace\b", finding["advice"])}
        self.assertEqual(warned, {"declared", "guessed"})

    def test_the_headline_holds_the_best_gain_that_is_no_guess(self):
        for path, result, _ in cases():
            for gpu in result["devices"]:
                own = [each for each in result["findings"] if each["device"] == gpu["id"]]
                known = [each["gain_ns"] for each in own if each["basis"] != "guessed" and each["gain_ns"]]
                with self.subTest(path.name, gpu=gpu["id"]):
                    self.assertGreaterEqual(gpu["gain_ns"], max(known, default=0))
                    if len(known) < 2:
                        self.assertEqual(gpu["gain_ns"], sum(known))
                    stated = re.findall(r"\(([\d.]+)% less\)", gpu["headline"])
                    self.assertEqual(len(stated), gpu["gain_share"] >= WORTH_A_CHANGE)
                    for percent in stated:
                        self.assertAlmostEqual(float(percent), 100 * gpu["gain_share"], delta=1)


class LongRuns(TraceTest):
    """Past 24,000 operations, only typical stretches are replayed."""

    def gains(self, steps, pause):
        def step(program, number):
            program.work(pause * (number % 10 == 9))
            for stream in (10, 11):
                for layer in range(12):
                    program.launch(f"layer{layer}", stream, 20)
                program.free()
            program.sync()

        path = self.write(repeat(step, steps))
        result = json_of("report", path)
        gains = {each["cures"][0]: each["gain_share"] for each in result["findings"] if each["gain_share"] > 0.03}
        return "typical stretches" in " ".join(output_of("whatif", path, "--faster", 2).split()), {
            **gains,
            "together": result["devices"][0]["gain_share"],
        }

    def assert_alike(self, pause, cures):
        (short_is_sampled, short), (long_is_sampled, long) = self.gains(100, pause), self.gains(1050, pause)
        self.assertEqual((short_is_sampled, long_is_sampled), (False, True))
        self.assertLessEqual(cures, set(short))
        for cure, gain in short.items():
            self.assertAlmostEqual(long.get(cure, 0), gain, delta=0.02, msg=cure)

    def test_a_long_run_gives_the_gains_of_a_short_one(self):
        self.assert_alike(0, {"reuse_memory"})

    def test_also_with_a_slow_step_every_tenth(self):
        self.assert_alike(4000, {"reuse_memory", "move_host_work"})
