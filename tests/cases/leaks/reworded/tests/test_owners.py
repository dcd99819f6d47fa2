from unittest.mock import MagicMock, Mock, PropertyMock

import payments
import shop


def test_functions_with_the_names_of_a_containers_methods():
    assert shop.update(db=Mock())
    assert shop.TILL.insert(Mock(), Mock())
    assert payments.api.update(db=Mock())


def test_a_dictionary_of_the_package():
    shop.HANDLERS.update({"refund": Mock()})  # expect: leaked-mock
    assert shop.run()


def test_a_list_of_the_package():
    shop.PLUGINS.append(Mock())  # expect: leaked-mock
    assert shop.run()


def test_the_class_of_a_real_object():
    till = shop.Till()
    type(till).total = PropertyMock(return_value=3)  # expect: leaked-mock
    assert till.total == 3


def test_the_class_is_put_back_by_name():
    till, insert = shop.Till(), shop.Till.insert
    till.__class__.insert = Mock()
    try:
        assert shop.run()
    finally:
        shop.Till.insert = insert


def test_each_mock_has_its_own_class():
    till = MagicMock()
    type(till).total = PropertyMock(return_value=3)
    assert shop.update(till)
