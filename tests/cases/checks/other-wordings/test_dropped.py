import os
import unittest

import cupy as cp
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from helpers import maybe_refused


async def test_dropped(cart, got, want, actual, expected):
    cart.total != 3  # expect: discarded-check
    cart.owner is None  # expect: discarded-check
    "pen" not in cart  # expect: discarded-check
    0 < cart.total < 5  # expect: discarded-check
    (cart.total == 3)  # expect: discarded-check
    (cart.total == 3, "wrong total")  # expect: discarded-check
    cart.total == 3, f"got {cart.total}"  # expect: discarded-check
    not cart.total == 3  # expect: discarded-check
    await cart.count() == 3  # expect: discarded-check
    (await cart.count()) == 3  # expect: discarded-check
    cart.total == 3 and cart.size == 1  # expect: discarded-check
    actual == expected  # expect: discarded-check
    len(got) == len(want)  # expect: discarded-check
    issubclass(cart.kind, dict)  # expect: discarded-check
    hasattr(cart, "total")  # expect: discarded-check
    str(cart).endswith("!")  # expect: discarded-check
    os.path.exists(cart.receipt)  # expect: discarded-check
    all([cart.paid, cart.sent])  # expect: discarded-check
    np.any(got > 3)  # expect: discarded-check
    np.all(np.isclose(got, want))  # expect: discarded-check
    (got > 3).any()  # expect: discarded-check
    torch.equal(got, want)  # expect: discarded-check
    cp.allclose(got, want)  # expect: discarded-check
    jnp.array_equal(got, want)  # expect: discarded-check
    cart.total == 3  # noqa: E501  # expect: discarded-check
    with open(cart.receipt) as file:
        file.read() == "paid"  # expect: discarded-check
    try:
        cart.total == 3  # expect: discarded-check
    finally:
        cart.close()


def test_meant(cart, a, b, error):
    a == b
    a < b
    cart.total == cart.total
    a[1:] == a[:-1]
    cart.total == 3  # noqa: E501, B015
    cart.owner is None or cart.owner.notify()
    cart.items.all()
    with pytest.warns(UserWarning):
        cart == 3
    with maybe_refused(error):
        cart < 3
    outcome = pytest.raises(TypeError)
    with outcome:
        cart < 3
    try:
        cart < 3
    except TypeError:
        pass


class TestCart(unittest.TestCase):
    def test_called_for_its_error(self):
        def compare():
            cart = self.make()
            cart < 3

        self.assertRaises(TypeError, compare)
        with self.assertRaises(TypeError):
            isinstance(1, 1)
