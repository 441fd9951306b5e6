"""Jobs that hang, from their traces and from their summaries."""

import json

import cctrace
from builder import Builder, TraceTest, at, times
from product import json_of, output_of

KINDS = cctrace.enumeration("CctCollectiveKind")
STATES = cctrace.enumeration("CctHostState")
SECOND, UNFINISHED = 10**6, 1
WORLD, OTHER = 0xA1, 0xB2


class Rank(Builder):
    """Its trace ends at 10 s."""

    def __init__(self, rank, size):
        super().__init__(pid=100, rank=str(rank), host=f"node{rank}")
        self.tables["device"][0]["uuid"] = f"gpu{rank}"
        self.rank, self.size, self.counts, self.time = rank, size, {}, 0

    def join(self, kind="all_reduce", ends=True, communicator=WORLD, size=1024, peer=None):
        self.time += 1000
        if ends:
            self.kernel("ncclDevKernel", 20, self.time, self.time + 5, self.time + 100)
        else:
            self.call("cuLaunchKernel", "launch", self.time - 3, self.time)
        channel = (communicator, kind, peer) if kind in ("send", "receive") else communicator
        self.counts[channel] = self.counts.get(channel, 0) + 1
        return self.add(
            "collective",
            time=at(self.time - 5),
            thread=100,
            correlation=self.correlation,
            communicator=communicator,
            kind=KINDS[kind],
            bytes=size,
            number=self.counts[channel],
            rank=self.rank + 1,
            size=self.size + 1,
            peer=0 if peer is None else peer + 1,
        )

    def stick(self):
        self.tables["end"].clear()
        self.call("cuStreamSynchronize", "stream_sync", self.time + 10, 10 * SECOND, stream=20, flags=UNFINISHED)

    def idle(self, state):
        self.add("sample", thread=100, state=STATES[state], **times(self.time + 200, 10 * SECOND))


class Hangs(TraceTest):
    def job(self, size, steps=3):
        self.ranks = [Rank(rank, size) for rank in range(size)]
        for rank in self.ranks * steps:
            rank.join()
        return self.ranks

    def hang(self, *ranks, **call):
        for rank in ranks:
            rank.join(ends=False, **call)
            rank.stick()

    def hangs(self):
        """They are the same from a folder, from its files, and from a tree of merges."""
        (self.folder / "traces").mkdir()
        traces = [self.write(rank, f"traces/{rank.rank}.cctrace") for rank in self.ranks]
        summaries = [self.folder / f"{i}.json" for i in range(len(traces))]
        for trace, summary in zip(traces, summaries):
            summary.write_text(output_of("report", "--json", trace))
        summaries[0].write_text(output_of("merge", "--json", *summaries[:2]))
        found = json_of("report", self.folder / "traces")["hangs"]
        self.assertEqual(json_of("merge", summaries[0], *summaries[2:])["hangs"], found)
        self.assertEqual(json_of("report", *traces)["hangs"], found)
        return found

    def assert_hang(self, hang, reason, number, joined, absent):
        ranks = [[member["rank"] for member in hang[side]] for side in ("joined", "absent")]
        self.assertEqual([hang["reason"], hang["number"], *ranks], [reason, number, joined, absent])

    def test_it_names_the_call_who_joined_and_what_the_others_do(self):
        *joined, loading, busy = self.job(5)
        self.hang(*joined, kind="all_gather", size=4096)
        loading.idle("lock")
        busy.kernel("evaluate", 21, 9.9 * SECOND, 9.9 * SECOND + 5, 9.9 * SECOND + 50)
        (hang,) = self.hangs()
        self.assert_hang(hang, "absence", 3, [0, 1, 2], [3, 4])
        self.assertEqual(
            hang["text"],
            "For 10.0 s, ranks 0-2 have waited in all_gather of 4,096 bytes (call 4 on communicator a1). Not joined: "
            "rank 3 waits for a lock or queue; rank 4 goes on launching other work.",
        )
        self.assertRegex(output_of("report", self.folder / "traces"), r"\A5 ranks.*\n\nHung: For 10.0 s")

    def test_hosts_that_ran_ahead_and_records_held_back_do_not_move_it(self):
        ahead, behind = self.job(2)
        for size in (1, 2, 3, 4):
            ahead.join(ends=False, size=size)
        ahead.stick()
        self.hang(behind, size=1)
        (hang,) = self.hangs()
        self.assert_hang(hang, "absence", 4, [0], [1])
        self.assertEqual((hang["bytes"], hang["absent"][0]["doing"]), (2, "is in cudaStreamSynchronize"))

    def test_a_skipped_call_shows_as_the_first_disagreement(self):
        ranks = self.job(3)
        for rank in ranks:
            for size in (10, 20, 30)[rank.rank == 1 :]:
                rank.join(ends=False, size=size)
            rank.stick()
        (hang,) = self.hangs()
        self.assert_hang(hang, "disagreement", 3, [0, 1, 2], [])
        self.assertIn("rank 1 called all_reduce of 20 bytes; ranks 0, 2 each called all_reduce of 10", hang["text"])

    def test_ranks_that_disagree_on_the_kind(self):
        first, second = self.job(2)
        self.hang(first)
        self.hang(second, kind="all_gather")
        self.assertEqual([member["kind"] for member in self.hangs()[0]["joined"]], ["all_reduce", "all_gather"])

    def test_ranks_that_disagree_on_the_root(self):
        for rank in self.job(2):
            self.hang(rank, kind="broadcast", peer=rank.rank)
        self.assertIn("with root 1", self.hangs()[0]["text"])

    def test_a_rank_that_waits_elsewhere_is_not_the_cause(self):
        first, second, third = self.job(3)
        self.hang(third, kind="receive", peer=1)
        second.time += 5000
        self.hang(second, kind="receive", peer=0)
        first.idle("io")
        cause, consequence = self.hangs()
        self.assert_hang(cause, "absence", 0, [1], [0])
        self.assert_hang(consequence, "consequence", 0, [2], [1])
        self.assertEqual(consequence["absent"][0]["doing"], "waits in message 1 on communicator a1")

    def test_communicators_in_opposite_orders(self):
        first, second = self.job(2)
        for rank in self.ranks:
            rank.join(communicator=OTHER)
        self.hang(first)
        self.hang(second, communicator=OTHER)
        doings = [hang["absent"][0]["doing"] for hang in self.hangs()]
        self.assertEqual(doings, ["waits in call 2 on communicator b2", "waits in call 4 on communicator a1"])

    def test_a_replay_of_a_graph_that_one_rank_skips(self):
        captured, executable = 1 << 32, 2 << 32
        for rank in self.job(2):
            rank.join(ends=False, size=64).update(correlation=0, node=captured)
            rank.add("node", id=executable, original=captured)
            rank.call("cuGraphLaunch", "graph_launch", 5000, 5010, stream=20, object=77)
            rank.record_only("ncclDevKernel", 20, 5020, 5100, graph_node=executable)
            rank.time = 6000
        self.ranks[0].idle("sleep")
        self.ranks[1].call("cuGraphLaunch", "graph_launch", 5900, 5910, stream=20, object=77)
        self.ranks[1].stick()
        (hang,) = self.hangs()
        self.assert_hang(hang, "absence", None, [1], [0])
        self.assertIn(
            "all_reduce of 64 bytes (a graph's call on communicator a1). Not joined: rank 0 sleeps", hang["text"]
        )

    def test_all_have_joined(self):
        self.hang(*self.job(2))
        (hang,) = self.hangs()
        self.assert_hang(hang, "unfinished", 3, [0, 1], [])

    def test_a_rank_whose_trace_ends_early_is_not_said_to_do_anything(self):
        waiting, gone = self.job(2)
        waiting.time = 5 * SECOND
        self.hang(waiting)
        gone.tables["end"][0]["time"] = at(SECOND)
        self.assertIn("rank 1 left no record of the last 9.00 s", self.hangs()[0]["text"])

    def test_a_rank_by_itself_asks_for_the_others(self):
        first, *_ = self.job(4)
        self.hang(first)
        (hang,) = json_of("report", self.write(first))["hangs"]
        self.assertEqual((hang["number"], hang["unrecorded"]), (3, 3))

    def test_a_window_that_opened_after_the_hang(self):
        for rank in self.job(2, steps=0):
            rank.tables["process"][0]["start"] = at(9 * SECOND)
            for _ in range(3 - rank.rank):
                rank.join(ends=False)["correlation"] = 0
            rank.tables["call"].clear()
        (hang,) = self.hangs()
        self.assert_hang(hang, "absence", 2, [0], [1])

    def test_windows_that_close_at_different_calls_are_no_hang(self):
        self.job(2)[0].join()
        self.assertEqual(self.hangs(), [])

    def test_a_job_that_was_killed_in_full_flight_is_no_hang(self):
        first, _ = self.job(2)
        first.time = 9.5 * SECOND
        self.hang(first)
        self.assertEqual(self.hangs(), [])

    def test_the_keys_of_a_split_are_only_an_order(self):
        for rank, key in zip(self.job(2, steps=0), (1, 3)):
            for kind, size in zip(("send", "receive"), (8, 16)[:: 1 - 2 * rank.rank]):
                rank.join(kind, size=size, peer=1 - rank.rank).update(rank=key + 1, size=0)
        self.assertEqual(self.hangs(), [])

    def test_messages_on_a_split_communicator_that_gives_no_ranks(self):
        _, sender, _, receiver = self.job(4)
        sender.join("send", communicator=OTHER, peer=1).update(rank=0, size=0)
        for ends in (True, False):
            receiver.join("receive", ends, OTHER, peer=0).update(rank=0, size=0)
        receiver.stick()
        (hang,) = self.hangs()
        self.assert_hang(hang, "absence", 1, [3], [1])

    def test_an_idle_job_is_no_hang(self):
        for rank in self.job(2):
            rank.join(ends=False)
            rank.tables["end"][0]["gave_up"] = 1
        self.assertEqual(self.hangs(), [])

    def test_only_the_last_trace_of_a_process_counts(self):
        (earlier, _), (first, second) = self.job(2), self.job(2, steps=4)
        self.hang(earlier)
        first.tables["process"][0]["start"] += 1
        first.tables["end"][0]["time"] = at(20 * SECOND)
        traces = [self.write(rank, f"{i}.cctrace") for i, rank in enumerate((earlier, first, second))]
        self.assertEqual(json_of("report", *traces)["hangs"], [])

    def test_a_malformed_standing_costs_only_itself(self):
        self.hang(*self.job(2))
        self.hangs()
        summary = json.loads((self.folder / "1.json").read_text())
        for channels in (7, [7], [{"communicator": "a1", "calls": []}], [{"communicator": "zz", "calls": [{}, 7]}]):
            summary["ranks"][0]["standing"]["channels"] = channels
            (self.folder / "1.json").write_text(json.dumps(summary))
            self.assertEqual(json_of("merge", self.folder / "1.json")["hangs"], [])
