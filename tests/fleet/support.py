"""A fleet's processes, each with a home of its own, and agents that keep it busy."""

import os
import shutil
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress
from itertools import count

import httpx
import yaml

from acr_warehouse.catalog.files import LANDING, RECEIPTS, STAGED
from acr_warehouse.settings import Settings
from acr_warehouse.storage.warehouse import Warehouse
from tests.support.environment import ROOT, SCRIPTS, wait_until
from tests.support.fleet import Process, free_port
from tests.support.receipts import DAY, now, receipt
from tests.support.server import Client, run_steps

SERVICES = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
BATCH = 20


class Replica(Process):
    def __init__(self, home, prefix=()):
        home.mkdir()
        self.home, self.port = home, free_port()
        self.client = Client(f"http://127.0.0.1:{self.port}")
        command = [*prefix, SCRIPTS / "acr", "serve", "--port", self.port]
        super().__init__(command, home.with_suffix(".log"), env={**os.environ, "ACR_HOME": str(home)})

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.client.http.get("/health").is_success

    def ask(self, agent, route, **query):
        return self.client.http.get(f"/api/v1/agent/{agent.id}/{route}", params=query, headers=agent.headers)

    def total(self, agent):
        response = self.ask(agent, "friction", scope="all")
        assert response.status_code == 200, response.text
        return response.json()["summary"]["total_interactions"]


def dagster_home(folder):
    """A folder laid out as the image's working directory is."""
    (folder / "dagster").mkdir(parents=True)
    shutil.copy(ROOT / "deploy/dagster.yaml", folder / "dagster")
    shutil.copy(ROOT / "dagster_workspace.yaml", folder)
    return folder / "dagster"


def service(name, folder, *arguments):
    """One of the compose file's services, started by the very command that it has there."""
    homes = {"ACR_HOME": str(folder / "home"), "DAGSTER_HOME": str(dagster_home(folder))}
    command = [*SERVICES[name]["command"], *arguments]
    return Process(command, folder / "log", cwd=folder, env={**os.environ, **homes})


@contextmanager
def running(*processes):
    try:
        for process in processes:
            process.launch()
        yield [process.wait_until_ready() for process in processes]
    finally:
        for process in processes:
            process.kill()


class Load:
    """Agents that behave as the shipper does: a batch is sent again until acknowledged, and then never."""

    def __init__(self, replicas, pause=0.02, agents=4):
        self.replicas, self.pause = replicas, pause
        self.agents = [replicas[0].client.new_agent() for _ in range(agents)]
        self.acknowledged = {agent.id: [] for agent in self.agents}
        # The status and Retry-After of each refusal; a broken connection has neither.
        self.failures = []
        self._is_over, self._gives_up = threading.Event(), threading.Event()
        self._threads = [threading.Thread(target=self._send, args=(agent,)) for agent in self.agents]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.wait_for_progress(2)
        return self

    def __exit__(self, error, *_):
        self._is_over.set()
        if error:
            self._gives_up.set()
        for thread in self._threads:
            thread.join()

    def counts(self):
        return [len(ids) for ids in self.acknowledged.values()]

    def wait_for_progress(self, batches=4):
        before = self.counts()
        wait_until(
            lambda: all(n >= old + batches * BATCH for n, old in zip(self.counts(), before, strict=True))
        )

    def wait_for_failures(self, each=2):
        wanted = len(self.failures) + each * len(self.agents)
        wait_until(lambda: len(self.failures) >= wanted)

    def _send(self, agent):
        attempts = count()
        while not self._is_over.wait(self.pause):
            batch = [receipt(at=now() - n % 2 * DAY, receipt_id=os.urandom(8).hex()) for n in range(BATCH)]
            while not self._gives_up.is_set():
                http = self.replicas[next(attempts) % len(self.replicas)].client.http
                try:
                    response = http.post("/api/v1/receipts", json={"receipts": batch}, headers=agent.headers)
                except httpx.TransportError:
                    self.failures.append((None, None))
                else:
                    if response.status_code == 201:
                        self.acknowledged[agent.id] += response.json()["receipt_ids"]
                        break
                    self.failures.append((response.status_code, response.headers.get("Retry-After")))
                time.sleep(0.05)

    def assert_each_is_counted_once(self, *replicas):
        for replica in replicas or self.replicas:
            assert [replica.total(agent) for agent in self.agents] == self.counts()

    def assert_each_is_stored_once(self, settings=None):
        """In the Parquet files themselves, with no reader's merging in between."""
        with closing(Warehouse(settings or Settings.from_environment())) as warehouse:
            run_steps(warehouse, STAGED, RECEIPTS)
            assert warehouse.live_files(LANDING, STAGED) == []
            rows = warehouse.read(warehouse.live_files(RECEIPTS), columns=["agent_id", "receipt_id"]).rows()
        expected = {(agent, id): 1 for agent, ids in self.acknowledged.items() for id in ids}
        assert Counter(row for row in rows if row[0] in self.acknowledged) == expected
