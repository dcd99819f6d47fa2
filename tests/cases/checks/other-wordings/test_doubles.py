import asyncio
import unittest
from asyncio import sleep
from unittest.mock import AsyncMock, MagicMock, patch

import helpers
import pytest
import shop
from helpers import settle


class Recorder:
    def __call__(self, *args):
        self.called_with = args


def test_mocks(mocker):
    send, fetch, recorder = MagicMock(), AsyncMock(), Recorder()
    hook = MagicMock()
    send.not_called()  # expect: fake-mock-assert
    send.has_calls([])  # expect: fake-mock-assert
    hook.any_call(1)  # expect: fake-mock-assert
    hook.assertCalledOnceWith(1)  # expect: fake-mock-assert
    hook.assert_called_once_wiht(1)  # expect: fake-mock-assert
    hook.assret_called()  # expect: fake-mock-assert
    hook.called_with(1)  # expect: fake-mock-assert
    fetch.awaited_once()  # expect: fake-mock-assert
    assert hook.assert_called_once  # expect: fake-mock-assert
    assert hook.called_once  # expect: fake-mock-assert
    hook.called_twice = True  # expect: fake-mock-assert
    with patch("shop.log") as log:
        log.info.assert_called_twice()  # expect: fake-mock-assert
    spy = mocker.spy(shop, "pay")
    spy.assert_never_called()  # expect: fake-mock-assert
    mocker.patch("shop.send")
    hook.called_once_with(1)  # noqa: PGH005
    assert hook.call_count == 1
    assert recorder.called_with


class TestCart(unittest.IsolatedAsyncioTestCase):
    async def fill(self):
        pass

    async def test_lazy(self, cart):
        self.fill()  # expect: unawaited-call
        settle(cart)  # expect: unawaited-call
        helpers.verify_each(cart)  # expect: unawaited-call
        helpers.refused(KeyError)  # expect: unawaited-call
        sleep(1)  # expect: unawaited-call
        asyncio.wait_for(cart.total(), 1)  # expect: unawaited-call
        list(map(print, cart))
        asyncio.run(settle(cart))
        with pytest.raises(TypeError):
            settle()

    @patch.object(shop, "load_cart")
    @patch("shop.Printer")
    def test_swapped(self, load_cart_mock, MockPrinter):  # expect: swapped-patches
        load_cart_mock.assert_not_called()

    @patch("shop.load")
    @patch("shop.pay")
    @patch("shop.save")
    def test_reversed(self, mock_load, mock_pay, mock_save):  # expect: swapped-patches
        mock_load.assert_not_called()

    @patch("shop.load")
    @patch("shop.limit", 3)
    @patch("shop.save")
    def test_one_gives_no_argument(self, mock_save, mock_load):
        mock_load.assert_not_called()

    def test_unchecked(self):
        total = shop.price(1)
        self.assertEqual(total, 1)
        total = shop.price(2)  # expect: unchecked-result


@pytest.mark.parametrize(("size", "cost"), [(1, 2), (3, 4)])
def test_neither_is_read(size, cost):  # expect: unused-parametrize
    assert shop.price(1) == 2


@pytest.mark.parametrize(argnames="size", argvalues=[1, 2])
async def test_by_keyword(size: int):  # expect: unused-parametrize
    assert shop.price(1) == 2


@pytest.mark.parametrize("till", ["EUR", "USD"], indirect=True)
def test_indirect(till):
    assert shop.price(1) == 2


@pytest.mark.parametrize("size", [1, 2])
def test_in_an_f_string(size):
    assert shop.find(f"pen {size}")


@pytest.mark.parametrize("size", [1, 2])
class TestSizes:
    def test_reads_it(self, size):
        assert shop.price(size)

    def test_has_to_accept_it(self, size):
        assert shop.price(1)


try:
    import printer

    HAS_PRINTER = True
except:  # expect: broad-probe
    HAS_PRINTER = False


@pytest.fixture
def scanner():
    try:
        return shop.scanner()
    except BaseException as error:  # expect: broad-probe
        print(error)
        raise unittest.SkipTest("no scanner")
