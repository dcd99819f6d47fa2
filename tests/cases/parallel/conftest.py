import pytest


@pytest.fixture
def exclusive():
    pass


@pytest.fixture
def through_another(monkeypatch):
    pass
