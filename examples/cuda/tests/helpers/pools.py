from cuda.core import PinnedMemoryResource


def pinned_pool(**options):
    return PinnedMemoryResource(options)
