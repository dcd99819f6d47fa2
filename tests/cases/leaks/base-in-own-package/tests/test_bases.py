import os
import unittest

from rest_framework.test import APITestCase
from shop.sandbox import sandbox


class Known(APITestCase):
    def test_a_listed_base_puts_nothing_back(self):
        os.environ["MODE"] = "fast"  # expect: leaked-environment


class Wrapped(unittest.TestCase):
    def run(self, result=None):
        with sandbox():
            return super().run(result)

    def test_what_runs_the_test_may(self):
        os.environ["MODE"] = "fast"
