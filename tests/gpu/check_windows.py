"""Windows open and close on a running program, whose results stay right, and each leaves a trace that makes sense."""

import json
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import windows_from_python
from product import BUILD, SHIM, report
from subjects import WINDOWS, Request, Subject, wait_until

WINDOW_COUNT = 200
TIME_LIMIT_S = 200  # for those windows
PROFILER_WINDOWS = 10
KERNELS_OF_A_ROUND = {"launched": 4, "in_old_graph": 8, "in_new_graph": 8}
CAUSES_NOT_IN_THE_PROGRAM = {"default_stream", "event_wait", "host_function"}
# What the scenes are made to wait for: the cause and the blocker.
SCENES = {
    "barrier": ("default_stream", "holder"),
    "behind_barrier": ("default_stream", "barrier"),
    "behind_event": ("event_wait", "holder"),
    "long_branch": ("graph_edge", "root"),
    "short_branch": ("graph_edge", "root"),
    "joined": ("graph_edge", "long_branch"),
}
ORDER_CAUSES = {"same_stream", "default_stream", "event_wait", "graph_edge"}
EXIT_DELAYS_MS = [*range(3, 15), 18, 25, 50, 100, 200, 400]
NOBODY = 65534
MOST_GROWTH = 64 << 20  # bytes, from the 20th window to the last


def many_windows(subject, open_and_close):
    began = time.monotonic()
    subject.notes["cupti before"] = subject.has_cupti()
    for number in range(WINDOW_COUNT):
        if time.monotonic() - began > TIME_LIMIT_S:
            break
        open_and_close(f"{number:03}.cctrace")
        if number % 20 == 19:
            subject.notes.setdefault("resources", []).append(subject.resources())


def by_request(subject):
    subject.run("8", "--standby")
    many_windows(subject, partial(subject.record, duration="20ms"))


def by_function(subject):
    subject.start(WINDOWS, "8")
    many_windows(subject, lambda name: subject.do(f"start {name}", "rounds 2", "stop"))


def back_to_back(subject):
    """With no pause, so that threads are still leaving one window's callbacks as the next opens."""
    subject.start(WINDOWS, "8")
    many_windows(subject, lambda name: subject.do(f"start {name}", "stop"))


def overlapping(subject):
    subject.run("2", "--standby")
    first = subject.open_window("first.cctrace", "60s")
    subject.record("second.cctrace", "100ms")
    subject.notes["function"] = subject.ask("start third.cctrace")
    subject.notes["stop"] = subject.ask("stop")
    first.process.send_signal(signal.SIGINT)
    subject.notes["first.cctrace"] = first.outcome()
    crowd = [subject.request(f"crowd{i}.cctrace", "500ms") for i in range(6)]
    subject.notes["crowd"] = [request.outcome() for request in crowd]


def record_again(subject):
    """The window before may still be closing."""

    def succeeds():
        subject.record("after.cctrace", "500ms")
        return subject.notes["after.cctrace"]["status"] == 0

    wait_until(succeeds, "another window")


def requester_dies(subject):
    subject.run("2", "--standby")
    request = subject.open_window("window.cctrace", "600s")
    request.process.kill()
    request.outcome()
    record_again(subject)


def full_disk(subject):
    """A limit on the size of files stands in for one, and threatens a signal besides."""
    subject.run("2", "--standby")
    request = subject.open_window("window.cctrace", "20s")
    written = (subject.folder / "window.cctrace").stat
    wait_until(lambda: written().st_size > 10_000, "some kernels in the trace")
    before = resource.prlimit(subject.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(subject.pid, resource.RLIMIT_FSIZE, (written().st_size + 1000, before[1]))
    subject.notes["window.cctrace"] = request.outcome()
    resource.prlimit(subject.pid, resource.RLIMIT_FSIZE, before)
    record_again(subject)


def forks(subject):
    subject.run("2", "--standby")
    request = subject.open_window("window.cctrace", "3s")
    subject.do("fork")
    subject.notes["window.cctrace"] = request.outcome()
    subject.record("after.cctrace", "500ms")


def exits(subject):
    subject.run("8", "--standby")
    request = subject.open_window("window.cctrace", "600s")
    subject.notes["last words"] = [subject.ask("exit")]
    subject.notes["window.cctrace"] = request.outcome()


def exits_while_opening(subject):
    """Loading and attaching CUPTI takes a while, and each program exits at another point of that."""
    subject.run("1", "--standby")

    def exit_after(delay):
        with Subject(subject.folder / f"{delay}ms") as other:
            other.run("2", "--standby")
            request = other.request("window.cctrace", "600s")
            time.sleep(delay / 1000)
            other.notes["last words"] = [other.ask("exit")]
            other.notes["window.cctrace"] = request.outcome()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(exit_after, EXIT_DELAYS_MS))


def children(subject):
    """The shell that is named has started no CUDA, and one of the two is its grandchild."""
    script = 'exec 3<&0; "$0" 1 <&3 & ("$0" 2 <&3; true); wait'
    subject.start("sh", "-c", script, WINDOWS, LD_PRELOAD=str(SHIM), CCSHIM_STANDBY="1")
    subject.notes["pids"] = [subject.pid, int(subject.line().split()[1])]
    subject.notes["request"] = Request(subject.folder, subject.process.pid, "--duration=500ms").outcome()


def refusals(subject):
    subject.run("1", "--standby")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as plain:
        subject.record("no shim", pid=plain.pid)
    subject.record("nowhere/window.cctrace")
    if os.geteuid() == 0:
        with tempfile.TemporaryDirectory() as public:  # another user may be unable to reach the build
            os.chmod(public, 0o777)
            for part in ("bin", "lib"):
                shutil.copytree(BUILD / part, Path(public, part))
            user = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "command": Path(public, "bin/ccshim")}
            subject.notes["another user"] = Request(public, subject.pid, **user).outcome()
    subject.notes["cupti"] = subject.has_cupti()


def whole(subject):
    subject.run("scenes", "-o", "window.cctrace")
    subject.do("rounds 12")


def scenes_by_request(subject):
    subject.run("scenes", "--standby")
    subject.record("first.cctrace", "100ms")
    subject.record("window.cctrace", "3s")


def scenes_by_function(subject):
    subject.start(WINDOWS, "scenes")
    subject.do("start window.cctrace", "rounds 12", "stop")


def delay(subject):
    subject.run("scenes", "--delay=6s", "-o", "window.cctrace")
    time.sleep(6.5)
    subject.do("rounds 12")


def profiler_api(subject):
    subject.run("scenes", "--profiler-api", "-o", "window.cctrace")
    for _ in range(4):
        subject.do("stall 1", "profiler on", "rounds 4", "profiler off")
        time.sleep(1.5)  # until CUPTI rests


def profiler_api_under_threads(subject):
    subject.run("8", "--profiler-api", "-o", "window.cctrace")
    for _ in range(PROFILER_WINDOWS):
        subject.do("profiler on", "rounds 2", "profiler off")
        time.sleep(1.5)


def ring(subject):
    subject.run("scenes", "--keep-last=3s", "-o", "exit.cctrace")
    subject.do("stall 1")
    time.sleep(8)
    subject.record("window.cctrace")
    subject.do("rounds 2")


def stall(subject):
    subject.run("1", "--keep-last=2s", "--on-stall=1s", "--max-files=2", "-o", "stall.cctrace")
    subject.do("rounds 5")
    subject.notes["files before"] = len(list(subject.folder.glob("*.cctrace")))
    subject.do("stall 1300")
    wait_until(lambda: list(subject.folder.glob("*.cctrace")), "the stall's trace")
    time.sleep(3)


def notes_of(folder, status=0):
    """Also checks that the program was unharmed."""
    notes, errors = json.loads((folder / "notes.json").read_text()), (folder / "stderr").read_text()
    assert "failure" not in notes, (notes["failure"], errors)
    assert notes["status"] == status and notes["last words"], (notes["status"], errors)
    for line in notes["last words"]:
        assert line.split()[::2] == ["rounds", "wrong"] and line.endswith(" 0") and line.split()[1] != "0", line
    return notes


def sensible(trace, complete=True):
    """Returns how many kernels of each name it has."""
    found = report(trace)
    names = Counter(kernel["name"] for kernel in found["kernels"])
    assert complete in (None, found["complete"]), (trace.name, found["warnings"])
    assert set(names) <= set(KERNELS_OF_A_ROUND), (trace.name, names)
    ids = [kernel["correlation"] for kernel in found["kernels"] if kernel["name"] == "launched"]
    assert len(ids) == len(set(ids)), f"{trace.name}: launches share a correlation id"
    sure = [kernel for kernel in found["kernels"] if kernel["confidence"] != "inferred"]
    wrong = [kernel for kernel in sure if kernel["cause"] in CAUSES_NOT_IN_THE_PROGRAM]
    assert not wrong, (trace.name, wrong[0])
    assert all(0 <= kernel["start_ns"] < kernel["end_ns"] < 10**11 for kernel in found["kernels"]), trace.name
    return names


def has_rounds(trace, count=1, complete=True):
    names = sensible(trace, complete)
    assert all(names[name] >= count * each for name, each in KERNELS_OF_A_ROUND.items()), (trace.name, names)
    return names.total()


def was_granted(folder, notes, name):
    assert notes[name]["status"] == 0, notes[name]
    return has_rounds(folder / name)


def was_refused(outcome, words):
    assert outcome["status"] == 2 and words in outcome["stderr"], outcome


def judge_many_windows(folder, kernels_of):
    notes, traces = notes_of(folder), sorted(folder.glob("*.cctrace"))
    kernels = [kernels_of(notes, trace) for trace in traces]
    assert len(traces) == WINDOW_COUNT, f"{len(traces)} windows in {notes['seconds']:.0f} s"
    assert sum(map(bool, kernels)) >= WINDOW_COUNT * 0.9, kernels  # another process may have the GPU for a window
    early, *_, late = notes["resources"]
    assert late["resident"] - early["resident"] < MOST_GROWTH, (early, late)
    assert late["fd"] <= early["fd"] + 2 and late["task"] <= early["task"] + 2, (early, late)  # one may be closing
    assert not notes["cupti before"]
    growth = (late["resident"] - early["resident"]) / 1e6
    return f"{sum(kernels)} kernels in {notes['seconds']:.0f} s; {notes['last words'][0]}; grew by {growth:.0f} MB"


def kernels_by_request(notes, trace):
    assert notes[trace.name]["status"] == 0, notes[trace.name]
    return sensible(trace).total()


def judge_back_to_back(folder):
    notes, traces = notes_of(folder), list(folder.glob("*.cctrace"))
    assert len(traces) == WINDOW_COUNT, f"{len(traces)} windows in {notes['seconds']:.0f} s"
    return f"{sum(sensible(trace).total() for trace in traces)} kernels; {notes['last words'][0]}"


def judge_overlapping(folder):
    notes = notes_of(folder)
    was_refused(notes["second.cctrace"], "busy")
    assert "busy" in notes["function"] and notes["stop"] != "ok", (notes["function"], notes["stop"])
    has_rounds(folder / "first.cctrace")
    statuses = [outcome["status"] for outcome in notes["crowd"]]
    assert 0 in statuses and set(statuses) <= {0, 2}, notes["crowd"]
    granted = [f"crowd{i}.cctrace" for i, status in enumerate(statuses) if status == 0]
    assert sorted(path.name for path in folder.glob("*.cctrace")) == [*granted, "first.cctrace"]
    return f"{[has_rounds(folder / name) for name in granted]} kernels for a crowd of {len(statuses)}"


def judge_requester_dies(folder):
    was_granted(folder, notes_of(folder), "after.cctrace")
    has_rounds(folder / "window.cctrace")


def judge_full_disk(folder):
    notes = notes_of(folder)
    was_refused(notes["window.cctrace"], "File too large")
    assert sensible(folder / "window.cctrace", complete=False)
    was_granted(folder, notes, "after.cctrace")


def judge_forks(folder):
    for name in ("window.cctrace", "after.cctrace"):
        was_granted(folder, notes_of(folder), name)
    assert len(list(folder.glob("*.cctrace"))) == 2


def judge_exits(folder):
    assert notes_of(folder, status=7)["window.cctrace"]["status"] == 0
    has_rounds(folder / "window.cctrace", complete=None)  # kernels may have been running


def judge_exits_while_opening(folder):
    statuses = [notes_of(folder / f"{delay}ms", status=7)["window.cctrace"]["status"] for delay in EXIT_DELAYS_MS]
    assert set(statuses) <= {0, 2}, statuses
    return f"{[sensible(trace, complete=None).total() for trace in folder.glob('*/*.cctrace')]} kernels"


def judge_children(folder):
    notes, traces = notes_of(folder), list(folder.glob("*.cctrace"))
    assert notes["request"]["status"] == 0 and notes["request"]["stdout"], notes["request"]
    assert all(map(has_rounds, traces))
    assert sorted(report(trace)["ranks"][0]["pid"] for trace in traces) == sorted(notes["pids"])


def judge_refusals(folder):
    notes = notes_of(folder)
    was_refused(notes["no shim"], "--standby")
    was_refused(notes["nowhere/window.cctrace"], "No such file")
    assert not list(folder.glob("*.cctrace"))
    if "another user" not in notes:
        return "skipped another user: only root can become one"
    was_refused(notes["another user"], "user")
    return notes["another user"]["stderr"].strip()


def judge_scenes(folder, may_infer=True):
    """Each verdict on order is the one that the program was made to have, or is labelled inferred."""
    notes_of(folder)
    found, verdicts = report(folder / "window.cctrace"), defaultdict(Counter)
    assert found["complete"], found["warnings"]
    for kernel in found["kernels"]:
        name, verdict, is_sure = (
            kernel["name"],
            (kernel["cause"], kernel["blocker"]),
            kernel["confidence"] != "inferred",
        )
        verdicts[name][verdict if is_sure else "inferred"] += 1
        if is_sure and kernel["cause"] in ORDER_CAUSES and name in [*SCENES, "beside_barrier"]:
            assert verdict == SCENES.get(name), kernel
    assert "stalling" not in verdicts, "it holds work from outside its window"
    usual = {name: verdicts[name].most_common(1)[0][0] for name in SCENES}
    inferred = [name for name in SCENES if usual[name] == "inferred" and may_infer]
    assert all(usual[name] == SCENES[name] for name in SCENES if name not in inferred), dict(verdicts)
    return f"inferred: {', '.join(inferred) or 'none'}"


def judge_profiler_api_under_threads(folder):
    notes_of(folder)
    return f"{has_rounds(folder / 'window.cctrace', 8 * PROFILER_WINDOWS)} kernels"


def judge_ring(folder):
    verdicts = judge_scenes(folder)
    for name in ("window.cctrace", "exit.cctrace"):
        found = report(folder / name)
        assert found["complete"] and 2e9 < found["devices"][0]["span_ns"] < 5e9, (name, found["devices"][0]["span_ns"])
    return verdicts


def judge_stall(folder):
    """One trace for the stall, with what led up to it, and one at exit."""
    assert notes_of(folder)["files before"] == 0
    traces = [[kernel["name"] for kernel in report(trace)["kernels"]] for trace in folder.glob("*.cctrace")]
    assert len(traces) == 2 and any("stalling" in names[20:] for names in traces), list(map(Counter, traces))


# Each title, with what is done to the program and the judge of what that left.
CASES = {
    "200 windows by ccshim record": (by_request, partial(judge_many_windows, kernels_of=kernels_by_request)),
    "200 windows from C": (by_function, partial(judge_many_windows, kernels_of=lambda _, trace: has_rounds(trace, 8))),
    "200 windows back to back": (back_to_back, judge_back_to_back),
    "requests that overlap": (overlapping, judge_overlapping),
    "a requester that dies": (requester_dies, judge_requester_dies),
    "a full disk": (full_disk, judge_full_disk),
    "a fork in mid-window": (forks, judge_forks),
    "an exit in mid-window": (exits, judge_exits),
    "exits as a window opens": (exits_while_opening, judge_exits_while_opening),
    "children": (children, judge_children),
    "refusals": (refusals, judge_refusals),
    "verdicts of a whole run": (whole, partial(judge_scenes, may_infer=False)),
    "verdicts by ccshim record": (scenes_by_request, judge_scenes),
    "verdicts from C": (scenes_by_function, judge_scenes),
    "verdicts with --delay": (delay, judge_scenes),
    "verdicts with --profiler-api": (profiler_api, judge_scenes),
    "--profiler-api under threads": (profiler_api_under_threads, judge_profiler_api_under_threads),
    "--keep-last, on request and at exit": (ring, judge_ring),
    "--on-stall": (stall, judge_stall),
}


def play(folder, case):
    with Subject(folder / case.__name__) as subject:
        case(subject)


def record(folder):
    folder.mkdir(parents=True)
    jobs = [partial(play, folder, case) for case, _ in CASES.values()] + windows_from_python.jobs(folder)
    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(lambda job: job(), jobs))


def checks(folder):
    for title, (case, judge) in CASES.items():
        yield title, partial(judge, folder / case.__name__)
    yield from windows_from_python.checks(folder)
