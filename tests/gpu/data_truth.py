"""Which operations truly conflict, in random programs and by PyTorch's schemas, and what the analyzer says of them."""

import random
from collections import Counter, defaultdict
from typing import NamedTuple

import cctrace
from dataflow import closure, in_order
from product import report

BUFFER_WORDS, BUFFERS, STREAMS = 1 << 18, 64, 4  # of data/accesses.cu
HOST = BUFFER_WORDS * BUFFERS  # where downloads go, counted after the device's memory

# Arguments that a schema calls inputs, and of which the operator uses only the shape.
SHAPE_ONLY = {
    ("aten.new_zeros.default", "self"),
    ("aten.ones_like.default", "self"),
    ("aten.zeros_like.default", "self"),
}


class Region(NamedTuple):
    offset: int
    width: int
    rows: int
    pitch: int

    def __str__(self):
        return " ".join(map(str, self))

    def runs(self):
        return [
            (start, start + self.width)
            for start in range(self.offset, self.offset + self.rows * self.pitch, self.pitch)
        ]


class Touches(NamedTuple):
    """Each is a list of (space, first, end)."""

    reads: list
    writes: list


def random_region(chance, buffer, like=None):
    if like:
        width, rows, pitch = like[1:]
    elif chance.random() < 0.3:
        width, rows, pitch = chance.randint(1, 200), chance.randint(2, 64), 1024
    else:
        width = pitch = chance.choice(
            [1, chance.randint(1, 300), chance.randint(1, BUFFER_WORDS), BUFFER_WORDS // 2, BUFFER_WORDS]
        )
        rows = 1
    room = BUFFER_WORDS - (rows - 1) * pitch - width
    return Region(
        buffer * BUFFER_WORDS + chance.choice([0, room, chance.randint(0, room), chance.randint(0, min(room, 400))]),
        width,
        rows,
        pitch,
    )


def random_program(seed, length=60):
    """The lines for data/accesses.cu, and what each touches."""
    chance, lines, touches = random.Random(seed), [], []
    buffers = chance.sample(range(BUFFERS), chance.choice([8, 16, 32]))
    for _ in range(length):
        verb = chance.choices(["kernel", "copy", "set", "upload", "download"], [12, 2, 2, 1, 1])[0]
        chosen = chance.sample(buffers, chance.randint(1, 4) if verb == "kernel" else 2)
        first = random_region(chance, chosen[0])
        if verb == "kernel":
            uses = [(chance.choice("rrrwwa"), random_region(chance, buffer)) for buffer in chosen]
            words = [len(uses), *(word for use in uses for word in use)]
        elif verb == "copy":
            uses = [("w", first), ("r", random_region(chance, chosen[1], first))]
            words = [region for _, region in uses]
        else:
            uses = (
                [("r", first), ("w", first._replace(offset=HOST + first.offset))]
                if verb == "download"
                else [("w", first)]
            )
            words = [first]
        lines.append(" ".join(map(str, [verb, chance.randrange(STREAMS), *words])))
        reads, writes = (
            [(0, *run) for mode, region in uses if mode in modes for run in region.runs()] for modes in ("ra", "wa")
        )
        touches.append(Touches(reads, writes))
    return "\n".join(lines), touches


def operator_touches(operator):
    def extents(side):
        return [
            extent
            for name, found in operator[side].items()
            if (operator["name"], name) not in SHAPE_ONLY
            for extent in found
        ]

    return Touches(extents("reads"), extents("writes"))


def conflicts_of(touches):
    """For each, the earlier ones that it conflicts with."""
    earlier, found = defaultdict(list), []
    for number, (reads, writes) in enumerate(touches):
        own = [(extent, False) for extent in reads] + [(extent, True) for extent in writes]
        found.append(
            {
                other
                for (space, first, end), is_write in own
                for other, was_write, its_first, its_end in earlier[space]
                if (is_write or was_write) and first < its_end and its_first < end
            }
        )
        for (space, first, end), is_write in own:
            earlier[space].append((number, is_write, first, end))
    return found


class Answers:
    """The analyzer's, from a data run alone. Operations go by their order of issue."""

    def __init__(self, path):
        self.path, self.report = path, report(path)
        self.rows = in_order(self.report)
        self.unknown = {place: row["data"]["unknown"] for place, row in enumerate(self.rows) if row["data"]["unknown"]}
        places = {row["id"]: place for place, row in enumerate(self.rows)}
        needs = [set(row["data"]["after"]) - set(row["data"]["reuse"]) for row in self.rows]
        self.before = closure([{places[other] for other in need} for need in needs])

    def are_independent(self, earlier, later):
        """Both are lists, since one operator may be several operations."""
        return not any(place in self.unknown for place in (*earlier, *later)) and not any(
            self.before[place].intersection(earlier) for place in later
        )

    def by_range(self):
        """The operations issued within each NVTX range, by its name."""
        trace, places = cctrace.read(self.path), defaultdict(list)
        for place, row in enumerate(self.rows):
            places[row["correlation"]].append(place)
        events = [(row["time"], row["thread"], row) for row in trace["range"] if not row["domain"]]
        events += [(row["start"], row["thread"], row) for row in trace["call"]]
        stacks, found = defaultdict(list), defaultdict(list)
        for _, thread, row in sorted(events, key=lambda event: event[0]):
            if "action" not in row:
                for name in stacks[thread]:
                    found[name] += places[row["correlation"]]
            elif row["action"] == 0:
                stacks[thread].append(row["name"])
                found.setdefault(row["name"], [])
            elif row["action"] == 1:
                stacks[thread].pop()
        return found


def tally(answers, groups, touches):
    """`groups` has the operations of each thing that touches. Returns counts of pairs, and the missed conflicts."""
    direct, counts, missed = conflicts_of(touches), Counter(), []
    for later, chained in enumerate(closure(direct)):
        for earlier in range(later):
            is_found = answers.are_independent(groups[earlier], groups[later])
            counts.update(
                pairs=1,
                conflicts=earlier in direct[later],
                independent=earlier not in chained,
                found=is_found and earlier not in chained,
            )
            if is_found and earlier in direct[later]:
                missed.append((earlier, later))
    return counts, missed
