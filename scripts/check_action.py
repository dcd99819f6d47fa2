#!/usr/bin/env python3
"""Run the GitHub action's script against a mock release on loopback.

usage: check_action.py TESTVET [--real-cargo]

The release is made by package_release.py, as a real one is. A stub stands in for cargo, unless
`--real-cargo` is given: then one check builds this checkout, which takes minutes.
"""

import json
import os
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
        for args, status in {"--diff": 1, "--write-baseline a.json": 0, "--write-baseline=b.json": 0}.items():
            with self.subTest(args):
                self.run_action(status, TESTVET_ARGS=args, TESTVET_SARIF_FILE="out.sarif")
                self.assertEqual(len(self.sarif_rules()), 3)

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
