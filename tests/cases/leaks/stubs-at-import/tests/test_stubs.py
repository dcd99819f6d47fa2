import sys
from unittest.mock import MagicMock

sys.modules["shop.payments"] = MagicMock()  # expect: leaked-process-state
sys.modules["shop.mail"] = MagicMock()  # expect: leaked-process-state
sys.modules["shop.spare"] = MagicMock()
sys.modules.update({"wave": MagicMock()})  # expect: leaked-process-state
for name in ("csv", "this"):
    sys.modules[name] = MagicMock()  # expect: leaked-process-state
try:
    import zlib
except ImportError:
    sys.modules["zlib"] = MagicMock()


def test_through_the_table():
    sys.modules["shop.checkout"].charge = MagicMock()  # expect: leaked-mock
