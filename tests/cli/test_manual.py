"""The manual: its commands run and print what it shows, its links lead somewhere, and it leaves nothing out."""

import os
import re
import shutil
import subprocess
import unittest

from builder import TraceTest
from product import CCSHIM, FIXTURES, ROOT, json_of, output_of, verbs

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ENVIRONMENT = {**os.environ, "PATH": f"{CCSHIM.parent}:{os.environ['PATH']}"}
# What the files in the manual's examples stand for.
FILES = {
    "app.cctrace": "samples/implicit_sync.cctrace",
    "before.cctrace": "samples/implicit_sync.cctrace",
    "after.cctrace": "samples/implicit_sync.fixed.cctrace",
    "train.cctrace": "workloads/training.cctrace",
    "trace.json.gz": "pytorch/host_sync.json.gz",
    "traces/rank0.cctrace": "samples/host_sync.cctrace",
    "traces/rank1.cctrace": "samples/event_wait.cctrace",
}


def examples():
    """Each command that needs no GPU, with the output shown after it if it has a prompt."""
    for page in PAGES:
        for block in re.findall(r"^```\w*\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
            for found in re.finditer(r"^(\$ |.*run: )?(ccshim (?!run ).*)\n", block, re.MULTILINE):
                yield found[2], block[found.end() :] if found[1] == "$ " else ""


def options_of(verb):
    return set(re.findall(r"--[a-z][a-z-]+", output_of(verb, "--help")))


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


class Manual(TraceTest):
    def shell(self, command, shell="bash"):
        options = {"cwd": self.folder, "env": ENVIRONMENT, "capture_output": True, "text": True, "timeout": 120}
        result = subprocess.run([shell, "-c", command], check=False, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_the_commands_print_what_is_shown(self):
        self.shell("mkdir traces reports")
        for name, fixture in FILES.items():
            shutil.copy(FIXTURES / fixture, self.folder / name)
        self.shell("for r in 0 1; do ccshim report --json traces/rank$r.cctrace > reports/$r.json; done")
        self.assertGreater(len(list(examples())), 20)
        for command, shown in examples():
            with self.subTest(command):
                self.assertRegex(self.shell(command), "(?s)" + ".*".join(map(re.escape, shown.split("...\n"))))

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text()):
                self.assertTrue((page.parent / path).exists(), f"{page.name}: {path}")
                if anchor:
                    self.assertIn(f"# {anchor.replace('-', ' ')}\n", (page.parent / path).read_text().lower())

    def test_the_manual_page_has_every_verb_option_and_variable(self):
        marked = set(re.findall(r"\*([\w-]+)\*", (ROOT / "docs/ccshim.1.scd").read_text()))
        variables = set(re.findall(r"CCSHIM_[A-Z_]+", (ROOT / "docs/recording.md").read_text()))
        self.assertEqual(set(verbs()).union(variables, *map(options_of, verbs())) - marked, set())

    def test_every_json_key_is_documented(self):
        trace = FIXTURES / FILES["app.cctrace"]
        commands = [["report", trace, "--kernels"], ["whatif", trace], ["diff", trace, trace]]
        commands.append(["check", trace, "--max-idle", "100%"])
        documented = set(re.findall(r"`(\w+)`", "".join(page.read_text() for page in PAGES)))
        self.assertEqual(keys_of([json_of(*command) for command in commands]) - documented, set())

    def complete_in_bash(self, *words):
        script = f"source {ROOT}/scripts/completion/ccshim.bash; COMP_WORDS=(ccshim {' '.join(map(repr, words))})"
        script += f"; COMP_CWORD={len(words)}; _ccshim ccshim {words[-1]!r} {('ccshim', *words)[-2]!r}"
        return set(self.shell(script + '; echo "${COMPREPLY[@]}"').split())

    def test_bash_completes_verbs_options_and_cards(self):
        self.assertEqual(self.complete_in_bash("wh"), {"why", "whatif"})
        self.assertIn("h100", self.complete_in_bash("plan", "--gpu", "h"))
        self.assertEqual(self.complete_in_bash("run", "--", "app", "--"), set())
        for verb in verbs():
            self.assertEqual(self.complete_in_bash(verb, "--"), options_of(verb) | {"--help"}, verb)

    @unittest.skipUnless(shutil.which("zsh"), "zsh is not installed")
    def test_zsh_completes_at_a_prompt(self):
        setup = f"fpath+={ROOT}/scripts/completion; autoload compinit; compinit -uD"
        script = f"""
            zmodload zsh/zpty; zpty shell zsh -fi; zpty -w shell '{setup}'
            zpty -w shell $'ccshim shim-p\\t--he\\t; ccshim whatif --free-a\\t; print fin""ished'
            zpty -r -m shell seen '*finished*'; print -r -- $seen
        """
        seen = self.shell(script, "zsh")
        self.assertIn("Prints the full path", seen)
        self.assertIn("whatif needs a trace", seen)
