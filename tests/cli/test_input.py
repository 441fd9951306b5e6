"""Files that are missing, foreign, newer, cut or damaged."""

import json
import struct

import cctrace
from builder import Builder, TraceTest
from product import ccshim, report


class Refused(TraceTest):
    def test_each_verb_names_the_file_and_the_cause(self):
        cases = {
            "missing": (None, "No such file"),
            "empty": (b"", "is empty"),
            "foreign": (b"hello", "not a ccshim trace"),
            "stub": (cctrace.header()[:12], "cut off within its header"),
            "newer": (cctrace.header(version=2), "version 2 is newer than 1"),
            "features": (cctrace.header(features=1), "newer ccshim"),
            ".": (None, "directory has no .cctrace"),
        }
        for name, (content, cause) in cases.items():
            path = self.folder / name
            if content is not None:
                path.write_bytes(content)
            for command in (["report", path], ["why", path, "k"], ["export", path, "-o", self.folder / "out"]):
                with self.subTest(name=name, verb=command[0]):
                    result = ccshim(*command)
                    self.assertEqual((result.returncode, result.stdout), (2, ""))
                    self.assertRegex(result.stderr, f"^ccshim: {path}: .*{cause}")
                    self.assertFalse((self.folder / "out").exists())

    def test_one_recording_twice_would_seem_to_take_turns_with_itself(self):
        path = self.write()
        self.assertIn("named twice", ccshim("report", path, path).stderr)


class Partial(TraceTest):
    def setUp(self):
        super().setUp()
        chunks = [Builder().tables]
        end = chunks[0].pop("end")
        for number in range(3):
            self.trace.tables.clear()
            self.trace.kernel(f"k{number}", 10, 10**6 * number + 10, 10**6 * number + 12, 10**6 * number + 500)
            chunks.append(dict(self.trace.tables))
        self.path = cctrace.write(self.folder / "whole.cctrace", *chunks, {"end": end})
        self.data = self.path.read_bytes()
        self.spans = cctrace.chunk_spans(self.data)

    def kernels_of(self, data, warning):
        self.path.write_bytes(data)
        result = ccshim("report", "--json", "--kernels", self.path)
        content = json.loads(result.stdout)
        self.assertEqual((result.returncode, content["complete"]), (0, False))
        self.assertRegex(result.stderr, warning)
        self.assertRegex(content["warnings"][0], warning)
        return [row["name"] for row in content["kernels"]]

    def test_the_whole_file_is_complete(self):
        self.assertEqual((report(self.path)["complete"], report(self.path)["warnings"]), (True, []))

    def test_a_cut_anywhere_keeps_every_whole_chunk(self):
        for size in [*range(cctrace.HEADER_SIZE, len(self.data), 13), *(start for start, _ in self.spans)]:
            expected = [f"k{number}" for number in range(3) if self.spans[number + 1][1] <= size]
            self.assertEqual(self.kernels_of(self.data[:size], "cut short"), expected, size)

    def test_damage_anywhere_in_a_chunk_loses_only_that_chunk(self):
        start, end = self.spans[2]
        for place in [*range(start, start + 8), *range(start + 16, end, 7)]:
            damaged = self.data[:place] + bytes([self.data[place] ^ 0x5A]) + self.data[place + 1 :]
            self.assertEqual(self.kernels_of(damaged, "damaged"), ["k0", "k2"], place)

    def test_a_chunk_that_is_gone_is_missed(self):
        start, end = self.spans[2]
        self.assertEqual(self.kernels_of(self.data[:start] + self.data[end:], "damaged"), ["k0", "k2"])

    def test_nonsense_under_a_valid_checksum_is_damage(self):
        for content in (b"\x08\xff\xff\xff", b"\x08\x03\x7f\x01\x00", b"\x08\x01\x7f", b"\x00\x02\x09a"):
            self.assertEqual(len(self.kernels_of(self.data + cctrace.frame_chunk(content), "damaged")), 3)

    def test_a_later_writers_header_records_and_columns_are_skipped(self):
        header = cctrace.MAGIC + struct.pack("<5I", 1, 28, 0, 0, 99)
        wider_end = cctrace.varint(cctrace.TABLES.index("end")) + cctrace.prefixed(b"\x01\x01\x05\x01\x00\x01\x07")
        more = cctrace.frame_chunk(cctrace.varint(200) + cctrace.prefixed(b"new") + wider_end)
        self.path.write_bytes(header + self.data[cctrace.HEADER_SIZE : self.spans[-1][0]] + more)
        self.assertEqual((report(self.path)["complete"], len(report(self.path)["kernels"])), (True, 3))

    def test_launches_without_kernels_are_no_clean_report(self):
        self.trace = Builder()
        self.trace.call("cuLaunchKernel", "launch", 1, 2)
        self.assertFalse(self.report()["complete"])
        self.assertIn("1 launch has no kernel record", self.report()["warnings"][0])
