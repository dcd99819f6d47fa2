import os
from unittest import mock

from shop import sandbox, testing


class TestCart(testing.Case):
    def clean(self):
        os.environ.pop("SHOP_MODE", None)

    def test_sale(self):
        self.patcher = mock.patch("shop.charge")
        self.patcher.start()
        mock.patch("shop.refund").start()  # expect: unstopped-patch
        os.environ["SHOP_MODE"] = "sale"
        os.environ["SHOP_RATE"] = "2"  # expect: leaked-environment


def test_sealed():
    with sandbox.Sealed():
        os.environ["SHOP_MODE"] = "sale"


def test_preserved():
    with sandbox.preserved(os.environ):
        os.environ["SHOP_MODE"] = "sale"


def test_isolated(monkeypatch, tmp_path):
    sandbox.isolate(monkeypatch, tmp_path)
    os.chdir("/")
    os.environ["SHOP_MODE"] = "sale"  # expect: leaked-environment
