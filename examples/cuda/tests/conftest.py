import shutil

import pytest


@pytest.fixture
def debugger():
    return shutil.which("cuda-gdb") or pytest.skip("cuda-gdb is not installed")
