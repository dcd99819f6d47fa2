import sys
from unittest.mock import MagicMock, Mock, patch

import pytest
import shop
from shop.tables import RATES
from web import Client, User, app


def test_a_new_table_is_empty():
    app.overrides["db"] = Mock()
    reply = Client(app).get("/")
    app.overrides = {}
    assert reply.ok


def test_emptied_too_late():
    app.overrides["db"] = Mock()  # expect: unprotected-restore
    assert Client(app).get("/").ok
    app.overrides = {}


@pytest.fixture
def client():
    client = Client(app)
    yield client
    client.app.overrides.clear()


def test_emptied_through_another_object(client):
    app.overrides["db"] = Mock()
    assert client.get("/").ok


def test_the_fake_is_gone_before_the_check():
    shop.client = Mock()
    result = shop.run()
    shop.client = None
    assert result


def test_patched_under_another_name():
    with patch.dict("shop.prices.RATES"):
        RATES["euro"] = Mock()
        assert shop.run()


def test_the_module_is_a_stub():
    with patch.dict(sys.modules, {"storage": MagicMock()}):
        import storage

        storage.connect = Mock()
        assert shop.run()


def test_pythons_own_module_stays():
    with patch.dict(sys.modules):
        import time

        time.sleep = Mock()  # expect: leaked-mock
        assert shop.run()


def test_the_module_is_real():
    import storage

    storage.connect = Mock()  # expect: leaked-mock
    assert shop.run()


def test_rows_are_no_entries():
    User.objects.update(active=False)
    assert shop.run()
    User.objects.update(active=True)
