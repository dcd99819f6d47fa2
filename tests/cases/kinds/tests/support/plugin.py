import pytest


@pytest.fixture
def plugin_options():
    return dict(ipc_enabled=False)
