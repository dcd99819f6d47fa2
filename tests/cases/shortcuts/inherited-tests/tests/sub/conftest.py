import pytest
from cuda.core import DeviceMemoryResource


@pytest.fixture
def far_maker():
    return DeviceMemoryResource
