#!/usr/bin/env python3
"""Check testvet's ledger against real pytest, on seeded, generated tests.

compare_ledger.py TESTVET [TESTS]

Each test changes one environment variable or one attribute, among saves, restores, guards, branches and assertions in a
random order. pytest runs it once to pass, and once for each assertion with that one failing, and a plugin that testvet
can't see notes what was left changed. A finding must mean a real leak, and each real leak must have a finding, where
testvet knows all that the test does.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

MAX_CHECKS = 3
HEADER = "import os\nfrom unittest import mock\nfrom unseen import holds\nimport shop\nON, OFF = True, False\n"
UNSEEN = """
failing, count = 0, 0

def holds():
    global count
    count += 1
    return count != failing
"""
WATCHER = """
import json, os, pytest, shop, unseen
from unittest import mock

leaks = []

@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    unseen.failing, unseen.count, original = int(os.environ["FAILING"]), 0, shop.send
    result = yield
    if "MODE" in os.environ or shop.send is not original:
        leaks.append(item.name)
    mock.patch.stopall()
    os.environ.pop("MODE", None)
    shop.send = original
    return result

def pytest_sessionfinish():
    with open(os.environ["LEAKS"], "w") as file:
        json.dump(leaks, file)
"""


@dataclass(frozen=True)
class Place:
    """How to change, save, restore and guard it. `{}` is a variable that holds what was saved."""

    change: str
    save: str
    restores: list[str]
    patcher: str
    monkeypatch: str


PLACES = [
    Place(
        'os.environ["MODE"] = "{}"',
        "{} = dict(os.environ)",
        ['os.environ.pop("MODE", None)', "os.environ.clear(); os.environ.update({})"],
        "mock.patch.dict(os.environ)",
        'monkeypatch.setenv("MODE", "patched")',
    ),
    Place(
        'shop.send = mock.Mock(name="{}")',
        "{} = shop.send",
        ["shop.send = {}"],
        'mock.patch.object(shop, "send")',
        'monkeypatch.setattr(shop, "send", None)',
    ),
]


class Writer:
    """Writes one test."""

    def __init__(self, dice: random.Random) -> None:
        self.dice, self.place = dice, dice.choice(PLACES)
        self.checks = self.names = self.open_tries = 0
        # testvet runs a `finally` once for all ways into it, and takes what it writes for a way back.
        self.is_known = True

    def new_name(self) -> str:
        self.names += 1
        return f"name{self.names}"

    def restore(self, saved: list[str]) -> str:
        return self.dice.choice(self.place.restores).format(self.dice.choice(saved))

    def block(self, depth: int, saved: list[str], is_guarded: bool) -> list[str]:
        saved = list(saved)
        lines = [line for _ in range(self.dice.randint(1, 4)) for line in self.statement(depth, saved, is_guarded)]
        return [f"    {line}" for line in lines]

    def statement(self, depth: int, saved: list[str], is_guarded: bool) -> list[str]:
        simple = ["change", "change", "restore", "check"]
        # A mock that is saved under a guard, and written back after it, is a value that testvet can't name.
        others = [] if is_guarded else ["save", "monkeypatch", "with", "try", "if"]
        match self.dice.choice(simple + (others if depth < 2 else [])):
            case "change":
                return [self.place.change.format(self.new_name())]
            case "save":
                saved.append(self.new_name())
                return [self.place.save.format(saved[-1])]
            case "check" if self.checks < MAX_CHECKS:
                self.checks += 1
                return ["assert holds()"]
            case "monkeypatch":
                self.is_known &= not self.open_tries
                inside = [line[4:] for line in self.block(depth + 1, saved, is_guarded=True)]
                return [self.place.monkeypatch, *inside, "monkeypatch.undo()"]
            case "with":
                return [f"with {self.place.patcher}:", *self.block(depth + 1, saved, is_guarded=True)]
            case "try":
                self.open_tries += 1
                body, restore = self.block(depth + 1, saved, is_guarded), self.restore(saved)
                self.open_tries -= 1
                self.is_known &= not restore.startswith("shop.send = name")
                return ["try:", *body, "finally:", f"    {restore}"]
            case "if":
                return [f"if {self.dice.choice(['ON', 'OFF'])}:", *self.block(depth + 1, saved, is_guarded)]
            case _:
                return [self.restore(saved)]

    def test(self, name: str) -> str:
        body = self.block(0, ["first"], is_guarded=False)
        return "\n".join([f"def {name}(monkeypatch):", f"    {self.place.save.format('first')}", *body, ""])


def really_leaking(project: Path, outside: Path, failing: int) -> set[str]:
    leaks = outside / "leaks.json"
    env = os.environ | {"PYTHONPATH": str(outside), "FAILING": str(failing), "LEAKS": str(leaks)}
    command = [sys.executable, "-B", "-m", "pytest", "-p", "watcher", "-p", "no:cacheprovider", "--tb=no"]
    run = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, check=False)
    if run.returncode != int(failing > 0):
        sys.exit(run.stdout[-2000:])
    return set(json.loads(leaks.read_text()))


def reported(testvet: str, project: Path) -> tuple[set[str], set[str]]:
    """The tests that testvet says leak when they pass, and those that it says leak when they fail."""
    command = [testvet, "check", "--no-cache", "--select", "leaks", "--output-format", "json"]
    report = json.loads(subprocess.run(command, cwd=project, capture_output=True, check=False).stdout)
    names: tuple[set[str], set[str]] = (set(), set())
    for finding in report["findings"]:
        name = next(word for word in finding["message"].split("`") if word.startswith("test_"))
        names[finding["rule"] == "unprotected-restore"].add(name)
    return names


def main(testvet: str, count: int) -> int:
    dice = random.Random(1)
    writers = {f"test_{number}": Writer(dice) for number in range(count)}
    tests = {name: writer.test(name) for name, writer in writers.items()}
    known = {name for name, writer in writers.items() if writer.is_known}
    with tempfile.TemporaryDirectory() as folder:
        project, outside = Path(folder, "project"), Path(folder, "outside")
        (project / ".git").mkdir(parents=True)
        outside.mkdir()
        (project / "test_all.py").write_text(HEADER + "".join(tests.values()))
        for name, code in {"shop": "def send(): pass", "unseen": UNSEEN, "watcher": WATCHER}.items():
            (outside / f"{name}.py").write_text(code)
        passing = really_leaking(project, outside, 0)
        failing = {name for check in range(MAX_CHECKS) for name in really_leaking(project, outside, check + 1)}
        said_passing, said_failing = reported(str(Path(testvet).resolve()), project)
    mistakes = {
        "false alarm": said_passing - passing | said_failing - failing,
        "missed": (passing - said_passing | failing - passing - said_failing) & known,
    }
    for kind, names in mistakes.items():
        for name in sorted(names, key=lambda name: len(tests[name]))[:3]:
            print(f"{kind} ({len(names)} in all):\n{tests[name]}")
    print(f"{count} tests, {len(known)} of them wholly known")
    print(f"{len(passing)} leak when they pass, and {len(failing - passing)} only when they fail")
    return int(any(mistakes.values()) or not passing or not failing - passing)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1000))
