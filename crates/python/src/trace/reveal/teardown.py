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


class CallsItsBase(unittest.TestCase):
    def setUp(self):
        self.stage = "set up"
        super().setUp()

    def tearDown(self):
        super().tearDown()
        reveal(self.stage)  # "set up"

    def test_the_hooks_of_a_test_case_change_nothing(self):
        pass
