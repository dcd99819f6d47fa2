"""A small suite that passes, and has three mistakes."""

from unittest.mock import Mock, patch

from helpers import start_sale

from shop.prices import check_out, total


def test_sale():
    """The sale goes on in every later test."""
    start_sale()
    assert total([10]) == 9


def test_receipt_is_sent():
    """No receipt is sent, and this passes."""
    mailer = Mock()
    check_out([10], mailer)
    assert mailer.send.called_once


def test_price_abroad():
    """The real rate is used, and this passes."""
    with patch("shop.rates.exchange_rate", return_value=2):
        assert total([10]) > 0
