"""The real server on a loopback port, and agents that talk to it."""

import threading
from contextlib import contextmanager

import httpx
import polars as pl

from acr_api.serve import Listening
from acr_sdk.delivery import signing
from acr_sdk.delivery.connection import Connection
from acr_warehouse.catalog.agents import shards_in_use
from acr_warehouse.clock import now_ms
from acr_warehouse.settings import Settings
from acr_warehouse.steps.registry import STEPS
from acr_warehouse.storage.publish import Outcome
from acr_warehouse.storage.step import Run


class Agent:
    def __init__(self, http, agent_id, key):
        self.http, self.id, self.key = http, agent_id, key
        self.headers = {"Authorization": f"Bearer {key}"}

    def request(self, method, path, **options):
        """The raw response. A path without a leading slash is below this agent's own."""
        url = path if path.startswith("/") else f"/api/v1/agent/{self.id}/{path}".rstrip("/")
        return self.http.request(method, url, headers=self.headers, **options)

    def get(self, path, **query):
        return _body(self.request("GET", path, params=query))

    def post(self, path, body=None):
        return _body(self.request("POST", path, json=body))

    def send(self, *receipts, turns=()):
        return self.post("/api/v1/receipts", {"receipts": receipts, "turns": list(turns)})

    def declare(self, **composition):
        return self.post("/api/v1/composition/update", {"composition": composition})


class Client:
    """Talks to a server, in this process or another."""

    def __init__(self, url):
        self.url = url
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False, verify=False)

    def get(self, path, **query):
        return _body(self.http.get(path, params=query))

    def new_agent(self, provider_class="anthropic", **registration):
        key_pair = signing.new_key_pair()
        body = {**signing.signed_registration(*key_pair), "provider_class": provider_class, **registration}
        reply = _body(self.http.post("/api/v1/register", json=body))
        agent = Agent(self.http, reply["agent_id"], reply["api_key"])
        agent.key_pair = key_pair
        return agent

    def home_agent(self):
        """The agent that the commands of this test's ACR_HOME are."""
        connection = Connection()
        return Agent(self.http, connection.agent_id, connection.api_key())


class Server(Client):
    def __init__(self, url, warehouse):
        super().__init__(url)
        self.warehouse = warehouse

    def table(self, dataset):
        return whole_table(self.warehouse, dataset)

    def run_steps(self, *names, now=None):
        return run_steps(self.warehouse, *names, now=now)


@contextmanager
def running_server():
    """This home's server, on a thread: commands find it as they would any other, and it starts at once."""
    listening = Listening(Settings.from_environment(), "127.0.0.1", None, on_demand=False)
    thread = threading.Thread(target=listening.run)
    thread.start()
    server = Server(listening.url, listening.server.warehouse)
    try:
        yield server
    finally:
        server.http.close()
        listening.stop()
        thread.join()


def run_steps(warehouse, *names, now=None):
    """The named steps, or all but retention, without Dagster's seconds of start-up."""
    outcome = Outcome()
    with warehouse.catalog.read() as connection:
        shards = shards_in_use(connection)
    for step in STEPS:
        if step.name in names if names else step.group != "retention":
            for shard in shards if step.is_sharded else [0]:
                outcome.add(step.build(Run(warehouse, now or now_ms(), shard)))
    assert not outcome.failed_checks
    return outcome


def whole_table(warehouse, dataset):
    files = warehouse.live_files(dataset)
    return pl.concat(map(warehouse.read_cached, files), how="diagonal_relaxed") if files else None


def _body(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json()
