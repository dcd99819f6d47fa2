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
CONFIG = 'exclude = ["tests/test_excluded.py"]\n'
IDENTITY = ["-c", "user.name=testvet", "-c", "user.email=testvet@example.invalid", "-c", "commit.gpgsign=false"]

# The test is sound only while the conftest's fixture cleans up after it.
CONFTEST = """\
import os

import pytest


@pytest.fixture
def currency():
    yield
    del os.environ["CURRENCY"]
"""
USES_CONFTEST = """\
import os


def test_euros(currency):
    os.environ["CURRENCY"] = "EUR"
    assert price() == 1
"""

RULE = """\
id = "no-price"
summary = "A test calls `{0}`."
message = "this calls `{0}`"
help = "Don't."
why = "It is slow."
query = '(call function: (identifier) @callee) (#eq? @callee "{0}")'
"""


def which(name: str) -> str:
    return os.path.abspath(shutil.which(name) or sys.exit(f"{name} is not on PATH"))


def documented(heading: str) -> str:
    """The first YAML block under a heading of the manual's page."""
    section = (ROOT / "docs/pre-commit.md").read_text().split(f"\n## {heading}\n")[1]
    return section.split("```yaml\n")[1].split("```")[0]


def git(folder: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", *IDENTITY, *arguments], cwd=folder, text=True).strip()


class Hooks(unittest.TestCase):
    """What every hook must do. A subclass says how the hook gets testvet."""

    wheel: Path
    shared: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.shared = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))

    def configuration(self) -> str:
        raise NotImplementedError

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.tools = self.scratch / "tools"
        self.tools.mkdir()
        # Git's own shell scripts and the one that pre-commit installs need the rest.
        for name in ("git", "basename", "bash", "dirname", "sed", "uname"):
            (self.tools / name).symlink_to(which(name))
        self.environment = {
            **os.environ,
            "PATH": str(self.tools),
            "PRE_COMMIT_COLOR": "never",
            "PRE_COMMIT_HOME": str(self.shared / "pre-commit"),
            "TESTVET_CACHE_DIR": str(self.scratch / "cache"),
        }

        self.project = self.scratch / "project"
        self.write("tests/test_a.py", FAULTY)
        # pre-commit passes this file too, and the hook must leave it out.
        self.write("tests/test_excluded.py", FAULTY)
        self.write("testvet.toml", CONFIG)
        self.write(".pre-commit-config.yaml", self.configuration())
        git(self.project, "init", "--quiet")
        self.run_in_project(0, which("pre-commit"), "install")

    def write(self, name: str, text: str) -> None:
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(text)

    def run_in_project(self, status: int, *command: str) -> str:
        run = subprocess.run(
            command, cwd=self.project, env=self.environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return run.stdout + run.stderr

    def commit(self, status: int, *options: str) -> str:
        """Commit everything, expect git's exit status, and return what the hook printed."""
        git(self.project, "add", ".")
        return self.run_in_project(status, "git", *IDENTITY, "commit", "--quiet", "--message", "Change", *options)

    def commit_old_suite(self) -> None:
        """Start from a commit that has a finding, which no later commit is to be blamed for."""
        self.write("tests/conftest.py", CONFTEST)
        self.write("tests/test_b.py", USES_CONFTEST)
        self.commit(0, "--no-verify")

    def assert_stops(self, name: str, text: str, rule: str) -> None:
        """A commit of this one file is stopped for a finding in test_b.py, and not for the old one."""
        self.write(name, text)
        output = self.commit(1)
        self.assertEqual(git(self.project, "diff", "--cached", "--name-only"), name)
        self.assertIn(rule, output)
        self.assertIn("tests/test_b.py", output)
        self.assertNotIn("always-true-assert", output)
        git(self.project, "reset", "--quiet", "--hard")

    def set_args(self, args: str) -> None:
        config = re.sub(r"(?m)^ +args: .*\n", "", self.configuration())
        self.write(".pre-commit-config.yaml", f"{config}        args: {args}\n")

    def test_the_first_commit_fails_until_mended(self) -> None:
        self.assertIn("always-true-assert", self.commit(1))
        self.write("tests/test_a.py", MENDED)
        self.assertIn("Passed", self.commit(0))

    def test_a_commit_to_a_conftest_alone_is_stopped(self) -> None:
        self.commit_old_suite()
        self.assert_stops("tests/conftest.py", CONFTEST.replace("del os", "assert os"), "leaked-environment")
        self.write("tests/conftest.py", "# Harmless.\n" + CONFTEST)
        self.assertIn("Passed", self.commit(0))

    def test_a_commit_to_pytests_settings_alone_is_stopped(self) -> None:
        self.write("tests/test_a.py", FAULTY.replace("test_", "test_e_"))
        self.commit_old_suite()
        ini, toml = "python_functions = test_e_\n", 'python_functions = ["test_e_"]\n'
        for name, text in {
            "pytest.ini": f"[pytest]\n{ini}",
            "tests/.pytest.ini": f"[pytest]\n{ini}",
            "tox.ini": f"[pytest]\n{ini}",
            "setup.cfg": f"[tool:pytest]\n{ini}",
            "pytest.toml": f"[pytest]\n{toml}",
            "pyproject.toml": f"[tool.pytest.ini_options]\n{toml}",
        }.items():
            with self.subTest(name):
                self.assert_stops(name, text, "uncollected-function")

    def test_a_commit_to_the_configuration_alone_is_stopped(self) -> None:
        self.commit_old_suite()
        self.assert_stops("testvet.toml", CONFIG + 'extend-select = ["threads"]\n', "thread-unsafe-write")

    def test_a_commit_to_a_rule_alone_is_stopped(self) -> None:
        self.write("testvet.toml", CONFIG + 'rule-paths = ["lint"]\n')
        self.write("lint/rule.toml", RULE.format("cost"))
        self.commit_old_suite()
        self.assert_stops("lint/rule.toml", RULE.format("price"), "no-price")
        self.assert_stops("lint/new.toml", RULE.format("price").replace("no-price", "new-rule"), "new-rule")

    def test_other_files_pass(self) -> None:
        self.commit_old_suite()
        self.write("README.md", "")
        self.assertIn("Skipped", self.commit(0))
        self.write("Cargo.toml", "[package]\n")
        self.write("src/shop.py", FAULTY)
        self.assertIn("Passed", self.commit(0))

    def test_a_name_that_starts_with_a_dash(self) -> None:
        self.write("tests/test_a.py", MENDED)
        self.write("-x.py", "")
        self.write("-x_test.py", FAULTY)
        self.assertIn("always-true-assert", self.commit(1))
        self.set_args("[--ignore, always-true-assert, --]")
        self.assertIn("Passed", self.commit(0))

    def test_a_users_args(self) -> None:
        for args in ("[--fix, --unsafe-fixes]", "[--fix, --unsafe-fixes, --]"):
            with self.subTest(args):
                self.write("tests/test_a.py", FAULTY)
                self.set_args(args)
                self.assertIn("files were modified by this hook", self.commit(1))
                self.assertEqual((self.project / "tests/test_a.py").read_text(), MENDED)


class FromAWheel(Hooks):
    def configuration(self) -> str:
        # Every platform's line gets this wheel, and the markers pick one line.
        return re.sub(r"RELEASE/\S+\.whl", self.wheel.as_uri(), documented("From a wheel"))


class FromAnInstalledBinary(Hooks):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        # A repository of its own, so that the manifest need not be committed yet.
        hooks = cls.shared / "hooks"
        hooks.mkdir()
        shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
        git(hooks, "init", "--quiet")
        git(hooks, "add", ".")
        git(hooks, "commit", "--quiet", "--message", "Add the hooks")
        venv = cls.shared / "venv"
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", "--no-index", cls.wheel], check=True)

    def setUp(self) -> None:
        super().setUp()
        (self.tools / "testvet").symlink_to(self.shared / "venv/bin/testvet")

    def configuration(self) -> str:
        hooks = self.shared / "hooks"
        config = documented("From an installed binary").replace("COMMIT", git(hooks, "rev-parse", "HEAD"))
        return config.replace("URL", str(hooks))

    def test_the_binary_must_be_on_path(self) -> None:
        (self.tools / "testvet").unlink()
        self.assertIn("Executable `testvet` not found", self.commit(1))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Hooks.wheel = Path(sys.argv[1]).resolve(strict=True)
    unittest.main(defaultTest=["FromAWheel", "FromAnInstalledBinary"], argv=sys.argv[:1], verbosity=2)
