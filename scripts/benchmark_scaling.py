#!/usr/bin/env python3
"""Show that testvet's time grows in step with its input. Unix only.

usage: benchmark_scaling.py TESTVET [AXIS...] [--rounds N]

Generates a project for each axis, at its size and at ten times that, and takes the least CPU time
of a few runs. Each project has one finding, which must be reported. Exits 1 if ten times the input
costs more than fifteen times the time.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

MAX_RATIO = 15
IMPORT = "from cuda.core import DeviceMemoryResource\n"
CALL = "DeviceMemoryResource(0, {})"
FAULTY = f"{IMPORT}def test_pool():\n    {CALL}\n"

# A project's files, and the arguments that check it.
Project = tuple[dict[str, str], list[str]]


def named_paths(size: int, ignore_lines: int = 400) -> Project:
    files = {f"t/{n % 50}/test_{n}.py": "def test_it():\n    pass\n" for n in range(size)}
    files["t/0/test_0.py"] = FAULTY
    ignored = "".join(f"**/made-{n}/*.tmp\n" for n in range(ignore_lines))
    return {**files, ".gitignore": ignored}, ["--force-exclude", *files]


def gitignore_lines(size: int) -> Project:
    return named_paths(5000, size)


def suppression_comments(size: int) -> Project:
    test = "def test_{0}(xs):\n    assert (x for x in xs[{0}])  # testvet: ignore[always-true-assert] -- known\n"
    return {"test_a.py": FAULTY + "".join(map(test.format, range(size)))}, []


def imports(size: int) -> Project:
    lines = "".join(f"from library_{n} import name_{n}\n" for n in range(size))
    tests = "".join(f"def test_{n}():\n    name_{n}(DeviceMemoryResource(0))\n" for n in range(size))
    return {"test_a.py": lines + FAULTY + tests}, []


def helper_modules(size: int) -> Project:
    helper = IMPORT + "def make_{}(options):\n    DeviceMemoryResource(0, options)\n"
    files = {f"tests/helper_{n}.py": helper.format(n) for n in range(size)}
    lines = "".join(f"from helper_{n} import make_{n}\n" for n in range(size))
    tests = "".join(f"def test_{n}():\n    make_{n}(None)\n" for n in range(size))
    return {**files, "tests/test_a.py": lines + FAULTY + tests}, []


def chained_helpers(size: int) -> Project:
    helper = "from helper_{1} import make_{1}\ndef make_{0}(options):\n    make_{1}(options)\n"
    files = {f"tests/helper_{n}.py": helper.format(n, n + 1) for n in range(size)}
    files[f"tests/helper_{size}.py"] = f"{IMPORT}def make_{size}(options):\n    DeviceMemoryResource(0, options)\n"
    return {**files, "tests/test_a.py": f"from helper_0 import make_0\n{FAULTY}    make_0(None)\n"}, []


def conftest_depth(size: int) -> Project:
    conftest = f"import pytest\n{IMPORT}@pytest.fixture\ndef pool_{{}}():\n    return DeviceMemoryResource(0)\n"
    files = {f"tests/{'d/' * n}conftest.py": conftest.format(n) for n in range(size)}
    files[f"tests/{'d/' * size}test_a.py"] = f"{FAULTY}def test_other(pool_0):\n    pass\n"
    return files, []


def base_class_depth(size: int) -> Project:
    first = "class Base0:\n    def make(self, options):\n        DeviceMemoryResource(0, options)\n"
    classes = "".join(f"class Base{n + 1}(Base{n}):\n    def method_{n}(self):\n        pass\n" for n in range(size))
    last = f"class TestLast(Base{size}):\n    def test_it(self):\n        self.make(None)\n"
    return {"test_a.py": FAULTY + first + classes + last}, []


AXES: dict[Callable[[int], Project], int] = {
    named_paths: 5000,
    gitignore_lines: 400,
    suppression_comments: 10_000,
    imports: 3000,
    helper_modules: 500,
    chained_helpers: 500,
    conftest_depth: 50,
    base_class_depth: 200,
}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(testvet: Path, project: Project, rounds: int) -> float:
    files, arguments = project
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".git").mkdir()
        for name, text in {**files, "testvet.toml": "max-file-size = 100_000_000\n"}.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        times = []
        for _ in range(rounds):
            before = cpu_seconds()
            command = [str(testvet), "check", "--no-cache", "--output-format", "json", *arguments]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
            times.append(cpu_seconds() - before)
            if done.returncode != 1 or len(json.loads(done.stdout)["findings"]) != 1:
                sys.exit(f"expected one finding, and got exit status {done.returncode}: {done.stderr[-500:]}")
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testvet", type=Path)
    parser.add_argument("axes", nargs="*", metavar="axis", help=", ".join(axis.__name__ for axis in AXES))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.axes) - {axis.__name__ for axis in AXES}:
        parser.error(f"no such axis: {', '.join(sorted(unknown))}")
    print("| Axis | Size | CPU | Ten times the size | Ratio |\n|---|--:|--:|--:|--:|")
    worst = 0.0
    for axis, size in AXES.items():
        if options.axes and axis.__name__ not in options.axes:
            continue
        small, large = (measure(options.testvet.resolve(), axis(n), options.rounds) for n in (size, 10 * size))
        worst = max(worst, large / small)
        name = axis.__name__.replace("_", " ")
        print(f"| {name} | {size:,} | {small:.3f} s | {large:.3f} s | {large / small:.1f} |", flush=True)
    return int(worst > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
