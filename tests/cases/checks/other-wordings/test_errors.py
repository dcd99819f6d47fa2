import contextlib
import unittest
from unittest import mock

import pytest
import shop
from helpers import assert_paid, maybe_refused, refused


def test_dead(order, caplog, error):
    with refused(KeyError):
        shop.pay(order)
        assert order.unpaid  # expect: dead-assert-in-raises
    with maybe_refused(error):
        shop.pay(order)
        assert order.paid
    with pytest.raises(KeyError):
        shop.pay(order)
        assert_paid(order)  # expect: dead-assert-in-raises
    with mock.patch("shop.send") as send, pytest.raises(KeyError):
        shop.pay(order)
        send.assert_not_called()  # expect: dead-assert-in-raises
    with (pytest.raises(KeyError), mock.patch("shop.send")):
        shop.pay(order)
        assert len(caplog.records) == 1  # expect: dead-assert-in-raises
    with pytest.raises(KeyError):
        with mock.patch("shop.send"):
            shop.pay(order)
            assert order.unpaid  # expect: dead-assert-in-raises
    with pytest.raises(KeyError):
        shop.pay(order)
        assert order.unpaid  # expect: dead-assert-in-raises
        pytest.fail("accepted")
    with pytest.raises(KeyError):
        shop.pay(order)
        assert order.paid
        raise KeyError
    with pytest.raises(KeyError):
        shop.pay(order)
        assert 0, "accepted"
    with pytest.raises(KeyError):
        prices = shop.prices()
        assert prices["pen"] == 1
    with pytest.raises(KeyError):
        order.lock()
        assert order.open() == 1


async def test_several_inputs(till):
    with pytest.raises(ValueError):
        await till.price(-1)
        await till.price(None)  # expect: dead-call-in-raises
        await till.price("")
    with pytest.raises(ValueError, match="already"):
        till.register("pen")
        till.register("PEN")
    with pytest.raises(AssertionError):
        assert_paid(1)
        assert_paid(2)  # expect: dead-call-in-raises


def test_swallowed(order):
    try:
        assert_paid(order)  # expect: swallowed-assert
    except AssertionError:
        return
    for item in order:
        try:
            assert item.price  # expect: swallowed-assert
        except AssertionError:
            continue


def test_swallows_its_own_failure(order):
    try:
        shop.pay(order)
        raise AssertionError("accepted")  # expect: swallowed-assert
    except Exception:
        pass


def test_expects_the_failure(order):
    try:
        assert_paid(order)
    except AssertionError:
        pass
    else:
        pytest.fail("accepted")
    try:
        assert_paid(order)
        pytest.fail("accepted")
    except AssertionError:
        pass
    try:
        assert_paid(order)
    except AssertionError:
        pytest.xfail("known")
    try:
        assert_paid(order)
    except AssertionError:
        return
    raise RuntimeError("accepted")


def test_records_success(order):
    seen = []
    for _ in range(3):
        with contextlib.suppress(AssertionError):
            assert order.paid
            break
    try:
        assert order.paid
        seen.append(order)
    except AssertionError:
        pass
    assert seen


class TestPay(unittest.TestCase):
    def test_swallowed(self):
        try:
            shop.pay(None)
            self.fail("accepted")  # expect: swallowed-assert
        except Exception:
            pass

    def test_no_failure(self):
        try:  # expect: try-without-fail
            result = shop.pay(None)
        except KeyError as error:
            text = str(error)
            self.assertIn("None", text)

    def test_returns_at_the_end(self):
        try:  # expect: try-without-fail
            shop.pay(None)
        except KeyError as error:
            self.assertIn("None", str(error))
            return

    def test_fails_in_the_block(self):
        try:
            shop.pay(None)
            self.fail("accepted")
        except KeyError as error:
            self.assertIn("None", str(error))

    def test_fails_afterwards(self):
        try:
            shop.pay(None)
        except KeyError as error:
            self.assertIn("None", str(error))
            return
        self.fail("accepted")

    def test_must_not_raise(self):
        try:
            shop.pay(1)
        except KeyError as error:
            assert False, error

    def test_unentered(self):
        self.assertWarns(UserWarning)  # expect: unentered-context
        pytest.warns(UserWarning, match="old")  # expect: unentered-context
        assert pytest.raises(KeyError)  # expect: unentered-context
        mock.patch.dict("os.environ", HOME="/")  # expect: unentered-context
        pytest.raises(KeyError, shop.pay, None)
        self.assertRaisesRegex(KeyError, "None", shop.pay, None)
        self.enterContext(mock.patch("shop.send"))
