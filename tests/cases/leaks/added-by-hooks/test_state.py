import os


def test_it():
    os.environ["MODE"] = "demo"
    os.chdir("/")
    os.umask(0)  # expect: leaked-process-state
