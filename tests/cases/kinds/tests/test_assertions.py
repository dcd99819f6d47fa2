import logging
import math
import threading
import time
import unittest
from contextlib import contextmanager as managed
from contextlib import suppress

import numpy
import numpy.testing as npt
import pytest
from numpy.testing import *
from pytest import approx, mark

log = logging.getLogger()


def test_always_true(a, b):
    assert_(x for x in a)  # expect: always-true-assert
    assert {x: 1 for x in a}  # expect: always-true-assert
    assert ((x for x in a)), "message"  # expect: always-true-assert
    assert numpy.all((x for x in a), axis=0)  # expect: always-true-assert
    assert [[y for y in x if y] for x in a]  # expect: always-true-assert
    assert not [x for x in a]
    assert any(x for x in a)
    assert [x for x in a] == b


def test_discarded(a, b):
    math.isclose(a, b)  # expect: discarded-check
    approx(a)  # expect: discarded-check
    mark.skip(reason="x")  # expect: unapplied-mark
    pytest.mark.xfail  # expect: unapplied-mark
    a.all(x for x in a)
    with pytest.warns(UserWarning):
        numpy.allclose(a, b)


def test_a_local_name_is_not_the_builtin(a, all):
    all(x for x in a)


def test_messages(a, b):
    assert a, (b == 1)  # expect: comparison-as-message
    assert a, len(b[0]) in [1]  # expect: comparison-as-message
    assert len(a), 2  # expect: comparison-as-message
    assert a, "x" if b == 1 else "y"
    assert a == 1, b


def test_raises(a, error):
    with npt.assert_raises(ValueError):
        a()
        assert_equal(a, 1)  # expect: dead-assert-in-raises
    with a, pytest.raises(match="x") as info:
        a()
        assert info  # expect: dead-assert-in-raises
    with pytest.raises(ValueError):
        assert a()
    with pytest.raises(error):
        a()
        assert a


def test_swallowed(a):
    try:
        for x in a:
            assert x  # expect: swallowed-assert
    except BaseException as error:
        log.warning("failed: %s", error)
    try:
        assert a  # expect: swallowed-assert
    except Exception:
        raise unittest.SkipTest("no")
    with suppress(BaseException):
        assert a  # expect: swallowed-assert


def test_not_swallowed(a):
    try:

        def later():  # expect: nested-test
            assert a

        with pytest.raises(AssertionError):
            assert a
        try:
            assert a
        except AssertionError:
            pytest.fail("no")
    except Exception:
        pass
    else:
        assert a


@managed
def broad():
    try:
        with open("x") as file:
            yield file  # expect: skip-around-yield
    except:
        pytest.skip("no")


@managed
def narrow():
    try:
        yield
    except ImportError:
        pytest.skip("no")


def test_callbacks_in_closures(graph):
    done = threading.Event()

    def hold():
        time.sleep(1)

    def build():
        graph.callback(hold)
        graph.callback(lambda: done.set())

    build()
    assert not done.is_set()  # expect: vacuous-callback-assert


def test_one_callback_that_blocks_and_then_sets(graph):
    done = threading.Event()

    def both():
        time.sleep(1)
        done.set()

    graph.callback(both)
    assert not done.is_set()
