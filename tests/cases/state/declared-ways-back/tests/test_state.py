import os

import pytest

import shop


def test_the_class_attribute_is_patched(monkeypatch):
    monkeypatch.setattr(shop.Till, "current", None)
    shop.Till.install("fake")


def test_the_swapped_variable_is_patched(monkeypatch):
    monkeypatch.setattr(shop, "_zone", "UTC")
    shop.set_zone("CET")


def test_the_old_value_is_only_shown():
    old = shop.set_zone("CET")  # expect: leaked-process-state
    print(old)


def test_the_setter_is_a_context_manager():
    with shop.use_backend("fast"):
        pass


def test_the_setter_gives_a_way_back(request):
    request.addfinalizer(shop.subscribe(print))


def test_the_setter_gives_a_token():
    token = shop.set_tenant("ann")
    try:
        assert shop.TENANT.get() == "ann"
    finally:
        shop.TENANT.reset(token)


def test_a_switch_is_turned_back():
    shop.settings.debug = True
    text = str(shop.settings)
    shop.settings.debug = False
    assert text


def test_one_of_two_is_taken_out():
    shop.register("tea")  # expect: leaked-process-state
    shop.register("coffee")
    shop.unregister("coffee")


@pytest.fixture
def sandbox(sandbox):
    return sandbox


def test_the_plugins_fixture_is_overridden(sandbox):
    os.environ["MODE"] = "demo"
