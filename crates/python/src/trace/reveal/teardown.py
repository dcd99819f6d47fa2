import unittest

import pytest


@pytest.fixture
def state():
    value = {"stage": "set up"}
    yield value
    reveal(value["stage"])  # "tested"


def test_teardown_follows_the_test(state):
    state["stage"] = "tested"


@pytest.mark.parametrize("size", [1, pytest.param(2, id="two")])
def test_parameters(size):
    reveal(size)  # 1 | 2


class Cleanups(unittest.TestCase):
    def tearDown(self):
        self.stage = "torn down"

    def test_cleanups_follow_teardown(self):
        self.stage = "tested"
        self.addCleanup(lambda: reveal(self.stage))  # "torn down"
