import pytest


@pytest.fixture
def options():
    return {"max_size": 4096}
