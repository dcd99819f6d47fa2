from cuda.core import DeviceMemoryResource


def make_pool(dev, options):
    return DeviceMemoryResource(dev, options)
