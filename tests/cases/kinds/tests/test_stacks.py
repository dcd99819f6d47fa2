import contextlib

import pytest

from shop import price


@pytest.mark.parametrize("is_old", [True, False])
def test_a_stack_expects_the_warning(is_old):
    with contextlib.ExitStack() as stack:
        if is_old:
            record = stack.enter_context(pytest.warns(DeprecationWarning))
        price(is_old) == "3"


def test_a_stack_watches_nothing(tmp_path):
    with contextlib.ExitStack() as stack:
        stack.enter_context(open(tmp_path / "log", "w"))
        price(False) == "3"  # expect: discarded-check
