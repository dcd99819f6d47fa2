import os


def start_sale():
    os.environ["SHOP_SALE"] = "1"
