import copy
import importlib
import os
import sys
import types
import unittest
from unittest import mock

import pytest
import shop
import tables
from shop import stores


def test_a_helpers_table():
    tables.HANDLERS["a"] = mock.Mock()
    try:
        assert shop.run()
    finally:
        tables.HANDLERS.pop("a", None)
    tables.HANDLERS["b"] = mock.Mock()  # expect: leaked-mock


@pytest.fixture
def later():
    callbacks = []
    yield callbacks.append
    while callbacks:
        callbacks.pop()()


def test_a_list_of_callbacks(later):
    start = os.getcwd()
    os.chdir("/")
    later(lambda: os.chdir(start))


class TestListOfOriginals:
    def setup_method(self):
        self.saved = []

    def teardown_method(self):
        while self.saved:
            owner, name, original = self.saved.pop()
            setattr(owner, name, original)

    def test_it(self):
        self.saved.append((shop, "send", shop.send))
        shop.send = mock.Mock()


def test_spread_as_keywords():
    saved = os.environ.copy()
    os.environ["MODE"] = "demo"
    os.environ.clear()
    os.environ.update(**saved)


def test_a_copy_of_a_copy():
    saved = copy.deepcopy(dict(os.environ))
    os.environ["MODE"] = "demo"
    os.environ.clear()
    os.environ.update(saved)


def test_reloaded_by_name():
    shop.send = mock.Mock()
    importlib.reload(sys.modules["shop"])


def test_a_property_that_makes_an_object():
    tables.store.session.commit = mock.Mock()
    stores.store.session.commit = mock.Mock()
    stores.store.kept.commit = mock.Mock()  # expect: leaked-mock


def test_the_original_as_a_default():
    def restore(original=shop.send):
        shop.send = original

    shop.send = mock.Mock()
    restore()


def test_fakes_of_its_own():
    sent = []
    shop.send = sent.append  # expect: leaked-mock
    shop.run = types.MethodType(lambda self: 1, shop)  # expect: leaked-mock


def test_a_failure_that_is_raised():
    start = os.getcwd()
    os.chdir("/")  # expect: unprotected-restore
    if not shop.run():
        raise AssertionError("nothing ran")
    os.chdir(start)


class TestCleanupFromTheStart(unittest.TestCase):
    def __init__(self, *args):
        super().__init__(*args)
        self.addCleanup(os.chdir, os.getcwd())

    def test_it(self):
        os.chdir("/")


def test_the_package_empties_its_tables():
    stores.OPEN["a"] = mock.Mock()
    stores.forget_all()
