from cuda.core import PinnedMemoryResource


def shared_pinned(options):
    return PinnedMemoryResource(options)
