#!/usr/bin/env python3
"""Measure testvet beside ruff and ast-grep. Linux only.

usage: benchmark.py [--cuda-python CHECKOUT] [--suites CHECKOUT...] [--rounds N]

Builds testvet, and installs the peers and the corpus from PyPI into `target/benchmark`. Each round
runs every command once, in turn, so that both sides of a ratio meet the same machine.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "benchmark"
TESTVET = str(ROOT / "target" / "release" / "testvet")
PEERS = ["ruff==0.17.8", "ast-grep-cli==0.51.3"]
CORPUS = ["numpy==2.4.6", "scipy==1.17.1", "scikit-learn==1.9.1", "pandas==3.1.2"]
CUDA_FOLDERS = ["cuda_bindings/tests", "cuda_core/tests", "cuda_pathfinder/tests"]
CUDA_FILE = "cuda_core/tests/test_memory.py"
CHECK = [TESTVET, "check", "--isolated"]
RUFF = [str(WORK / "peers/bin/ruff"), "check", "--no-cache", "--isolated", "--select", "PT"]
AST_GREP = [str(WORK / "peers/bin/ast-grep"), "scan", "--config", str(ROOT / "scripts/ast-grep/sgconfig.yml")]


@dataclass
class Job:
    command: list[str]
    folder: Path
    cpu: list[float] = field(default_factory=list)
    mebibytes: list[float] = field(default_factory=list)

    def run(self) -> None:
        # A child's peak memory starts from its parent's, so let GNU time, which is small, be the parent.
        report = WORK / "memory.txt"
        command = ["/usr/bin/time", "-o", str(report), "-f", "%M", *self.command]
        process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            sys.exit(f"{self.command[:4]} failed in {self.folder}")
        self.cpu.append(usage.ru_utime + usage.ru_stime)
        self.mebibytes.append(int(report.read_text().split()[-1]) / 1024)


def install(packages: list[str], target: Path) -> None:
    if not target.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"]
        subprocess.run([*pip, "--target", str(target), *packages], check=True)


def prepare() -> tuple[Path, Path]:
    """Returns the corpus, and a folder with ten copies of its Python files."""
    subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
    corpus, copies = WORK / "corpus", WORK / "copies"
    install(PEERS, WORK / "peers")
    install(CORPUS, corpus)
    if not copies.exists():
        for number in range(10):
            shutil.copytree(corpus, copies / str(number), copy_function=os.link)
    # Each is a checkout of its own, so that this repository's ignore rules and settings don't apply.
    for folder in (corpus, copies):
        (folder / ".git").mkdir(exist_ok=True)
    return corpus, copies


Row = tuple[str, list[Job], str, list[Job]]


def beside_ruff(name: str, folder: Path, *options: str) -> Row:
    """ruff is given the files that testvet finds."""
    files = subprocess.check_output([*CHECK, "--show-files"], cwd=folder, text=True).splitlines()
    return name, [Job([*CHECK, *options], folder)], "ruff", [Job([*RUFF, *files], folder)]


def project(name: str, rules: dict[str, str]) -> list[str]:
    """Writes some project rules, and returns the command that checks with them."""
    folder = WORK / name
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "lint").mkdir(parents=True)
    (folder / "testvet.toml").write_text('rule-paths = ["lint"]')
    for file, text in rules.items():
        (folder / "lint" / file).write_text(text)
    return [TESTVET, "check", "--config", str(folder / "testvet.toml")]


def project_rule_rows(corpus: Path) -> list[Row]:
    files = [*sorted(ROOT.glob("rules/cuda/*.toml")), *sorted(ROOT.glob("rules/cannot-fail/*.toml"))][:17]
    many = project("many", {file.name: file.read_text().replace('id = "', 'id = "our-', 1) for file in files})
    (WORK / "test_line.py").write_text("x = 1\n")
    guide = (ROOT / "docs/writing-rules.md").read_text().split("```toml\n")[1].split("```")[0]
    plain, triggered = (
        [*project(name, {"rule.toml": start + guide}), "--select", "unmarked-network-test"]
        for name, start in (("plain", ""), ("triggered", 'triggers = ["$network-calls"]\n'))
    )
    line = ["test_line.py"]
    return [
        ("one line, with 17 project rules", [Job(many + line, WORK)], "without", [Job(CHECK + line, WORK)]),
        ("corpus, the guide's rule", [Job(plain, corpus)], "with triggers", [Job(triggered, corpus)]),
    ]


def suite_rows(suites: list[Path]) -> list[Row]:
    rows = [beside_ruff(suite.name, suite) for suite in suites]
    if rows:
        rows.append(("those together", [row[1][0] for row in rows], "ruff", [row[3][0] for row in rows]))
    for suite in suites:
        if suite.name.startswith("astropy"):
            rows.append(beside_ruff("astropy, `--select threads`", suite, "--select", "threads"))
    return rows


def totals(jobs: list[Job]) -> list[float]:
    """The CPU time of each round."""
    return [sum(times) for times in zip(*(job.cpu for job in jobs), strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cuda-python", type=Path, help="a checkout of NVIDIA/cuda-python at cb56ab9f")
    parser.add_argument("--suites", type=Path, nargs="+", default=[], help="checkouts of any projects")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    corpus, copies = prepare()
    default = beside_ruff("corpus", corpus)
    rows = [*suite_rows(arguments.suites), default, ("ten copies of it", [Job(CHECK, copies)], "one", default[1])]
    if cuda := arguments.cuda_python:
        for name, paths in (("cuda-python's test folders", CUDA_FOLDERS), ("its `test_memory.py`", [CUDA_FILE])):
            rows.append((name, [Job([*CHECK, *paths], cuda)], "ast-grep", [Job([*AST_GREP, *paths], cuda)]))
    rows += project_rule_rows(corpus)
    jobs = list({id(job): job for _, ours, _, theirs in rows for job in ours + theirs}.values())
    for _ in range(arguments.rounds):
        for job in jobs:
            job.run()

    median = statistics.median
    print("| Work | CPU | Peak memory | Beside | Its CPU | Ratio |\n|---|--:|--:|---|--:|--:|")
    for name, ours, peer, theirs in rows:
        own, other = totals(ours), totals(theirs)
        memory = max(median(job.mebibytes) for job in ours)
        ratio = median(a / b for a, b in zip(own, other, strict=True))
        print(f"| {name} | {median(own):.3f} s | {memory:.0f} MiB | {peer} | {median(other):.3f} s | {ratio:.2f} |")


if __name__ == "__main__":
    main()
