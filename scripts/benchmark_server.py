#!/usr/bin/env python3
"""Measure the language server: its time beside ast-grep's, and its memory over many edits. Linux only.

usage: benchmark_server.py TESTVET CUDA_PYTHON [--edits N]

CUDA_PYTHON is a checkout of NVIDIA/cuda-python at cb56ab9f; the work is done on a copy of it.
`ast-grep` must be on PATH. It runs after each edit, so that both sides of a ratio meet the same machine.
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

AST_GREP = ["ast-grep", "scan", "--config", str(Path(__file__).resolve().parent / "ast-grep/sgconfig.yml")]
EDITED = "cuda_core/tests/test_memory.py"
CONFTEST = "cuda_core/tests/conftest.py"
OPEN_FILES = 30
TIMED_EDITS = 41

Json = dict[str, Any]


class Editor:
    def __init__(self, testvet: Path, root: Path) -> None:
        self.server = subprocess.Popen([testvet, "server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.version = 0
        self.checks = 0
        self.request(
            "initialize",
            {
                "rootUri": root.as_uri(),
                "capabilities": {"textDocument": {"codeAction": {"codeActionLiteralSupport": {}}}},
            },
        )
        self.send("initialized", {})

    def send(self, method: str, params: Json, **more: int) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def wait_for(self, is_wanted: Callable[[Json], bool]) -> Json:
        assert self.server.stdout
        while True:
            length = int(self.server.stdout.readline().split()[1])
            self.server.stdout.readline()
            message: Json = json.loads(self.server.stdout.read(length))
            if message.get("method") == "window/showMessage":
                sys.exit(message["params"]["message"])
            self.checks += message.get("method") == "textDocument/publishDiagnostics"
            if is_wanted(message):
                return message

    def request(self, method: str, params: Json) -> Json:
        self.send(method, params, id=1)
        return self.wait_for(lambda message: message.get("id") == 1)

    def open(self, file: Path, text: str) -> None:
        document = {"uri": file.as_uri(), "languageId": "python", "version": 0, "text": text}
        self.send("textDocument/didOpen", {"textDocument": document})

    def edit(self, file: Path, text: str) -> None:
        """Returns once the diagnostics of this very edit are in."""
        self.version += 1
        document = {"uri": file.as_uri(), "version": self.version}
        self.send("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]})
        self.wait_for(lambda message: message.get("params", {}).get("version") == self.version)

    def actions(self, file: Path, lines: int = 0) -> Json:
        """This also brings the file's check forward, if one is due."""
        span = {"start": {"line": 0, "character": 0}, "end": {"line": lines, "character": 0}}
        params = {"textDocument": {"uri": file.as_uri()}, "range": span, "context": {"diagnostics": []}}
        return self.request("textDocument/codeAction", params)

    def mebibytes(self) -> float:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024


def show_time(editor: Editor, edited: Path, files: list[Path]) -> None:
    text, checks = edited.read_text(), editor.checks
    ours, whole, theirs = [], [], []
    tests = list(re.finditer(r"^def test_.*\):\n", text, re.MULTILINE))
    for number in range(TIMED_EDITS):
        # Each edit adds a line to another test, from the file's end to its start.
        body = tests[-1 - number * len(tests) // TIMED_EDITS].end()
        text = f"{text[:body]}    edit = {number}\n{text[body:]}"
        started = time.perf_counter()
        editor.edit(edited, text)
        ours.append(time.perf_counter() - started)
        started = time.perf_counter()
        editor.actions(edited)
        whole.append(time.perf_counter() - started)
        for file in files:
            editor.actions(file)
        started = time.perf_counter()
        if subprocess.run([*AST_GREP, edited], check=False, capture_output=True).returncode not in (0, 1):
            sys.exit("ast-grep failed")
        theirs.append(time.perf_counter() - started)
    own, peer = statistics.median(ours), statistics.median(theirs)
    print(f"Edit to diagnostics, {len(files)} files open: {own * 1000:.1f} ms.")
    print(f"ast-grep on that file: {peer * 1000:.1f} ms. Ratio: {own / peer:.2f}.")
    print(f"The whole check that confirms them, once typing pauses: {statistics.median(whole) * 1000:.1f} ms.")
    print(f"{TIMED_EDITS} edits had diagnostics sent {editor.checks - checks} times.")


def show_memory(editor: Editor, root: Path, edits: int) -> None:
    edited, conftest, config = root / EDITED, root / CONFTEST, root / "testvet.toml"

    def edit_file(file: Path) -> Callable[[int], None]:
        return lambda number: editor.edit(file, f"{file.read_text()}\ndef edit_{number}(): pass\n")

    def edit_configuration(number: int) -> None:
        # Another name makes another set of compiled rules.
        config.write_text(f"[names]\nthread-unsafe-calls = ['acme.call_{number}']\n")
        editor.send("workspace/didChangeWatchedFiles", {"changes": [{"uri": config.as_uri(), "type": 2}]})

    editor.open(conftest, conftest.read_text())
    print(f"\n| MiB after edits of | {' | '.join(str(edits * part // 4) for part in range(1, 5))} |")
    print("|---|--:|--:|--:|--:|")
    kinds = {"a test file": edit_file(edited), "its conftest": edit_file(conftest), "testvet.toml": edit_configuration}
    for name, edit in kinds.items():
        sizes = []
        for part in range(4):
            for number in range(edits * part // 4, edits * (part + 1) // 4):
                edit(number)
                editor.actions(edited)
            sizes.append(f"{editor.mebibytes():.0f}")
        print(f"| {name} | {' | '.join(sizes)} |")


def show_actions(editor: Editor, root: Path) -> None:
    print()
    for count in (400, 4000):
        file = root / f"cuda_core/tests/test_{count}_pools.py"
        tests = "".join(f"def test_{number}(d):\n    DeviceMemoryResource(d, {{}})\n" for number in range(count))
        editor.open(file, f"from cuda.core import DeviceMemoryResource\n{tests}")
        editor.actions(file)
        started = time.perf_counter()
        actions = editor.actions(file, 2 * count + 1)["result"]
        print(f"{len(actions)} code actions for {count} findings: {(time.perf_counter() - started) * 1000:.0f} ms.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("testvet", type=Path)
    parser.add_argument("cuda_python", type=Path)
    parser.add_argument("--edits", type=int, default=400, help="of each kind, for the memory table")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "cuda-python"
        shutil.copytree(arguments.cuda_python, root, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        (root / ".git").mkdir()
        edited = root / EDITED
        others = [file for file in sorted(edited.parent.glob("test_*.py")) if file != edited]
        files = [edited, *others[: OPEN_FILES - 1]]
        editor = Editor(arguments.testvet.resolve(), root)
        with editor.server:
            for file in files:
                editor.open(file, file.read_text())
            editor.actions(edited)
            show_time(editor, edited, files)
            show_memory(editor, root, arguments.edits)
            show_actions(editor, root)
            editor.request("shutdown", {})
            editor.send("exit", {})
            editor.server.wait()


if __name__ == "__main__":
    main()
