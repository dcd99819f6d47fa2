import os
import threading

RUNS = []


def probe():
    """Records that a test's body ran, and gives `thread-unsafe-call` something to find."""
    RUNS.append((os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)"), threading.current_thread()))
    os.chdir(".")


def listed():
    pass
