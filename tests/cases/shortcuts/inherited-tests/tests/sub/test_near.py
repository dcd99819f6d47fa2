import pytest
from cuda.core import DeviceMemoryResource
from tests.base import Pools


@pytest.fixture
def maker():
    return DeviceMemoryResource


class TestNear(Pools):  # expect: uncapped-pool
    pass
