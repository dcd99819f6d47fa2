#!/usr/bin/env python3
"""Run the GitHub action's script against a mock release on loopback.

usage: check_action.py TESTVET [--real-cargo]

The release is made by package_release.py, as a real one is. A stub stands in for cargo, unless
`--real-cargo` is given: then one check builds this checkout, which takes minutes.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import tomllib
import unittest
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

from check_hooks import git
from package_release import package

ROOT = Path(__file__).resolve().parent.parent
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
LINUX_ARCHIVE = f"testvet-{VERSION}-x86_64-unknown-linux-gnu.tar.gz"

# The wheel that each of GitHub's runners should get its binary from.
PLATFORMS = {
    ("Linux", "X64"): "manylinux_2_28_x86_64",
    ("Linux", "ARM64"): "manylinux_2_28_aarch64",
    ("macOS", "X64"): "macosx_10_12_x86_64",
    ("macOS", "ARM64"): "macosx_11_0_arm64",
    ("Windows", "X64"): "win_amd64",
}

# One finding with an unsafe fix, and one with a safe fix.
TESTS = """\
import os


def test_positive(xs):
    assert (x > 0 for x in xs)


def test_currency():
    os.environ["CURRENCY"] = "EUR"
"""

NEW_TEST = """

def test_new(ys):
    assert (y < 0 for y in ys)
"""

CARGO = """\
#!/bin/sh
printf '%s\\n' "$PWD" "$@" >"$CARGO_LOG"
if [ -n "$REAL_CARGO" ]; then exec "$REAL_CARGO" "$@"; fi
while [ "$1" != --root ]; do shift; done
cp "$STUB_BUILDS" "$2/bin/testvet"
"""


class Releases(SimpleHTTPRequestHandler):
    """Serves a release's files after a redirect, as GitHub does."""

    def do_GET(self) -> None:
        folder, _, name = self.path.rpartition("/")
        if folder == f"/owner/testvet/releases/download/v{VERSION}":
            self.send_response(302)
            self.send_header("Location", f"/{name}")
            self.end_headers()
        elif folder.startswith("/forbidden/"):
            self.send_error(403)
        else:
            super().do_GET()

    def log_message(self, format: str, *args: object) -> None:
        pass


class Action(unittest.TestCase):
    testvet: Path
    real_cargo = ""

    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.project = self.scratch / "project"
        self.release = self.scratch / "release"
        self.installed = self.scratch / "temp/testvet/bin"
        self.cargo_log = self.scratch / "cargo.log"
        for folder in ("project/.git", "release", "temp", "tools"):
            (self.scratch / folder).mkdir(parents=True)
        (self.project / "test_a.py").write_text(TESTS)
        (self.project / "testvet.toml").write_text('extend-select = ["threads"]\n')
        (self.project / "pytest.ini").write_text("[pytest]\nmarkers = thread_unsafe\n")
        # A real cargo fails if it obeys this, and has nothing to download.
        (self.project / "rust-toolchain.toml").write_text(f'[toolchain]\npath = "{self.scratch}/no-toolchain"\n')
        (self.scratch / "tools/cargo").write_text(CARGO)
        (self.scratch / "tools/cargo").chmod(0o755)

        self.server = self.enterContext(HTTPServer(("127.0.0.1", 0), partial(Releases, directory=str(self.release))))
        threading.Thread(target=self.server.serve_forever, args=(0.01,)).start()
        self.addCleanup(self.server.shutdown)

    def publish(self, program: str = "") -> None:
        """Make a release. Each binary is a script that names its platform, and by default runs testvet."""
        program = program or f'exec "{self.testvet}" "$@"'
        for platform in PLATFORMS.values():
            name = "testvet.exe" if platform == "win_amd64" else "testvet"
            with zipfile.ZipFile(self.release / f"testvet-{VERSION}-py3-none-{platform}.whl", "w") as wheel:
                wheel.writestr(f"testvet-{VERSION}.data/scripts/{name}", f"#!/bin/sh\n# {platform}\n{program}\n")
        package(self.release)

    def run_action(self, status: int, **changes: str) -> str:
        """Run the script as action.yml does, expect an exit status, and return the step's log."""
        environment = {
            **os.environ,
            "PATH": f"{self.scratch / 'tools'}{os.pathsep}{os.environ['PATH']}",
            "no_proxy": "127.0.0.1",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_SERVER_URL": f"http://127.0.0.1:{self.server.server_port}",
            "GITHUB_STEP_SUMMARY": str(self.scratch / "summary.md"),
            "GITHUB_WORKSPACE": str(self.project),
            "RUNNER_ARCH": "X64",
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(self.scratch / "temp"),
            "TESTVET_ACTION_REPOSITORY": "owner/testvet",
            "TESTVET_ARGS": "",
            "TESTVET_PATHS": ".",
            "TESTVET_SARIF_FILE": "",
            "TESTVET_SINCE": "",
            "CARGO_LOG": str(self.cargo_log),
            "REAL_CARGO": "",
            "STUB_BUILDS": str(self.testvet),
            **changes,
        }
        command = ["bash", str(ROOT / "scripts/action.sh")]
        step = subprocess.run(command, cwd=self.project, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(step.returncode, status, step.stdout + step.stderr)
        return step.stdout + step.stderr

    def assert_builds(self, reason: str, **changes: str) -> None:
        self.cargo_log.unlink(missing_ok=True)
        log = self.run_action(1, **changes)
        self.assertIn(reason, log)
        self.assertIn("always-true-assert", log)
        folder, *arguments = self.cargo_log.read_text().splitlines()
        self.assertEqual(Path(folder), self.installed.parent, "cargo must run outside both repositories")
        self.assertIn("--locked", arguments)
        self.assertEqual(arguments[arguments.index("--path") + 1], str(ROOT))

    def assert_refuses(self) -> None:
        self.assertIn("does not match the release's SHA256SUMS", self.run_action(2))
        self.assertEqual(list(self.installed.iterdir()), [])
        self.assertFalse(self.cargo_log.exists())

    def sarif_rules(self) -> list[str]:
        results = json.loads((self.project / "out.sarif").read_text())["runs"][0]["results"]
        return [result["ruleId"] for result in results]

    def commit(self) -> None:
        git(self.project, "add", ".")
        git(self.project, "commit", "--quiet", "--message", "Change the tests")

    def open_pull_request(self, tests: str) -> None:
        """Make the merge commit of a branch that rewrites test_a.py. Main has gained findings meanwhile."""
        git(self.project, "init", "--quiet", "--initial-branch=main")
        self.commit()
        git(self.project, "switch", "--quiet", "--create", "topic")
        (self.project / "test_a.py").write_text(tests)
        self.commit()
        git(self.project, "switch", "--quiet", "main")
        (self.project / "test_main.py").write_text(NEW_TEST.replace("test_new", "test_of_main"))
        self.commit()
        git(self.project, "switch", "--quiet", "--create", "merge")
        git(self.project, "merge", "--quiet", "--no-edit", "topic")
        self.origin = self.project.rename(self.scratch / "origin")

    def check_out(self, depth: int, branch: str = "merge") -> None:
        """Clone as actions/checkout does with a `fetch-depth`."""
        shutil.rmtree(self.project, ignore_errors=True)
        options = [f"--depth={depth}"] if depth else []
        git(self.scratch, "clone", "--quiet", f"--branch={branch}", *options, self.origin.as_uri(), "project")

    def test_installs_each_platforms_archive(self) -> None:
        self.publish()
        for (system, architecture), platform in PLATFORMS.items():
            with self.subTest(platform):
                shutil.rmtree(self.installed, ignore_errors=True)
                if system == "Windows":
                    # Git's bash finds `testvet.exe` by the name `testvet`.
                    self.installed.mkdir()
                    (self.installed / "testvet").symlink_to("testvet.exe")
                log = self.run_action(1, RUNNER_OS=system, RUNNER_ARCH=architecture)
                self.assertRegex(log, r"(?m)^::error .*always-true-assert.*file=test_a.py,line=5")
                self.assertFalse(self.cargo_log.exists())
                self.assertIn(platform, (self.installed / "testvet").read_text())

    def test_refuses_a_wrong_checksum(self) -> None:
        self.publish()
        # A sound archive that would run, so only the checksum can stop it.
        shutil.copy(self.release / LINUX_ARCHIVE.replace("x86_64", "aarch64"), self.release / LINUX_ARCHIVE)
        self.assert_refuses()

    def test_refuses_an_archive_that_has_no_checksum(self) -> None:
        self.publish()
        (self.release / "SHA256SUMS").write_text("")
        self.assert_refuses()

    def test_builds_when_there_is_no_release(self) -> None:
        self.assert_builds("no public release", REAL_CARGO=self.real_cargo)

    def test_builds_when_the_release_is_of_no_use(self) -> None:
        self.publish(program="exit 127")
        self.assert_builds("local checkout", TESTVET_ACTION_REPOSITORY="")
        self.assert_builds("HTTP status: 403", TESTVET_ACTION_REPOSITORY="forbidden/testvet")
        self.assert_builds("no archive for this platform", RUNNER_ARCH="ARM")
        self.assert_builds("doesn't run here")

    def test_only_the_annotated_run_fixes(self) -> None:
        self.publish()
        log = self.run_action(1, TESTVET_ARGS="--fix", TESTVET_SARIF_FILE="out.sarif")
        self.assertEqual(self.sarif_rules(), ["always-true-assert", "thread-unsafe-write", "leaked-environment"])
        self.assertIn("1 fixed", log)
        self.assertIn("thread_unsafe", (self.project / "test_a.py").read_text())

    def test_sarif_is_written_whatever_else_is_asked_for(self) -> None:
        self.publish()
        statuses = {
            "--diff": 1,
            "--write-baseline a.json": 0,
            "--write-baseline=b.json": 0,
            "--show-files": 0,
            "--output-format json": 1,
        }
        for args, status in statuses.items():
            with self.subTest(args):
                self.run_action(status, TESTVET_ARGS=args, TESTVET_SARIF_FILE="out.sarif")
                self.assertEqual(len(self.sarif_rules()), 3)

    def test_pruning_leaves_the_sarif_whole(self) -> None:
        self.publish()
        self.run_action(0, TESTVET_ARGS="--select always-true-assert --write-baseline a.json")
        self.run_action(0, TESTVET_ARGS="--baseline a.json --prune-baseline", TESTVET_SARIF_FILE="out.sarif")
        self.assertEqual(self.sarif_rules(), ["thread-unsafe-write", "leaked-environment"])

    def test_annotations_override_a_format_in_args(self) -> None:
        self.publish()
        for args in ("--output-format concise", "--output-format=json"):
            with self.subTest(args):
                self.assertRegex(self.run_action(1, TESTVET_ARGS=args), r"(?m)^::error .*always-true-assert")

    def test_a_run_with_no_report_leaves_no_sarif(self) -> None:
        def assert_leaves_none(status: int, args: str = "") -> str:
            (self.project / "out.sarif").write_text('{"from": "an earlier run"}')
            log = self.run_action(status, TESTVET_ARGS=args, TESTVET_SARIF_FILE="out.sarif")
            self.assertFalse((self.project / "out.sarif").exists(), log)
            return log

        self.publish()
        self.assertIn("no-such-rule", assert_leaves_none(2, "--select no-such-rule"))
        assert_leaves_none(2, "--no-such-flag")
        assert_leaves_none(0, "--help")
        self.publish(program='[ "$1" = --version ] || { echo "{"; exit 137; }')
        assert_leaves_none(137)
        (self.release / "SHA256SUMS").write_text("")
        assert_leaves_none(2)

    def test_a_report_with_errors_is_kept(self) -> None:
        self.publish()
        self.run_action(2, TESTVET_PATHS="test_a.py\nmissing.py", TESTVET_SARIF_FILE="out.sarif")
        self.assertEqual(len(self.sarif_rules()), 3)

    def test_since_reports_only_what_the_branch_adds(self) -> None:
        self.publish()
        self.open_pull_request(TESTS + NEW_TEST)
        manual = (ROOT / "docs/github-actions.md").read_text()
        depth, since = (re.findall(rf"(?m)^ +{key}: (\S+)$", manual)[0] for key in ("fetch-depth", "since"))
        for case in ((int(depth), "merge", since), (0, "merge", "origin/main"), (0, "topic", "origin/main")):
            with self.subTest(case):
                self.check_out(*case[:2])
                log = self.run_action(1, TESTVET_SINCE=case[2])
                self.assertEqual(re.findall(r"(?m)^::.*file=(.*?),line=(\d+)", log), [("test_a.py", "13")])

    def test_since_leaves_the_old_findings_in_the_sarif(self) -> None:
        self.publish()
        self.open_pull_request("# No new finding.\n" + TESTS)
        self.check_out(2)
        for since, args in (("HEAD^", ""), ("", "--since HEAD^"), ("", "--since=HEAD^")):
            with self.subTest(since=since, args=args):
                self.run_action(0, TESTVET_SINCE=since, TESTVET_ARGS=args, TESTVET_SARIF_FILE="out.sarif")
                self.assertEqual(len(self.sarif_rules()), 4)

    def test_the_summary_lists_the_tests_that_stopped_running(self) -> None:
        self.publish()
        test = "def {0}():\n    assert run('{0}')\n".format
        names = ("test_kept", "test_skipped", "test_hidden", "test_deleted")
        (self.project / "test_a.py").write_text("".join(map(test, names)))
        skip = "import pytest\n@pytest.mark.skip(reason='slow')\n"
        hide = "test_hidden.__test__ = False\n"
        self.open_pull_request(skip + test("test_skipped") + test("test_kept") + test("test_hidden") + hide)
        self.check_out(2)
        self.run_action(0, TESTVET_SINCE="HEAD^")
        summary = (self.scratch / "summary.md").read_text().replace("\\", "")
        self.assertEqual(
            re.findall(r"\| test_a.py::(\w+) \| no longer runs \| (\w+) \|", summary),
            [("test_deleted", "deleted"), ("test_hidden", "uncollected"), ("test_skipped", "skipped")],
        )

    def test_since_says_how_to_deepen_a_shallow_clone(self) -> None:
        self.publish()
        self.open_pull_request(TESTS + NEW_TEST)
        self.check_out(1)
        for since in ("HEAD^", "origin/main"):
            with self.subTest(since):
                self.assertRegex(self.run_action(2, TESTVET_SINCE=since), r"(?m)^::error .*fetch-depth")

    def test_since_is_never_code_or_an_option(self) -> None:
        self.publish()
        self.open_pull_request(TESTS + NEW_TEST)
        for depth, message in ((0, "git knows no commit"), (2, "fetch-depth")):
            self.check_out(depth)
            for since in ("--exit-zero", "--all", "HEAD --exit-zero", "$(touch ran)"):
                with self.subTest(depth=depth, since=since):
                    log = self.run_action(2, TESTVET_SINCE=since)
                    self.assertIn(message, log)
                    self.assertEqual(git(self.project, "status", "--porcelain"), "")
            self.assertNotIn("::notice", self.run_action(2, TESTVET_SINCE="x\n::notice::text"))

    def test_inputs_stay_text(self) -> None:
        self.publish()
        (self.project / "-a $(b).py").write_text(TESTS)
        log = self.run_action(0, TESTVET_PATHS="-a $(b).py\r\n\n", TESTVET_ARGS="--exit-zero\n --ignore threads")
        self.assertIn("file=-a $(b).py,", log)
        self.assertNotIn("test_a.py", log)
        self.assertNotIn("thread-unsafe-write", log)

        self.assertNotIn("test_a.py", self.run_action(2, TESTVET_PATHS="", TESTVET_ARGS="test_*.py"))

        log = self.run_action(2, TESTVET_SARIF_FILE="missing/\n::notice::text")
        self.assertIn("can't be written", log)
        self.assertNotIn("\n::notice", log)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:] not in ([], ["--real-cargo"]):
        sys.exit(__doc__)
    Action.testvet = Path(sys.argv[1]).resolve(strict=True)
    if sys.argv[2:]:
        Action.real_cargo = shutil.which("cargo") or sys.exit("cargo is not on PATH")
    unittest.main(argv=sys.argv[:1], verbosity=2)
