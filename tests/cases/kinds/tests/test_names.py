import functools

import acme
import cuda.core
import pytest
import support
import support.pools as pools_module
from cuda import core
from factories import shared_pinned
from support import device_pool, renamed_pool

try:
    from cuda.core import PinnedMemoryResource
except ImportError:
    PinnedMemoryResource = None

Pool = core.DeviceMemoryResource
experimental = pytest.importorskip("cuda.core.experimental")

AT_IMPORT = Pool(0, {})  # expect: uncapped-pool

if __name__ == "__main__":
    Pool(0, {})


def test_every_spelling(dev):
    cuda.core.DeviceMemoryResource(dev, {})  # expect: uncapped-pool
    Pool(dev, {})  # expect: uncapped-pool
    PinnedMemoryResource({})  # expect: uncapped-pool
    experimental.DeviceMemoryResource(dev, {})  # expect: uncapped-pool
    getattr(core, "DeviceMemoryResource")(dev, {})  # expect: uncapped-pool


def test_local_import(dev):
    from cuda.core._memory import DeviceMemoryResource as Local

    Local(dev, {})  # expect: uncapped-pool


def test_re_exports(dev):
    device_pool(dev, {})  # expect: uncapped-pool
    renamed_pool(dev, {})  # expect: uncapped-pool
    support.pools.device_pool(dev, {})  # expect: uncapped-pool
    pools_module.device_pool(dev, pools_module.BARE)  # expect: uncapped-pool
    device_pool(dev, support.CAPPED)


def test_partial(dev):
    make = functools.partial(Pool, dev)
    make({})  # expect: uncapped-pool
    make({"max_size": 1})


def test_helper_path():
    shared_pinned({})  # expect: uncapped-pool


def test_the_library_under_test_is_not_entered(dev):
    acme.make_pool(dev, {})


def test_shadowed(dev, Pool):
    Pool(dev, {})


def test_shadowed_by_a_later_assignment(dev, other):
    def inner():
        return Pool(dev, {})

    Pool = other
    inner()


def test_comprehension_variable(dev, kinds):
    [Pool(dev, {}) for Pool in kinds]
    Pool(dev, {})  # expect: uncapped-pool


def test_unbound_name_matches_by_its_last_part(dev):
    DeviceMemoryResource(dev, {})  # expect: uncapped-pool


@pytest.mark.parametrize("pool", [Pool(0, {})])  # expect: uncapped-pool
def test_in_a_decorator(pool):
    assert pool
