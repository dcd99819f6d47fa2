#!/usr/bin/env python3
"""Show under real pytest that a fix changes the outcome of no test but its own.

usage: compare_fixes.py TESTVET

Each rule's example that has a fix is run before and after `--fix --unsafe-fixes`, under `--strict-markers`. Packages
that are not installed are mocks. A test whose code is the same afterwards must end as it did.
"""

import ast
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

RULES = Path(__file__).parent.parent / "rules"
PLUGIN = """
import json, os, sys
from importlib.machinery import ModuleSpec
from unittest.mock import MagicMock

class Stubs:
    def find_spec(self, name, path, target=None):
        if name.partition(".")[0] in ("cuda", "numpy", "pandas", "torch", "django", "shop"):
            return ModuleSpec(name, self, is_package=True)
    def create_module(self, spec):
        return MagicMock()
    def exec_module(self, module):
        pass

sys.meta_path.append(Stubs())
outcomes, report_file = {}, os.environ["OUTCOMES"]

def pytest_runtest_logreport(report):
    outcomes.setdefault(report.nodeid, []).append(report.outcome)

def pytest_sessionfinish():
    with open(report_file, "w") as file:
        json.dump(outcomes, file)
"""


def outcomes(project: Path, outside: Path) -> dict[str, list[str]]:
    report = outside / "outcomes.json"
    env = os.environ | {"PYTHONPATH": str(outside), "OUTCOMES": str(report), "PATH": ""}
    command = [sys.executable, "-B", "-m", "pytest", "-p", "observer", "-p", "no:cacheprovider", "--strict-markers"]
    command += ["--continue-on-collection-errors"]
    subprocess.run(command, cwd=project, env=env, capture_output=True, check=False, timeout=60)
    return dict(json.loads(report.read_text()))


def definitions(project: Path) -> dict[str, str]:
    """The code of each function that could be a test, by its node id."""
    found = {}
    for path in project.glob("tests/*.py"):
        waiting: list[tuple[str, ast.AST]] = [(f"tests/{path.name}", ast.parse(path.read_text()))]
        while waiting:
            name, node = waiting.pop()
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                found[name] = ast.dump(node)
            elif isinstance(node, ast.Module | ast.ClassDef):
                waiting += [(f"{name}::{getattr(inner, 'name', '')}", inner) for inner in node.body]
    return found


def compare(testvet: str, rule: str, example: dict[str, Any]) -> tuple[int, list[str]]:
    """How many tests were compared, and those of them that end differently."""
    tests = {"test_example.py": example["code"], **example.get("files", {})}
    files = {f"tests/{name}": text for name, text in tests.items()} | example.get("package", {})
    with tempfile.TemporaryDirectory() as folder:
        project, outside = Path(folder, "project"), Path(folder)
        (outside / "observer.py").write_text(PLUGIN)
        for name, text in (files | {"pytest.ini": "[pytest]\npythonpath = . tests\nmarkers = thread_unsafe"}).items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text)
        old_code = definitions(project)
        fix = [testvet, "check", "--no-cache", "--select", rule, "--unsafe-fixes"]
        if not subprocess.run([*fix, "--diff"], cwd=project, capture_output=True, check=False).stdout:
            return 0, []
        before = outcomes(project, outside)
        subprocess.run([*fix, "--fix"], cwd=project, capture_output=True, check=False)
        after, new_code = outcomes(project, outside), definitions(project)
    same = [test for test in before if new_code.get(test.split("[")[0]) == old_code.get(test.split("[")[0], "")]
    # A test that failed for another's leak may well pass now.
    worse = [test for test in same if after.get(test) not in (before[test], ["passed"] * 3)]
    return len(same), worse


def main(testvet: str) -> int:
    compared, failures = 0, []
    for path in sorted(RULES.glob("*/*.toml")):
        rule = tomllib.loads(path.read_text())
        for number, example in enumerate(rule["example"] if "fix" in rule else []):
            count, worse = compare(str(Path(testvet).resolve()), rule["id"], example)
            compared += count
            failures += [f"{rule['id']}, example {number + 1}: {test} ends differently" for test in worse]
    print(*failures, f"{compared} tests were compared, and {len(failures)} end differently", sep="\n")
    return int(bool(failures) or not compared)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1]))
