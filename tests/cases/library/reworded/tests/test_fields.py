from unittest.mock import Mock
from shop.drugs import warnings_for


def test_a_real_field():
    assert warnings_for(Mock(side_effects=["sleepy"]))
