"""The manual's tables use the product's own words, and leave none of them out."""

import re
import runpy
import unittest

from product import FIXTURES, ROOT, json_of, output_of


def rows_of(page, heading):
    """The cells of the first table under a heading, without its head."""
    section = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1]
    table = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]


def source(name):
    return (ROOT / "analyzer" / name).read_text()


def cures():
    """For each name: its options of whatif, and its samples."""
    return {
        name.strip("`"): (set(re.findall(r"--[a-z-]+", options)), re.findall(r"samples/([\w/]+)\.cu", samples))
        for name, _, options, samples in rows_of("predicting.md", "Cures")
    }


def recordings_of(sample):
    if sample.startswith("steps/"):
        return [FIXTURES / f"{sample}.slow.cctrace"]
    return sorted((FIXTURES / "samples").glob(f"{sample}.[0-9].cctrace")) or [FIXTURES / f"samples/{sample}.cctrace"]


class ManualTerms(unittest.TestCase):
    def test_each_term_of_the_glossary_is_a_word_of_the_code(self):
        code = "".join(path.read_text() for path in (ROOT / "analyzer").rglob("*.[ch]"))
        words = " " + re.sub(r"[^a-z]+", " ", code.lower())
        terms = [term.strip("*").replace("-", " ") for term, _ in rows_of("glossary.md", "Glossary")]
        self.assertGreater(len(terms), 20)
        self.assertEqual([term for term in terms if f" {term} " not in words], [])

    def test_every_cause_and_detail_is_explained(self):
        names = set(re.findall(r'CAUSE\(\w+, "(\w+)"', source("verdict/cause_list.h")))
        names |= set(re.findall(r'\[DETAIL_\w+\] = "(\w+)"', source("verdict/causes.c")))
        text = "".join((ROOT / "docs" / page).read_text() for page in ("causes.md", "reports.md"))
        self.assertGreater(len(names), 30)
        self.assertEqual(names - set(re.findall(r"`(\w+)`", text)), set())

    def test_the_table_has_the_cures_of_the_code(self):
        declared = re.findall(r"CURE\(\w+, \{([^}]*)\}", source("findings/cure_list.h"))
        self.assertEqual(set(cures()), set(re.findall(r"\w+", " ".join(declared))))

    def test_every_change_of_whatif_is_explained(self):
        changes = output_of("whatif", "--help").split("Changes:")[1].split("Limits")[0]
        others = [options for options, _ in rows_of("predicting.md", "Other changes")]
        documented = set(re.findall(r"--[a-z-]+", " ".join(others))).union(*(row[0] for row in cures().values()))
        self.assertEqual(documented, set(re.findall(r"^  (--[a-z-]+)", changes, re.MULTILINE)))

    def test_each_sample_gets_its_cure_by_the_listed_option(self):
        for name, (options, samples) in cures().items():
            for sample in samples:
                with self.subTest(cure=name, sample=sample):
                    findings = json_of("whatif" if options else "report", *recordings_of(sample))["findings"]
                    found = [finding for finding in findings if name in finding["cures"]]
                    self.assertTrue(found)
                    used = set(re.findall(r"--[a-z-]+", found[0].get("changes", ""))) - {"--finding"}
                    self.assertTrue(used & options or not used, used)

    def test_the_architecture_has_the_layers_that_lint_checks(self):
        layers = runpy.run_path(str(ROOT / "scripts/layers.py"))["LAYERS"]
        documented = {}
        for top, heading in (("analyzer", "The analyzer"), ("shim", "The shim")):
            for folder, _, uses in rows_of("architecture.md", heading):
                used = (name if "include" in name else f"{top}/{name}" for name in re.findall(r"`(.*?)`", uses))
                documented[f"{top}/{folder.strip('`')}".removesuffix("/.")] = tuple(used)
        self.assertEqual({"include/ccshim": (), **documented}, layers)
