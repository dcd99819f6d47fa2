import functools
import os
from unittest.mock import Mock

import shop


def restoring(owner, name):
    def decorate(test):
        @functools.wraps(test)
        def wrapper(*args, **kwargs):
            saved = getattr(owner, name)
            try:
                return test(*args, **kwargs)
            finally:
                setattr(owner, name, saved)

        return wrapper

    return decorate


def in_root(test):
    def wrapper():
        start = os.getcwd()
        os.chdir("/")  # expect: unprotected-restore
        test()
        os.chdir(start)

    return wrapper


def in_demo_mode(test):
    def wrapper():
        os.environ["MODE"] = "demo"  # expect: leaked-environment
        return test()

    return wrapper


def in_the_background(test):
    def wrapper():
        shop.submit(test)

    return wrapper


@restoring(shop, "send")
def test_the_wrapper_restores():
    shop.send = Mock()


@restoring(shop, "send")
def test_it_restores_something_else():
    shop.run = Mock()  # expect: leaked-mock


@in_root
def test_a_failure_skips_the_way_back():
    assert shop.run()


@in_demo_mode
def test_the_wrapper_leaks():
    assert shop.run()


@in_the_background
def test_unseen_code_calls_the_test():
    os.environ["LEVEL"] = "1"  # expect: leaked-environment
