#!/usr/bin/env python3
"""Check that real pre-commit runs the two hooks that need no Rust, as docs/pre-commit.md configures them.

usage: check_hooks.py WHEEL

`pre-commit` and `git` must be on PATH. The hooks get a PATH of their own, which has no cargo.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FAULTY = "def test_positive(xs):\n    assert (x > 0 for x in xs)\n"
MENDED = FAULTY.replace("assert (", "assert all(")


def which(name: str) -> str:
    return os.path.abspath(shutil.which(name) or sys.exit(f"{name} is not on PATH"))


def documented(heading: str) -> str:
    """The first YAML block under a heading of the manual's page."""
    section = (ROOT / "docs/pre-commit.md").read_text().split(f"\n## {heading}\n")[1]
    return section.split("```yaml\n")[1].split("```")[0]


def git(folder: Path, *arguments: str) -> str:
    settings = ["-c", "user.name=testvet", "-c", "user.email=testvet@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *settings, *arguments], cwd=folder, text=True).strip()


class Hooks(unittest.TestCase):
    wheel: Path

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.tools = self.scratch / "tools"
        self.tools.mkdir()
        # Git's own shell scripts need the last three.
        for name in ("git", "basename", "sed", "uname"):
            (self.tools / name).symlink_to(which(name))

        self.project = self.scratch / "project"
        (self.project / "tests").mkdir(parents=True)
        (self.project / "tests/test_a.py").write_text(FAULTY)
        # pre-commit passes this file too, and the hook must leave it out.
        (self.project / "tests/test_excluded.py").write_text(FAULTY)
        (self.project / "testvet.toml").write_text('exclude = ["tests/test_excluded.py"]\n')
        git(self.project, "init", "--quiet")

    def run_hook(self, status: int) -> str:
        git(self.project, "add", ".")
        environment = {**os.environ, "PATH": str(self.tools), "PRE_COMMIT_HOME": str(self.scratch / "cache")}
        command = [which("pre-commit"), "run", "--color=never"]
        run = subprocess.run(command, cwd=self.project, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return run.stdout

    def assert_fails_until_mended(self) -> None:
        self.assertIn("always-true-assert", self.run_hook(1))
        (self.project / "tests/test_a.py").write_text(MENDED)
        self.assertIn("Passed", self.run_hook(0))

    def test_the_hook_that_installs_the_wheel(self) -> None:
        # Every platform's line gets this wheel, and the markers pick one line.
        config = re.sub(r"RELEASE/\S+\.whl", self.wheel.as_uri(), documented("From a wheel"))
        (self.project / ".pre-commit-config.yaml").write_text(config)
        self.assert_fails_until_mended()

    def test_the_hook_for_an_installed_binary(self) -> None:
        # A repository of its own, so that the manifest need not be committed yet.
        hooks = self.scratch / "hooks"
        hooks.mkdir()
        shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
        git(hooks, "init", "--quiet")
        git(hooks, "add", ".")
        git(hooks, "commit", "--quiet", "--message", "Add the hooks")
        config = documented("From an installed binary").replace("COMMIT", git(hooks, "rev-parse", "HEAD"))
        (self.project / ".pre-commit-config.yaml").write_text(config.replace("URL", str(hooks)))
        self.assertIn("Executable `testvet` not found", self.run_hook(1))

        venv = self.scratch / "venv"
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", "--no-index", self.wheel], check=True)
        (self.tools / "testvet").symlink_to(venv / "bin/testvet")
        self.assert_fails_until_mended()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Hooks.wheel = Path(sys.argv[1]).resolve(strict=True)
    unittest.main(argv=sys.argv[:1], verbosity=2)
