import pytest
from shop import volume


@pytest.fixture
def fresh():
    volume.reset()


def test_set_up_resets_it_anyway(fresh):
    volume.LEVEL = 5
    assert volume.is_loud()
    volume.LEVEL = 1


def test_nothing_does():
    volume.LEVEL = 5  # expect: unprotected-restore
    assert volume.is_loud()
    volume.LEVEL = 1
