from shop.tables import RATES


def rate(name):
    return RATES[name]()
