"""A small suite that passes, and has three mistakes."""

from unittest.mock import Mock

from helpers import start_sale

import shop


def test_sale():
    """The sale goes on in every later test."""
    start_sale()
    assert shop.total([10]) == 9


def test_receipt_is_sent():
    """No receipt is sent, and this passes."""
    mailer = Mock()
    shop.check_out([10], mailer)
    assert mailer.send.called_once


class RefundTests:
    """pytest never runs these."""

    def test_refund(self):
        assert shop.total([10, -10]) == 1
