#!/usr/bin/env python3
"""Check testvet's interpreter against CPython, on seeded, generated tests.

compare_flow.py TESTVET [PROGRAMS]

Each program mixes `try`, `with`, loops and exits, and passes its variables to `probe`. CPython runs it many times, with
other answers from the functions that testvet can't see. Every value that a probe gets has to be among testvet's
alternatives for it, unless one of those is unknown.
"""

import collections
import contextlib
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

RUNS = 60
QUERY = '(call function: (identifier) @f arguments: (argument_list (_) @site .)) (#eq? @f "probe")'
IMPORTS = "import contextlib\nfrom unseen import flag, items, manager, probe, risky\n"
PRELUDE = """
@contextlib.contextmanager
def setting(box, value):
    try:
        yield
    finally:
        box["k"] = value

class Quiet:
    def __init__(self, box):
        self.box = box
    def __enter__(self):
        return self
    def __exit__(self, *error):
        self.box["k"] = "exit"
        return True

def put(box, value):
    if flag():
        return
    box["k"] = value
"""
PLACES = ["a", "b", 'box["k"]']


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.count = 0

    def value(self) -> str:
        self.count += 1
        return f'"v{self.count}"'

    def simple(self, in_loop: bool) -> str:
        place = self.random.choice(PLACES)
        exits = ["return", "raise ValueError", *(["break", "continue"] * in_loop)]
        options = {
            f"{place} = {self.value()}": 8,
            f"{place} = {self.random.choice(PLACES)}": 2,
            f"probe({place})": 7,
            f"put(box, {self.value()})": 1,
            "risky()": 3,
            "assert flag()": 1,
            f"if flag(): {self.random.choice(exits)}": 3,
            self.random.choice(exits): 1,
        }
        return self.random.choices(list(options), list(options.values()))[0]

    def headers(self) -> list[str]:
        return self.random.choice(
            [
                ["if flag():"],
                ["if same:", "else:"],
                ["if not same:"],
                [f'if a == "v{self.random.randint(1, self.count + 1)}":', "else:"],
                ["try:", "except ValueError:"],
                ["try:", "except Exception:", "else:"],
                ["try:", "finally:"],
                ["try:", "except ValueError:", "finally:"],
                ["for _ in items():"],
                ["for _ in items():", "else:"],
                [f"for b in ({self.value()}, {self.value()}):"],
                ["while flag():"],
                ["with manager():"],
                ["with contextlib.suppress(ValueError):"],
                ["with Quiet(box):"],
                [f"with setting(box, {self.value()}):"],
                ["with contextlib.ExitStack() as stack:"],
            ]
        )

    def block(self, depth: int, in_loop: bool) -> Iterator[str]:
        for _ in range(self.random.randint(1, 4)):
            if depth == 3 or self.random.random() < 0.6:
                yield self.simple(in_loop)
                continue
            for header in self.headers():
                yield header
                if "ExitStack" in header:
                    yield f"    if flag(): stack.callback(put, box, {self.value()})"
                body = self.block(depth + 1, in_loop or header.startswith(("for", "while")))
                yield from (f"    {line}" for line in body)

    def program(self) -> str:
        lines = ['a, b, box, same = "a", "b", {"k": "k"}, flag()', *self.block(0, False), *self.block(0, False)]
        lines += [f"probe({place})" for place in PLACES]
        return IMPORTS + PRELUDE + "\ndef test_it():\n" + "".join(f"    {line}\n" for line in lines)


def real_values(program: str, seed: int) -> dict[int, set[str]]:
    """What each probe gets, by line."""
    chance, values = random.Random(seed), collections.defaultdict(set)

    def risky() -> None:
        if chance.random() < 0.3:
            raise chance.choice([ValueError, KeyError])

    scope = {
        "contextlib": contextlib,
        "flag": lambda: chance.random() < 0.5,
        "items": lambda: range(chance.randint(0, 3)),
        "manager": contextlib.nullcontext,
        "probe": lambda value: values[sys._getframe(1).f_lineno].add(f'"{value}"'),
        "risky": risky,
    }
    exec(program.replace(IMPORTS, "\n\n"), scope)  # noqa: S102
    for _ in range(RUNS):
        with contextlib.suppress(ValueError, KeyError, AssertionError):
            eval("test_it()", scope)
    return values


def claimed_values(binary: str, folder: Path) -> dict[tuple[str, int], set[str]]:
    command = [binary, "query", "--isolated", "--values", QUERY]
    output = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    values = collections.defaultdict(set)
    for name, line, alternatives in re.findall(r"^(\S+):(\d+):\d+: .*? = (.*)$", output, re.MULTILINE):
        values[name, int(line)].update(alternatives.split(" | "))
    return values


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 400
    programs = {f"test_{seed}.py": Generator(seed).program() for seed in range(count)}
    with tempfile.TemporaryDirectory() as folder:
        for name, program in programs.items():
            Path(folder, name).write_text(program)
        claimed = claimed_values(str(Path(sys.argv[1]).resolve()), Path(folder))
    probes = unknown = 0
    wrong = []
    for seed, (name, program) in enumerate(programs.items()):
        for line, values in real_values(program, seed).items():
            probes += 1
            if any("?" in alternative for alternative in claimed[name, line]):
                unknown += 1
            elif missing := values - claimed[name, line]:
                wrong.append((len(program), f"{name}:{line} lacks {sorted(missing)}\n{program}"))
    if wrong:
        print(f"The shortest wrong one: {min(wrong)[1]}")
    print(f"{count} programs, {probes} probes reached: {len(wrong)} wrong, {unknown} unknown")
    # Calling everything unknown would be sound too.
    return int(bool(wrong) or unknown > probes / 2)


if __name__ == "__main__":
    sys.exit(main())
