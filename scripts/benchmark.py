#!/usr/bin/env python3
"""Measure testvet beside ruff, ty and ast-grep. Linux only.

usage: benchmark.py [--cuda-python CHECKOUT] [--suites CHECKOUT...] [--rounds N]

Builds testvet, and installs the peers and the corpus from PyPI into `target/benchmark`. Each round
runs every command once, in turn, so that both sides of a ratio meet the same machine.
"""

import argparse
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "benchmark"
TESTVET = str(ROOT / "target" / "release" / "testvet")
PEERS = ["ruff==0.17.8", "ty==1.5.0", "ast-grep-cli==0.51.3"]
CORPUS = ["numpy==2.4.6", "scipy==1.17.1", "scikit-learn==1.9.1", "pandas==3.1.2"]
CUDA_FILE = "cuda_core/tests/test_memory.py"
CHECK = [TESTVET, "check", "--isolated", "--output-format", "concise"]
COLD = [*CHECK, "--no-cache"]
WARM = [*CHECK, "--cache-dir", str(WORK / "cache")]
TY = [str(WORK / "peers/bin/ty"), "check", "--output-format", "concise"]
RUFF = [str(WORK / "peers/bin/ruff"), "check", "--no-cache", "--isolated", "--select", "PT", "--output-format=concise"]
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


def prepare() -> Path:
    """Returns the corpus."""
    subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=ROOT, check=True)
    corpus = WORK / "corpus"
    install(PEERS, WORK / "peers")
    install(CORPUS, corpus)
    # As a checkout of its own, it is out of reach of this repository's ignore rules and settings.
    (corpus / ".git").mkdir(exist_ok=True)
    return corpus


Row = tuple[str, list[Job], str, list[Job]]


def beside_peers(name: str, folder: Path) -> list[Row]:
    """The peers are given the files that testvet finds."""
    files = subprocess.check_output([*COLD, "--show-files"], cwd=folder, text=True).splitlines()
    return [
        (f"{name}, cold", [Job(COLD, folder)], "ty", [Job([*TY, *files], folder)]),
        (f"{name}, warm", [Job(WARM, folder)], "ruff", [Job([*RUFF, *files], folder)]),
    ]


def suite_rows(suites: list[Path]) -> list[Row]:
    pairs = [beside_peers(suite.name, suite) for suite in suites]
    rows = [row for pair in pairs for row in pair]
    for kind, same in zip(("cold", "warm"), zip(*pairs, strict=True), strict=False):
        rows.append((f"together, {kind}", [row[1][0] for row in same], same[0][2], [row[3][0] for row in same]))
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
    corpus = prepare()
    cold, warm = beside_peers("corpus", corpus)
    only_cuda = ("corpus, `--select cuda`, cold", [Job([*COLD, "--select", "cuda"], corpus)], "ruff", warm[3])
    rows = [*suite_rows(arguments.suites), cold, warm, only_cuda]
    if cuda := arguments.cuda_python:
        hook = Job([*WARM, "--force-exclude", "--affected", CUDA_FILE], cuda)
        rows.append(("the hook, on `test_memory.py`", [hook], "ast-grep", [Job([*AST_GREP, CUDA_FILE], cuda)]))
    jobs = list({id(job): job for _, ours, _, theirs in rows for job in ours + theirs}.values())
    for job in jobs:
        if job.command[: len(WARM)] == WARM:
            subprocess.run(job.command, cwd=job.folder, capture_output=True, check=False)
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
