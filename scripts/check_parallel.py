#!/usr/bin/env python3
"""Check that testvet and the real pytest-run-parallel agree on which tests run in threads.

usage: check_parallel.py TESTVET

Every test in `tests/cases/parallel` calls `probe()`, which records its thread. testvet reports
`thread-unsafe-call` on exactly the tests that it expects to run in parallel.
"""

import inspect
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

SUITE = Path(__file__).parent.parent / "tests" / "cases" / "parallel"


class DefinitionLines:
    """A pytest plugin that notes the line of each test's `def`."""

    def __init__(self) -> None:
        self.by_test: dict[str, int] = {}

    def pytest_collection_modifyitems(self, items: list[pytest.Function]) -> None:
        for item in items:
            source, first = inspect.getsourcelines(item.function)
            self.by_test[item.nodeid] = next(n for n, line in enumerate(source, first) if "def " in line)


def main(testvet: str) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        suite = shutil.copytree(SUITE, Path(scratch, "suite"))
        report = subprocess.run([testvet, "check", "--output-format", "json", suite], capture_output=True, check=False)
        predicted = {finding["line"] for finding in json.loads(report.stdout)["findings"]}
        lines = DefinitionLines()
        if pytest.main([str(suite), "-q", "--parallel-threads=4", "-p", "no:cacheprovider"], plugins=[lines]):
            return 1
    threads = Counter(test for test, _ in set(sys.modules["probe"].RUNS))
    observed = {lines.by_test[test] for test, count in threads.items() if count > 1}
    for line in sorted(predicted ^ observed):
        print(f"test_threads.py:{line}: only {'testvet' if line in predicted else 'the plugin'} has this in parallel")
    tests = set(lines.by_test.values())
    print(f"{len(tests - (predicted ^ observed))} of {len(tests)} tests agree; {len(observed)} ran in parallel")
    return int(predicted != observed or not observed)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1]))
