import os

from shop.rates import current_rate


def total(prices):
    return sum(prices) * current_rate() * (0.9 if os.environ.get("SHOP_SALE") else 1)


def check_out(prices, mailer):
    return total(prices)
