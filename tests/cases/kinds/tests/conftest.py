import pytest
from cuda.core import DeviceMemoryResource, ManagedMemoryResource

pytest_plugins = ["support.plugin"]


@pytest.fixture
def options():
    return {}


@pytest.fixture(name="renamed_options")
def _renamed():
    yield {"ipc_enabled": True}


@pytest.fixture(params=[4096, 0])
def any_size(request):
    return request.param


@pytest.fixture
def sized_pool(dev, request):
    return DeviceMemoryResource(dev, {"max_size": request.param})


@pytest.fixture
def pool_of(dev, options):
    return DeviceMemoryResource(dev, options)  # expect: uncapped-pool


@pytest.fixture
def make_pool(dev):
    def make(**fields):
        return DeviceMemoryResource(dev, fields)

    return make


@pytest.fixture
def managed_pool():
    return ManagedMemoryResource()  # expect: missing-mcdm-xfail


@pytest.fixture
def quiet(capsys):
    return capsys
