import sys
from unittest import mock

import shop

real = sys.modules["shop"]
sys.modules["shop"] = mock.Mock()
sys.modules["shop"] = real


def test_it():
    assert shop.run()
