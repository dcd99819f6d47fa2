import contextlib

import pytest


async def settle(cart):
    assert await cart.total()


def verify_each(cart):
    yield from cart


def assert_paid(order):
    assert order.paid


def is_open():
    return True


@contextlib.contextmanager
def refused(error):
    with pytest.raises(error) as caught:
        yield caught


def maybe_refused(error):
    if error:
        return pytest.raises(error)
    return contextlib.nullcontext()
