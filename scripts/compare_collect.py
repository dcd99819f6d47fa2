#!/usr/bin/env python3
"""Check that testvet and the real pytest agree on a suite's tests, and on the order of their fixtures.

Each PATH is given to `testvet collect --fixtures`, to `pytest --collect-only` and to `pytest --setup-plan`.
pytest imports the suite, so run this with the Python that the suite is installed in.

Parameters are dropped from node ids. Left out, and counted, are files that pytest skips or fails to import.
Fixtures from pytest itself and from installed plugins are left out of the order.
"""

import argparse
import contextlib
import inspect
import io
import multiprocessing
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from unittest.mock import MagicMock

import pytest

# For each node id, its fixtures in order; None if pytest sets none up, as for a skipped test.
Tests = dict[str, list[str] | None]


class Stubs:
    """An importer that makes a mock of each module in some packages."""

    def __init__(self, packages: list[str]) -> None:
        self.packages = packages

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in self.packages:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> MagicMock:
        return MagicMock()

    def exec_module(self, module: ModuleType) -> None:
        pass


def node_id(item: pytest.Function) -> str:
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    module = item.getparent(pytest.Module) or item
    return "::".join([Path(os.path.relpath(module.path)).as_posix(), *classes, item.originalname])


class Observer:
    """A pytest plugin that notes what is collected and set up."""

    def __init__(self, unittest_files: bool) -> None:
        self.unittest_files = unittest_files
        self.tests: Tests = {}
        self.unread: list[str] = []
        self.items: dict[str, pytest.Function] = {}
        self.order: list[str] = []
        self.is_set_up = False

    def pytest_configure(self, config: pytest.Config) -> None:
        self.root = config.rootpath
        if self.unittest_files:
            config.addinivalue_line("python_files", "test*.py")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            path, separator, names = report.nodeid.partition("::")
            self.unread.append(Path(os.path.relpath(self.root / path)).as_posix() + separator + names)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        # This comes before `-m` and `-k` deselect anything. A doctest is no `Function`.
        if isinstance(item, pytest.Function):
            self.items.setdefault(node_id(item), item)
            self.tests[node_id(item)] = None

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.config.getoption("collectonly"):
            return True
        for name, item in self.items.items():
            self.order = []
            # With no next item all is torn down, so each test shows its wider fixtures too.
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
            if self.is_set_up:
                self.tests[name] = self.order
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup":
            self.is_set_up = report.passed

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: "pytest.FixtureDef[object]") -> object:
        source = Path(inspect.getfile(inspect.unwrap(fixturedef.func)))
        if not source.is_relative_to(sys.prefix):
            self.order.append(fixturedef.argname)
        return (yield)


def run_pytest(path: str, mode: str, options: argparse.Namespace) -> tuple[Tests, list[str]]:
    sys.dont_write_bytecode = True
    sys.meta_path.append(Stubs(options.stub))
    observer, output = Observer(options.unittest_files), io.StringIO()
    arguments = [path, mode, "-qq", "--assert=plain", "--continue-on-collection-errors", "-p", "no:cacheprovider"]
    with contextlib.redirect_stdout(output):
        status = pytest.main(arguments, plugins=[observer])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
        sys.exit(f"{output.getvalue()}pytest {mode} {path} exited {int(status)}")
    return observer.tests, observer.unread


def ask_pytest(path: str, mode: str, options: argparse.Namespace) -> tuple[Tests, list[str]]:
    """In a process of its own, since pytest can't import two modules of one name."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(run_pytest, path, mode, options).result()


def ask_testvet(testvet: str, path: str) -> Tests:
    done = subprocess.run([testvet, "collect", "--fixtures", path], capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(f"{done.stderr}testvet collect {path} exited {done.returncode}")
    lines = (line.partition("  # fixtures: ") for line in done.stdout.splitlines())
    return {name: fixtures.split(", ") if fixtures else [] for name, _, fixtures in lines}


def compare(path: str, options: argparse.Namespace) -> Counter[str]:
    """Prints each difference."""
    listed = ask_testvet(options.testvet, path)
    collected, unread = ask_pytest(path, "--collect-only", options)
    planned, _ = ask_pytest(path, "--setup-plan", options)
    for node in unread:
        print(f"skipped or not importable: {node}")
    below_unread = tuple(node + separator for node in unread for separator in ("::", "/"))
    ours = {name for name in listed if not name.startswith(below_unread)}
    for name in sorted(ours ^ collected.keys()):
        print(f"only {'testvet' if name in ours else 'pytest'}: {name}")
    both = ours & collected.keys()
    counts = Counter(pytest=len(collected), testvet=len(ours), both=len(both), unread=len(listed) - len(ours))
    for name in sorted(both):
        order = planned.get(name)
        if order is not None and (order or listed[name]):
            counts.update(orders=1, same_orders=int(order == listed[name]))
            if order != listed[name]:
                print(f"fixtures differ: {name}: pytest {order}, testvet {listed[name]}")
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testvet", metavar="TESTVET")
    parser.add_argument("paths", metavar="PATH", nargs="+")
    parser.add_argument("--agree", metavar="PERCENT", type=float, default=99.5, help="the least that passes (99.5)")
    parser.add_argument("--stub", metavar="PACKAGE", action="append", default=[], help="mock it if it is missing")
    parser.add_argument("--unittest-files", action="store_true", help="have pytest read every test*.py too")
    options = parser.parse_args()

    counts = Counter[str]()
    for path in options.paths:
        counts.update(compare(path, options))
    passes = counts["both"] > 0
    for part, whole, what in [
        ("both", "pytest", "of pytest's tests are listed by testvet"),
        ("both", "testvet", "of testvet's tests are collected by pytest"),
        ("same_orders", "orders", "of the tests with fixtures have the same ones in the same order"),
    ]:
        percent = 100 * counts[part] / counts[whole] if counts[whole] else 100
        print(f"{counts[part]}/{counts[whole]} ({percent:.2f}%) {what}")
        passes &= percent >= options.agree
    print(f"{counts['unread']} tests are in files that pytest skipped or could not import")
    return int(not passes)


if __name__ == "__main__":
    sys.exit(main())
