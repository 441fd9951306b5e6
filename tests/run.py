"""Runs the end-to-end tests, or those whose names hold one of the arguments."""

import signal
import sys
import unittest
from pathlib import Path

TESTS = Path(__file__).resolve().parent
sys.path[:0] = [str(TESTS / "support"), str(TESTS / "gpu")]


def main():
    # A shell's background job ignores SIGINT, and the programs that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    suite = unittest.TestSuite()
    for folder in ("cli", "shim"):
        loader = unittest.TestLoader()
        loader.testNamePatterns = [f"*{word}*" for word in sys.argv[1:]] or None
        suite.addTests(loader.discover(str(TESTS / folder)))
    result = unittest.TextTestRunner().run(suite)
    for test, reason in result.skipped:
        print(f"skipped {test}: {reason}")
    failed = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    skipped = len(result.skipped)
    print(f"{result.testsRun - len(failed) - skipped} passed, {len(failed)} failed, {skipped} skipped")
    return bool(failed) or not result.testsRun


if __name__ == "__main__":
    sys.exit(main())
