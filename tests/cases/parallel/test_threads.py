import gc
import gc as collector
import json
import os
import unittest
import unittest.mock
from gc import collect
from unittest import mock
from unittest.mock import MagicMock, patch

import pytest
from probe import listed, probe

serial = pytest.mark.thread_unsafe(reason="aliased")


def one_deep():
    gc.collect()


def two_deep():
    one_deep()


def three_deep():
    two_deep()


def declares_itself():
    __thread_safe__ = False  # noqa: F841


def test_plain():  # expect: thread-unsafe-call
    probe()


@pytest.mark.thread_unsafe
def test_marked():
    probe()


@serial
def test_marked_by_alias():
    probe()


@pytest.mark.parallel_threads(1)
def test_one_thread():
    probe()


@pytest.mark.parallel_threads_limit(1)
def test_limit_one():
    probe()


@pytest.mark.parallel_threads_limit(2)
def test_limit_two():  # expect: thread-unsafe-call
    probe()


@pytest.mark.force_parallel_threads(1)
def test_forced_one():
    probe()


@pytest.mark.force_parallel_threads(3)
@pytest.mark.parallel_threads_limit(1)
def test_forced_over_a_limit():  # expect: thread-unsafe-call
    probe()


@pytest.mark.force_parallel_threads(3)
@serial
def test_forced_but_unsafe():
    probe()


@pytest.mark.parametrize("n", [pytest.param(1, marks=serial), 2])
def test_one_case_marked(n):  # expect: thread-unsafe-call
    probe()


@pytest.mark.parametrize("n", [pytest.param(1, marks=[serial])])
def test_every_case_marked(n):
    probe()


def test_monkeypatch(monkeypatch):
    probe()


def test_capsys(capsys):
    probe()


def test_capfdbinary(capfdbinary):
    probe()


def test_capteesys(capteesys):
    probe()


def test_exclusive(exclusive):
    probe()


def test_through_another(through_another):
    probe()


def test_tmp_path(tmp_path):  # expect: thread-unsafe-call
    probe()


@pytest.mark.usefixtures("exclusive")
def test_usefixtures():
    probe()


def test_mock_attribute():
    mock.Mock()
    probe()


def test_mock_full_path():
    unittest.mock.patch.object(os, "sep")
    probe()


@mock.patch("os.getcwdb", new=None)
def test_mock_decorator():
    probe()


def test_patch_by_name():
    patch("os.sep")
    probe()


def test_patch_object_by_name():  # expect: thread-unsafe-call
    patch.object(os, "sep")
    probe()


def test_patch_dict_by_name():  # expect: thread-unsafe-call
    patch.dict({})
    probe()


def test_mock_class_by_name():  # expect: thread-unsafe-call
    MagicMock()
    probe()


def test_monkeypatch_class():  # expect: thread-unsafe-call
    pytest.MonkeyPatch()
    probe()


def test_collect():
    gc.collect()
    probe()


def test_collect_through_an_alias():
    collector.collect()
    probe()


def test_collect_by_name():  # expect: thread-unsafe-call
    collect()
    probe()


def test_collect_in_dead_code():
    if False:
        gc.collect()
    probe()


def test_one_deep():
    one_deep()
    probe()


def test_two_deep():
    two_deep()
    probe()


def test_three_deep():  # expect: thread-unsafe-call
    three_deep()
    probe()


def test_helper_declares_itself():
    declares_itself()
    probe()


def test_listed_attribute():
    json.dumps(1)
    probe()


def test_listed_name():
    listed()
    probe()


def test_not_listed():  # expect: thread-unsafe-call
    json.loads("1")
    probe()


class TestThroughSelf:
    def helper(self):
        gc.collect()

    def test_it(self):  # expect: thread-unsafe-call
        self.helper()
        probe()


@serial
class TestMarked:
    def test_it(self):
        probe()

    class TestNested:
        def test_it(self):
            probe()


class TestSubclass(TestMarked):
    def test_own(self):
        probe()


class TestAttribute:
    pytestmark = [serial]

    def test_it(self):
        probe()


class TestParent:
    @serial
    def test_it(self):
        probe()


class TestOverride(TestParent):
    def test_it(self):  # expect: thread-unsafe-call
        probe()


class TestAutouse:
    @pytest.fixture(autouse=True)
    def _quiet(self, capsys):
        pass

    def test_it(self):
        probe()


class Legacy(unittest.TestCase):
    def test_it(self):  # expect: thread-unsafe-call
        probe()
