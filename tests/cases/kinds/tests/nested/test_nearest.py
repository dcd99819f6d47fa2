from cuda.core import DeviceMemoryResource
from helpers import SIZE


def test_the_nearest_conftest_wins(dev, options):
    DeviceMemoryResource(dev, options)


def test_the_nearest_helpers_win(dev):
    DeviceMemoryResource(dev, {"max_size": SIZE})  # expect: zero-max-size
