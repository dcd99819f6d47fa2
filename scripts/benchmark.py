#!/usr/bin/env python3
"""Measure testvet beside ruff and ast-grep. Linux only.

usage: benchmark.py [--cuda-python CHECKOUT] [--rounds N]

Builds testvet, and installs the peers and the corpus from PyPI into `target/benchmark`. Each round
runs every command once, in turn, so that both sides of a ratio meet the same machine.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "benchmark"
TESTVET = str(ROOT / "target" / "release" / "testvet")
PEERS = ["ruff==0.17.8", "ast-grep-cli==0.51.3"]
CORPUS = ["numpy==2.4.6", "scipy==1.17.1", "scikit-learn==1.9.1", "pandas==3.1.2"]
CUDA_FOLDERS = ["cuda_bindings/tests", "cuda_core/tests", "cuda_pathfinder/tests"]
CUDA_FILE = "cuda_core/tests/test_memory.py"
RUFF = [str(WORK / "peers/bin/ruff"), "check", "--no-cache", "--isolated", "--select", "PT"]
AST_GREP = [str(WORK / "peers/bin/ast-grep"), "scan", "--config", str(ROOT / "scripts/ast-grep/sgconfig.yml")]


@dataclass
class Job:
    command: list[str]
    folder: Path
    cores: int = 2
    cpu: list[float] = field(default_factory=list)
    wall: list[float] = field(default_factory=list)
    mebibytes: list[float] = field(default_factory=list)

    def run(self) -> None:
        # A child's peak memory starts from its parent's, so let GNU time, which is small, be the parent.
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[: self.cores]))
        report = WORK / "memory.txt"
        command = ["taskset", "-c", cores, "/usr/bin/time", "-o", str(report), "-f", "%M", *self.command]
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        self.wall.append(time.perf_counter() - started)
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


def send(server: IO[bytes], message: dict[str, Any]) -> None:
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    server.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    server.flush()


def receive(server: IO[bytes]) -> dict[str, Any]:
    length = int(server.readline().split()[1])
    server.readline()
    message: dict[str, Any] = json.loads(server.read(length))
    return message


def server_latencies(file: Path, peer: Job) -> list[float]:
    """The times from a change to its diagnostics. The peer runs after each."""
    text, times = file.read_text(), []
    with subprocess.Popen([TESTVET, "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        send(server.stdin, {"id": 1, "method": "initialize", "params": {"capabilities": {}}})
        receive(server.stdout)
        send(server.stdin, {"method": "initialized", "params": {}})
        document = {"uri": file.as_uri(), "languageId": "python", "version": 0, "text": text}
        send(server.stdin, {"method": "textDocument/didOpen", "params": {"textDocument": document}})
        expected = len(receive(server.stdout)["params"]["diagnostics"])
        for version in range(1, 32):
            change = {
                "textDocument": {"uri": file.as_uri(), "version": version},
                "contentChanges": [{"text": f"{text}\nedit = {version}\n"}],
            }
            started = time.perf_counter()
            send(server.stdin, {"method": "textDocument/didChange", "params": change})
            published = receive(server.stdout)["params"]
            times.append(time.perf_counter() - started)
            if (published["version"], len(published["diagnostics"])) != (version, expected):
                sys.exit("the server's answer is not for this change")
            peer.run()
    return times


def ratio(ours: list[float], theirs: list[float]) -> float:
    return statistics.median(a / b for a, b in zip(ours, theirs, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cuda-python", type=Path, help="a checkout of NVIDIA/cuda-python at cb56ab9f")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    corpus, copies = prepare()
    files = [str(path.relative_to(corpus)) for path in sorted(corpus.glob("**/tests/**/*.py"))]
    check = [TESTVET, "check", "--isolated"]
    default, ruff = Job(check, corpus), Job([*RUFF, *files], corpus)
    rows = [
        ("corpus, `--select cuda`", Job([*check, "--select", "cuda"], corpus), "ruff", ruff),
        ("corpus, default rules", default, "ruff", ruff),
        ("corpus, default rules", default, "ast-grep", Job([*AST_GREP, *files], corpus)),
        ("ten copies of the corpus", Job(check, copies), "one copy", default),
        ("corpus on one core", Job(check, corpus, cores=1), "two cores", Job(check, corpus)),
        ("ruff on one core", Job(ruff.command, corpus, cores=1), "two cores", Job(ruff.command, corpus)),
    ]
    if cuda := arguments.cuda_python:
        for name, paths in (("cuda-python's test folders", CUDA_FOLDERS), ("its `test_memory.py`", [CUDA_FILE])):
            rows.append((name, Job([*check, *paths], cuda), "ast-grep", Job([*AST_GREP, *paths], cuda)))
    jobs = list({id(job): job for _, ours, _, theirs in rows for job in (ours, theirs)}.values())
    for _ in range(arguments.rounds):
        for job in jobs:
            job.run()

    median = statistics.median
    print("| Work | CPU | Peak memory | Beside | Its CPU | Its memory | CPU ratio | Wall ratio |")
    print("|---|--:|--:|---|--:|--:|--:|--:|")
    for name, ours, peer, theirs in rows:
        own, other = (f"{median(job.cpu):.3f} s | {median(job.mebibytes):.0f} MiB" for job in (ours, theirs))
        print(f"| {name} | {own} | {peer} | {other} | {ratio(ours.cpu, theirs.cpu):.2f} ", end="")
        print(f"| {ratio(ours.wall, theirs.wall):.2f} |")
    if cuda:
        scan = Job([*AST_GREP, CUDA_FILE], cuda)
        times = server_latencies((cuda / CUDA_FILE).resolve(), scan)
        print(f"\nServer: {median(times) * 1000:.0f} ms, {ratio(times, scan.wall):.2f} of ast-grep's wall time.")
    else:
        print("\nThe cuda-python rows and the server's time need --cuda-python.")


if __name__ == "__main__":
    main()
