import os
import unittest


class Base(unittest.TestCase):
    def setUp(self):
        os.environ["SHOP_MODE"] = "demo"  # expect: leaked-environment

    def test_shared(self):
        assert os.curdir
