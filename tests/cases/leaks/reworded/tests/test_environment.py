import os
import sys

import pytest
import shop

os.environ["STAGE"] = "test"


def test_back_to_what_the_module_set():
    os.environ["STAGE"] = "live"
    result = shop.run()
    os.environ["STAGE"] = "test"
    assert result


def test_a_default_for_what_is_set():
    os.environ.setdefault("STAGE", "demo")
    assert shop.run()


def test_another_value():
    os.environ["STAGE"] = "live"  # expect: leaked-environment
    assert shop.run()


def test_restored_in_a_raises_block():
    arguments = sys.argv
    sys.argv = ["shop", "--help"]
    with pytest.raises(SystemExit):
        try:
            shop.run()
        finally:
            sys.argv = arguments


def test_a_guard_from_a_factory(request):
    guard = shop.make_guard()
    request.addfinalizer(guard.stop)
    os.environ["MODE"] = "demo"


def test_restored_after_a_raises_block():
    arguments = sys.argv
    sys.argv = ["shop", "--help"]  # expect: unprotected-restore
    with pytest.raises(SystemExit):
        shop.run()
    sys.argv = arguments
