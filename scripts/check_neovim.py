#!/usr/bin/env python3
"""Check that headless Neovim, configured as docs/editors.md says, gets a finding and loses it once mended.

usage: check_neovim.py TESTVET

`nvim` must be on PATH.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs" / "editors.md"

STEPS = """
local function expect(what, is_done)
  if not vim.wait(20000, is_done) then
    io.stderr:write("timed out waiting until " .. what .. "\\n")
    vim.cmd("cquit")
  end
  io.stdout:write("ok: " .. what .. "\\n")
end

vim.cmd("edit test_a.py")
expect("the finding is shown on its line", function()
  local first = vim.diagnostic.get(0)[1]
  return first ~= nil and first.code == "always-true-assert" and first.lnum == 1
end)
vim.cmd("%substitute/assert (/assert all(/")
expect("the finding is gone", function()
  return #vim.diagnostic.get(0) == 0
end)
"""


def main(testvet: Path) -> int:
    nvim = shutil.which("nvim") or sys.exit("nvim is not on PATH")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for folder in ("bin", "project/.git"):
            (scratch / folder).mkdir(parents=True)
        (scratch / "bin/testvet").symlink_to(testvet)
        (scratch / "project/test_a.py").write_text("def test_positive(xs):\n    assert (x > 0 for x in xs)\n")
        (scratch / "init.lua").write_text(DOCS.read_text().split("```lua\n")[1].split("```")[0])
        (scratch / "steps.lua").write_text(STEPS)

        # A home of its own keeps the user's plugins and state out of it.
        environment = {"HOME": name, "PATH": f"{scratch / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        # With `-l`, Neovim runs headless, and exits 1 on any error in the script.
        command = [nvim, "-u", str(scratch / "init.lua"), "-l", str(scratch / "steps.lua")]
        return subprocess.run(command, cwd=scratch / "project", env=environment, timeout=60, check=False).returncode


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(strict=True)))
