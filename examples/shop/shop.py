"""The code under test."""

import os


def total(prices):
    return sum(prices) * (0.9 if os.environ.get("SHOP_SALE") else 1)


def check_out(prices, mailer):
    return total(prices)
