import os

from shop.rates import exchange_rate


def total(prices):
    return sum(prices) * exchange_rate() * (0.9 if os.environ.get("SHOP_SALE") else 1)


def check_out(prices, mailer):
    return total(prices)
