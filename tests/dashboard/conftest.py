import pytest

from tests.support.browser import chromium
from tests.support.environment import isolated_environment
from tests.support.server import running_server


@pytest.fixture(scope="package")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with isolated_environment(tmp_path_factory.mktemp("dashboard")), running_server() as server:
        yield server


@pytest.fixture
def host(request):
    """A test that names `server` has its own. The others only need an agent, and share one."""
    return request.getfixturevalue("server" if "server" in request.fixturenames else "shared_server")


@pytest.fixture
def agent(host):
    return host.new_agent()
