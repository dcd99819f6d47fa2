import os
from unittest import mock

import pytest


class Sandbox:
    @pytest.fixture(autouse=True)
    def environment(self):
        with mock.patch.dict(os.environ):
            yield


def pytest_configure(config):
    config.pluginmanager.register(Sandbox())


@pytest.fixture
def same_folder():
    start = os.getcwd()
    yield
    os.chdir(start)


def pytest_collection_modifyitems(items):
    for item in items:
        item.fixturenames.append("same_folder")
