#!/usr/bin/env python3
"""Compare the calls, assignments, asserts and definitions that testvet sees with CPython's `ast`.

usage: compare_ast.py TESTVET FOLDER

Every `.py` file that this Python can parse is compared, by line and column. Exits 1 if any differs.
"""

import ast
import json
import subprocess
import sys
import tempfile
import tokenize
import warnings
from collections import defaultdict
from pathlib import Path

Site = tuple[str, int, int]

PATTERNS = {
    "call": "(call)",
    "assignment": "(expression_statement [(assignment) (augmented_assignment)] @site)",
    "assert": "(assert_statement)",
    "definition": "[(function_definition) (lambda)]",
    "class": "(class_definition)",
}
KINDS: dict[type[ast.AST], str] = {
    ast.Call: "call",
    ast.Assign: "assignment",
    ast.AnnAssign: "assignment",
    ast.AugAssign: "assignment",
    ast.Assert: "assert",
    ast.FunctionDef: "definition",
    ast.AsyncFunctionDef: "definition",
    ast.Lambda: "definition",
    ast.ClassDef: "class",
}


def sites_by_ast(path: Path) -> set[Site] | None:
    try:
        with tokenize.open(path) as file:
            text = file.read()
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None
    lines = text.split("\n")
    return {
        (KINDS[type(node)], node.lineno, len(lines[node.lineno - 1].encode()[: node.col_offset].decode()) + 1)
        for node in ast.walk(tree)
        if isinstance(node, ast.expr | ast.stmt) and type(node) in KINDS
    }


def sites_by_testvet(testvet: str, config: Path, files: list[Path]) -> dict[Path, set[Site]]:
    command = [testvet, "check", "--config", str(config), "--output-format", "json", *map(str, files)]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    sites = defaultdict(set)
    for finding in report["findings"]:
        sites[Path(finding["path"]).resolve()].add((finding["rule"], finding["line"], finding["column"]))
    for error in report["errors"]:
        sites[Path(error["path"]).resolve()].add((error["message"], 0, 0))
    return sites


def write_config(folder: Path) -> Path:
    (folder / "rules").mkdir()
    for kind, pattern in PATTERNS.items():
        rule = f"id = '{kind}'\nsummary = ''\nmessage = ''\nquery = '{pattern}'\n"
        (folder / "rules" / f"{kind}.toml").write_text(rule)
    config = folder / "testvet.toml"
    config.write_text(f"rule-paths = ['rules']\nselect = {list(PATTERNS)}\nignore = ['unused-suppression']\n")
    return config


def main(testvet: str, folder: str) -> int:
    warnings.simplefilter("ignore")
    files = sorted({path.resolve() for path in Path(folder).rglob("*.py") if path.is_file()})
    compared = total = differences = 0
    with tempfile.TemporaryDirectory() as scratch:
        config = write_config(Path(scratch))
        for first in range(0, len(files), 100):
            batch = files[first : first + 100]
            seen = sites_by_testvet(testvet, config, batch)
            for path in batch:
                if (expected := sites_by_ast(path)) is None:
                    continue
                compared, total = compared + 1, total + len(expected)
                for site in sorted(expected ^ seen[path]):
                    differences += 1
                    print(f"{path}:{site[1]}:{site[2]}: {site[0]}, only in {'ast' if site in expected else 'testvet'}")
    print(f"{compared} files, {total} nodes, {differences} differences")
    return int(differences > 0)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
