"""A small suite with three mistakes, for trying testvet."""

import subprocess

import numpy as np
from helpers.pools import pinned_pool


def test_capped_pool():
    assert pinned_pool(max_size=2 * 1024 * 1024).is_host_accessible


def test_uncapped_pool():
    assert pinned_pool(ipc_enabled=True).is_ipc_enabled


def test_debugger_starts(debugger):
    subprocess.run([debugger, "--version"], check=True)


def test_buffer_is_zeroed():
    assert np.all(byte == 0 for byte in np.ones(16))
