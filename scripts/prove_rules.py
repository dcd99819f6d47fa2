#!/usr/bin/env python3
"""Show under real pytest that the rules' faulty examples pass when they should not.

usage: prove_rules.py TESTVET

For each rule below, its first example has a finding and passes. With the mistake mended, it has no
finding and fails: so the passing run hid a real failure. A test that never runs is first made to fail.
"""

import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

RULES = Path(__file__).parent.parent / "rules"

# For each rule, the replacements that mend the mistake in the example's main file.
MENDS = {
    "always-skipped": {
        "skipif(is_slow_machine,": "skipif(is_slow_machine(),",
        "unittest.skip(": "unittest.skipIf(",
        '"win32")': '"win32", "no fork")',
    },
    "async-test-not-run": {"Delivery(unittest.TestCase)": "Delivery(unittest.IsolatedAsyncioTestCase)"},
    "broad-probe": {"except Exception:": "except sqlite3.Error:"},
    "conditional-checks": {"    if found:\n        assert": "    assert"},
    "dead-call-in-raises": {'        int("7")': '    with pytest.raises(ValueError):\n        int("7")'},
    "duplicate-test": {'duplicate-test\n    assert "pen"': 'duplicate-test\n    assert "pen2"'},
    "fake-mock-assert": {
        "send.assert_called_once ": "send.assert_called_once() ",
        "asset_called_once": "assert_called_once",
        ' = [mock.call("pen")]': '([mock.call("pen")])',
    },
    "ineffective-patch": {"shop.rates.current_rate": "shop.prices.current_rate"},
    "lost-assert": {"    thread.join()\n": "    thread.join()\n    work()\n"},
    "misconfigured-mock": {"side_effects": "side_effect"},
    "mock-only-test": {'with patch.object(Shelf, "count", return_value=3):\n        assert': "assert"},
    "nested-test": {"        def test_empty": "    def test_empty"},
    "shadowed-test": {"test_total():  #": "test_sum():  #"},
    "swapped-patches": {"(mock_remove, mock_rename)": "(mock_rename, mock_remove)"},
    "try-without-fail": {"in str(error)\n": 'in str(error)\n    else:\n        assert False, "accepted"\n'},
    "unawaited-call": {
        "check_prices([-1])": "list(check_prices([-1]))",
        "map(check_price, [-1])": "list(map(check_price, [-1]))",
    },
    "unchecked-result": {"round(2.5)": "round(2.5)\n    assert result == 3"},
    "uncollected-class": {"class Refunds": "class TestRefunds"},
    "uncollected-file": {"from contract": "from refunds import *\nfrom contract"},
    "uncollected-function": {"def total": "def test_total"},
    "unentered-context": {
        "pytest.raises(": "with pytest.raises(",
        '"invalid")': '"invalid"):',
        "    int(": "        int(",
    },
    "unused-parametrize": {'int("7")': "int(text)"},
}

# For each rule about a test that never runs, a replacement that makes the lost test wrong.
FAULTS = {
    "always-skipped": ('int("1") == 1', 'int("1") == 2'),
    "async-test-not-run": ("== 2", "== 3"),
    "nested-test": ('len("") == 0', 'len("") == 1'),
    "shadowed-test": ("== 3", "== 4"),
    "uncollected-class": ("== 1", "== 2"),
    "uncollected-file": ("abs(0) == 0", "abs(0) == 1"),
    "uncollected-function": ("assert not", "assert"),
}


def judge(testvet: str, rule: str, files: dict[str, str]) -> tuple[bool, pytest.ExitCode]:
    """Whether the rule reports the files, and how pytest ends on them."""
    with tempfile.TemporaryDirectory() as project:
        Path(project, "pytest.ini").write_text("[pytest]\npythonpath = . tests\n")
        Path(project, "tests").mkdir()
        # pytest doesn't call a run without tests a pass.
        Path(project, "test_other.py").write_text("def test_other():\n    assert int('1') == 1\n")
        for name, code in files.items():
            Path(project, name).parent.mkdir(exist_ok=True)
            Path(project, name).write_text(code)
        check = [testvet, "check", "--no-cache", "--select", rule, "--output-format", "json"]
        report = json.loads(subprocess.run(check, cwd=project, capture_output=True, check=False).stdout)
        if report["errors"]:
            sys.exit(f"{rule}: {report['errors'][0]['message']}")
        run = subprocess.run([sys.executable, "-m", "pytest"], cwd=project, capture_output=True, check=False)
    return bool(report["findings"]), pytest.ExitCode(run.returncode)


def objection(testvet: str, rule: str) -> str | None:
    """What keeps the rule's first example from proving its claim."""
    [rule_file] = RULES.glob(f"*/{rule}.toml")
    example = tomllib.loads(rule_file.read_text())["example"][0]
    faulty = {"test_example.py": example["code"], **example.get("files", {}), **example.get("package", {})}
    if rule in FAULTS:
        faulty = {name: code.replace(*FAULTS[rule]) for name, code in faulty.items()}
    mended = faulty["test_example.py"]
    for old, new in MENDS[rule].items():
        if old not in mended:
            return f"the example has no {old!r} to mend"
        mended = mended.replace(old, new)
    # A syntax error would fail the run too, and prove nothing.
    compile(mended, rule, "exec")

    is_reported, outcome = judge(testvet, rule, faulty)
    if not is_reported:
        return "the example has no finding"
    if outcome != pytest.ExitCode.OK:
        return f"the example does not pass: {outcome.name}"

    is_reported, outcome = judge(testvet, rule, faulty | {"test_example.py": mended})
    if is_reported:
        return "the mended example still has a finding"
    # A probe fails while its module is collected, which interrupts the run.
    expected = pytest.ExitCode.INTERRUPTED if rule == "broad-probe" else pytest.ExitCode.TESTS_FAILED
    if outcome != expected:
        return f"the mended example does not fail: {outcome.name}"
    return None


def main(testvet: str) -> int:
    objections = {rule: objection(str(Path(testvet).resolve()), rule) for rule in MENDS}
    for rule, reason in objections.items():
        print(f"{rule}: {reason or 'passes as written, fails once mended'}")
    return int(any(objections.values()))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1]))
