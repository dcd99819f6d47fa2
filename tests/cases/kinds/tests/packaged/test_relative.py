import pytest
from cuda.core import Device

from . import base
from .base import close

if not Device().properties.concurrent_managed_access:
    pytest.skip("needs it", allow_module_level=True)


def test_the_module_is_skipped():
    base.Managed()


def test_a_re_exported_check(got, want):
    close(got, want)  # expect: discarded-check
