import contextlib
import os


class Sealed:
    def __init__(self):
        self.table = os.environ
        self.saved = dict(os.environ)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.table.clear()
        self.table.update(self.saved)


@contextlib.contextmanager
def preserved(table):
    saved = dict(table)
    yield
    table.clear()
    table.update(saved)


def isolate(patches, folder):
    patches.chdir(folder)
