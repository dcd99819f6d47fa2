import pytest
from shop.clients import Client, Door, QuietClient


@pytest.fixture
def mocked(mocker):
    client = Client()
    client.send = mocker.Mock()
    return client


@pytest.fixture
def quiet() -> Client:
    return QuietClient()


async def test_methods_that_are_no_longer_coroutines(mocked, quiet: Client):
    mocked.send()
    quiet.close()
    Door().close()
    mocked.close()  # expect: unawaited-call
