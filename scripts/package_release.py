#!/usr/bin/env python3
"""Add a plain archive for each wheel in a folder, and then `SHA256SUMS` for everything in it.

usage: package_release.py FOLDER

An archive holds its wheel's own binary, so both ways of installing give the same program.
"""

import hashlib
import io
import sys
import tarfile
import time
import zipfile
from fnmatch import fnmatch
from pathlib import Path

# The Rust target for each wheel platform. action_install.sh asks for archives by these names.
TARGETS = {
    "*linux*_x86_64": "x86_64-unknown-linux-gnu",
    "*linux*_aarch64": "aarch64-unknown-linux-gnu",
    "macosx_*_x86_64": "x86_64-apple-darwin",
    "macosx_*_arm64": "aarch64-apple-darwin",
    "win_amd64": "x86_64-pc-windows-msvc",
}


def target_of(platform: str) -> str:
    for pattern, target in TARGETS.items():
        if fnmatch(platform, pattern):
            return target
    sys.exit(f"no target is known for the wheel platform {platform}")


def write_archive(wheel: Path) -> None:
    _, version, *_, platform = wheel.stem.split("-")
    target = target_of(platform)
    name = "testvet.exe" if "windows" in target else "testvet"
    with zipfile.ZipFile(wheel) as contents:
        binary = contents.read(f"testvet-{version}.data/scripts/{name}")
    entry = tarfile.TarInfo(name)
    entry.size = len(binary)
    entry.mode = 0o755
    entry.mtime = int(time.time())
    # Windows gets a tar file too: it has tar, and the action then needs only one way to unpack.
    with tarfile.open(wheel.with_name(f"testvet-{version}-{target}.tar.gz"), "w:gz") as archive:
        archive.addfile(entry, io.BytesIO(binary))


def package(folder: Path) -> None:
    wheels = sorted(folder.glob("*.whl"))
    if not wheels:
        sys.exit(f"{folder} has no wheels")
    for wheel in wheels:
        write_archive(wheel)
    sums = folder / "SHA256SUMS"
    files = sorted(file for file in folder.iterdir() if file != sums)
    sums.write_text("".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    package(Path(sys.argv[1]))
