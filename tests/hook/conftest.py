import pytest

from acr_hook.install.hooks import install
from tests.hook.support import closed_port, hold_shipper, wait_for_shippers


@pytest.fixture
def server(server, home):
    """A shipper that outlived the test's server would start another."""
    yield server
    wait_for_shippers(home)


@pytest.fixture
def offline(home, monkeypatch):
    with closed_port() as url:
        monkeypatch.setenv("ACR_API_URL", url)
        yield url
        wait_for_shippers(home)


@pytest.fixture
def installed(home):
    install(home)
    hold_shipper(home)
