import unittest

import helpers
import numpy as np
from helpers import is_open
from shop import Colour, is_closed

CREATED = 201
LENIENT = True


def test_always(order, got, want, fast, other):
    assert b"paid"  # expect: always-true-assert
    assert ("paid" "twice")  # expect: always-true-assert
    assert "paid", order.log  # expect: always-true-assert
    assert (order.paid,)  # expect: always-true-assert
    assert {"paid": True}  # expect: always-true-assert
    assert "paid %s" % order  # expect: always-true-assert
    assert Exception("unpaid")  # expect: always-true-assert
    assert order.paid and "sent"  # expect: always-true-assert
    assert order.paid and (x for x in got)  # expect: always-true-assert
    assert order.paid and order.sent and (order.total == 3, "wrong")  # expect: always-true-assert
    assert order.paid or True  # expect: always-true-assert
    assert order.code == 1 or 2 or 3  # expect: always-true-assert
    assert order.code == 1 or -1  # expect: always-true-assert
    assert order.code == 200 or CREATED  # expect: always-true-assert
    assert order.colour == Colour.RED or Colour.BLUE  # expect: always-true-assert
    assert (order.state == "new" or "old"), "odd state"  # expect: always-true-assert
    assert got.dtype == np.float32 if fast else np.float64  # expect: always-true-assert
    assert got == want if fast else other  # expect: always-true-assert
    assert got is None if fast else "slow"  # expect: always-true-assert
    assert len(got > 3)  # expect: always-true-assert
    assert np.isclose(got, want).all  # expect: always-true-assert
    assert (got > 3).any  # expect: always-true-assert
    assert np.all(map(bool, got))  # expect: always-true-assert
    assert is_open  # expect: always-true-assert
    assert helpers.is_open  # expect: always-true-assert
    same = got == want
    assert same.all  # expect: always-true-assert


def test_can_fail(order, got, want, fast):
    assert ""
    assert ()
    assert f"{order}"
    assert True
    assert False and "unreachable"
    assert order.paid or order.free
    assert order.paid or None
    assert order.code == 200 or LENIENT
    assert order.code == 200 or order.code == 201
    assert got == want if fast else got != want
    assert got == want if fast else not got
    assert got == want if fast else got.is_empty()
    assert got is None if fast else got
    assert got == want if fast else False
    assert len(got[got > 3])
    assert sorted(got) == sorted(want)
    assert got.sort("name") == want.sort("name")
    assert is_closed
    assert order.error("unpaid")


class TestOrder(unittest.TestCase):
    def is_ready(self):
        return False

    @property
    def ready(self):
        return False

    def test_always(self, got, want, msg):
        self.assertTrue("paid")  # expect: always-true-assert
        self.assertTrue(self.is_ready)  # expect: always-true-assert
        self.assertTrue(got == 1 or 2)  # expect: always-true-assert
        self.assertEqual(got.sort(), want.sort())  # expect: always-true-assert
        self.assertTrue([x for x in got], [1])  # expect: always-true-assert
        self.assertTrue(self.ready)

    def test_commas(self, got, want, msg):
        self.assertTrue(got, [1, 2])  # expect: comparison-as-message
        self.assertTrue(got, [])  # expect: comparison-as-message
        self.assertTrue(got.paid, False)  # expect: comparison-as-message
        self.assertTrue(got, Colour)  # expect: comparison-as-message
        self.assertTrue(type(got), dict)  # expect: comparison-as-message
        self.assertTrue("paid", got.state)  # expect: comparison-as-message
        self.assertTrue(True, got.paid)  # expect: comparison-as-message
        self.assertFalse(False, got.paid)  # expect: comparison-as-message
        self.assertTrue(CREATED, got.code)  # expect: comparison-as-message
        self.assertTrue(Colour.RED, got.colour)  # expect: comparison-as-message
        self.assertTrue(len(got), len(want))  # expect: comparison-as-message
        assert got.shape, want.shape  # expect: comparison-as-message
        assert 200, got.code  # expect: comparison-as-message
        assert got.tags, {"new"}  # expect: comparison-as-message

    def test_messages(self, got, want, msg):
        self.assertTrue(got, msg)
        self.assertTrue(LENIENT, "must be lenient")
        self.assertTrue(LENIENT, msg)
        self.assertFalse(True, got)
        self.assertIsNone(got, want)
        self.assertFalse(got.errors, got.errors.errors)
        assert got.shape == want.shape, (got.shape, want.shape)
        assert np.allclose(got, want), [got, want]
        assert got.ok, {"got": got}
        assert got.ok, got.text
        assert got, ("the order was not found",)
        assert 0, got
