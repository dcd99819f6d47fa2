import contextlib
import subprocess

import pytest
from cuda.core import DeviceMemoryResource, DeviceMemoryResourceOptions, ManagedMemoryResource

SIZE = 1 << 21
NOTHING = SIZE - SIZE
BARE = {"ipc_enabled": True}
CAPPED = {}
CAPPED["max_size"] = SIZE


def device_pool(dev, options=None):
    return DeviceMemoryResource(dev, options)


def decides_alone(dev):
    return DeviceMemoryResource(dev, {})  # expect: uncapped-pool


def two_deep(dev, **fields):
    return device_pool(dev, DeviceMemoryResourceOptions(**fields))


def with_default_cap(dev, **fields):
    fields.setdefault("max_size", SIZE)
    return device_pool(dev, fields)


def cap_if_needed(options):
    if not options.max_size:
        options.max_size = SIZE
    return options


def managed(options=None):
    if options is None:
        return ManagedMemoryResource()
    return ManagedMemoryResource(options)


@contextlib.contextmanager
def pool_for(dev, options):
    pool = DeviceMemoryResource(dev, options)
    try:
        yield pool
    finally:
        pool.close()


class Factory:
    size = 0

    def __init__(self, dev, **fields):
        self.dev = dev
        self.fields = fields

    def make(self):
        return DeviceMemoryResource(self.dev, self.fields)

    @classmethod
    def sized(cls, dev):
        return DeviceMemoryResource(dev, {"max_size": cls.size})

    @staticmethod
    def of(dev, options):
        return DeviceMemoryResource(dev, options)


class CappedFactory(Factory):
    size = SIZE

    def __init__(self, dev):
        super().__init__(dev, max_size=self.size)


class Tolerant:
    def __enter__(self):
        return self

    def __exit__(self, kind, error, traceback):
        if error is not None and "OUT_OF_MEMORY" in str(error):
            pytest.xfail("MCDM")


@contextlib.contextmanager
def tolerant():
    try:
        yield
    except RuntimeError:
        pytest.xfail("MCDM")


def serial(test):
    return pytest.mark.thread_unsafe(test)


@pytest.fixture
def imported_options():
    return {}


class DebuggerChecks:
    def test_inherited(self):
        subprocess.run(["cuda-gdb"])
