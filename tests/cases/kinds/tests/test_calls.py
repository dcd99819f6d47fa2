import unittest

import pytest
from cuda.core import DeviceMemoryResource, DeviceMemoryResourceOptions
from support import pools
from support.pools import imported_options


def test_decided_in_the_helper_is_not_reported_again(dev):
    pools.decides_alone(dev)


def middle(dev):
    return pools.device_pool(dev, {})  # expect: uncapped-pool


def test_reported_at_the_innermost_call_that_decides(dev):
    middle(dev)


def test_keywords_two_deep(dev):
    pools.two_deep(dev, ipc_enabled=True)  # expect: uncapped-pool
    pools.two_deep(dev, max_size=0)  # expect: zero-max-size
    pools.two_deep(dev, max_size=1)
    pools.with_default_cap(dev)
    pools.device_pool(dev, pools.cap_if_needed(DeviceMemoryResourceOptions()))


def test_helper_is_what_raises(dev):
    with pytest.raises(ValueError):
        pools.device_pool(dev, {"bad": 1})


def test_context_manager(dev):
    with pools.pool_for(dev, {}):  # expect: uncapped-pool
        pass


def test_methods(dev):
    pools.Factory(dev).make()  # expect: uncapped-pool
    pools.Factory.sized(dev)  # expect: zero-max-size
    pools.Factory.of(dev, {})  # expect: uncapped-pool
    pools.CappedFactory(dev).make()
    pools.CappedFactory.sized(dev)


def test_closure(dev):
    options = {}

    def make():
        return DeviceMemoryResource(dev, options)

    make()  # expect: uncapped-pool
    options["max_size"] = 1
    make()


def forwards(factory):
    return factory(DeviceMemoryResourceOptions())


def test_a_helpers_parameter_is_not_unseen_code():
    forwards(repr)


def countdown(dev, options, n):
    return countdown(dev, options, n - 1) if n else DeviceMemoryResource(dev, options)


def test_recursion(dev, n):
    countdown(dev, {}, n)  # expect: uncapped-pool


def test_fixtures(dev, renamed_options, imported_options, plugin_options, any_size):
    DeviceMemoryResource(dev, renamed_options)  # expect: uncapped-pool
    DeviceMemoryResource(dev, imported_options)  # expect: uncapped-pool
    DeviceMemoryResource(dev, plugin_options)  # expect: uncapped-pool
    DeviceMemoryResource(dev, {"max_size": any_size})  # expect: zero-max-size


def test_factory_fixture(make_pool):
    make_pool()  # expect: uncapped-pool
    make_pool(max_size=1)


def test_fixture_that_decides_alone(pool_of):
    assert pool_of


@pytest.mark.parametrize("sized_pool", [1, 0], indirect=True)
def test_indirect(sized_pool):  # expect: zero-max-size
    assert sized_pool


@pytest.mark.parametrize("options", [{"max_size": 1}])
def test_a_parameter_overrides_a_fixture(dev, options):
    DeviceMemoryResource(dev, options)


def test_requested_at_run_time(dev, request):
    DeviceMemoryResource(dev, request.getfixturevalue("options"))  # expect: uncapped-pool


@pytest.mark.parametrize("a", [1, 2, 3, 4, 5, 6, 7])
@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 6, 7, 8, 0])
def test_more_combinations_than_are_run(dev, a, size):
    DeviceMemoryResource(dev, {"max_size": a * size})  # expect: zero-max-size


class TestOverride:
    @pytest.fixture
    def options(self, options):
        return {**options, "max_size": 1}

    def test_it(self, dev, options):
        DeviceMemoryResource(dev, options)


class TestSetup(unittest.TestCase):
    SIZE = 0

    def setUp(self):
        self.options = DeviceMemoryResourceOptions()

    def test_from_setup(self):
        self.assertEqual(DeviceMemoryResourceOptions(), self.options)
        DeviceMemoryResource(0, self.options)  # expect: uncapped-pool

    def test_class_constant(self):
        DeviceMemoryResource(0, {"max_size": self.SIZE})  # expect: zero-max-size

    def test_raises(self):
        with self.assertRaises(ValueError):
            DeviceMemoryResource(0, {})
