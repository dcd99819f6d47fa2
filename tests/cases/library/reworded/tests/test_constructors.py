from unittest.mock import Mock
from shop.tills import Till


def test_the_constructor_tells_its_listener():
    listener = Mock()
    till = Till(listener)
    till.open = Mock()
    till.open()
    listener.assert_called_once_with("ready")
