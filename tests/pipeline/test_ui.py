"""Dagster's own webserver and daemon, as `acr pipeline ui` starts them. All tests share them and one lake."""

import re
import subprocess
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from acr_warehouse.clock import utc_day
from acr_warehouse.queries.analyst import run_sql
from acr_warehouse.steps.retention import ARCHIVE, EXPIRE
from acr_warehouse.steps.running import beat
from tests.support.browser import chromium, new_page
from tests.support.environment import SCRIPTS, acr, isolated_environment, wait_until
from tests.support.receipts import DAY, now, receipt
from tests.support.server import running_server

NOON = now() // DAY * DAY + DAY // 2
# Receipts by their age in days, with gaps between. The first is past retention.
CALLS = {200: 1, 12: 2, 9: 3, 6: 4}
LATE = 20
ENDED = ("SUCCESS", "FAILURE")
ASSETS = """{assetNodes {
    assetKey {path} isObservable staleStatus dependencyKeys {path}
    assetMaterializations(limit: 1) {timestamp} assetObservations(limit: 1) {timestamp}
    partitionStats {numMaterialized numPartitions}
    freshnessPolicy: internalFreshnessPolicy {__typename} freshnessStatusInfo {freshnessStatus}
    metadataEntries {label}
    assetChecksOrError {... on AssetChecks {checks {executionForLatestMaterialization {status}}}}
}}"""
RUNS = """{runsOrError {... on Runs {results {
    id jobName status tags {key value} assetMaterializations {assetKey {path} partition}
}}}}"""
LOG = """query ($id: ID!) {logsForRun(runId: $id) {... on EventConnection {events {
    ... on MessageEvent {message} ... on ExecutionStepFailureEvent {error {causes {message}}}
}}}}"""
LAUNCH = """mutation ($job: String!) {launchRun(executionParams: {selector: {
    repositoryLocationName: "acr_pipelines.definitions", repositoryName: "__repository__", jobName: $job
}}) {... on LaunchRunSuccess {run {id}}}}"""
SELECTOR = """(sensorSelector: {
    repositoryLocationName: "acr_pipelines.definitions", repositoryName: "__repository__",
    sensorName: "due_work"
})"""
SENSOR = "{sensorOrError" + SELECTOR + "{... on Sensor {sensorState {id}}}}"
START = "mutation {startSensor" + SELECTOR + "{... on Sensor {sensorState {status}}}}"
STOP = """mutation ($id: String!) {stopSensor(id: $id) {
    ... on StopSensorMutationResult {instigationState {status}}
}}"""


def day(age):
    return str(utc_day(NOON - age * DAY))


class Dagster(SimpleNamespace):
    def ask(self, query, **variables):
        body = {"query": query, "variables": variables}
        with suppress(httpx.TransportError):
            answer = httpx.post(f"{self.url}/graphql", json=body, trust_env=False, timeout=60).json()
            assert "errors" not in answer, answer
            return answer["data"]

    def runs(self):
        runs = self.ask(RUNS)["runsOrError"]["results"]
        return [run | {"tags": {tag["key"]: tag["value"] for tag in run["tags"]}} for run in runs]

    def finished(self, is_wanted):
        def found():
            time.sleep(1)
            return [run for run in self.runs() if run["status"] in ENDED and is_wanted(run)]

        (run,) = wait_until(found, 300)
        return run

    def launch(self, job):
        """The run's status, and all that its log says."""
        run_id = self.ask(LAUNCH, job=job)["launchRun"]["run"]["id"]
        return self.finished(lambda run: run["id"] == run_id)["status"], str(self.ask(LOG, id=run_id))

    @contextmanager
    def sensor_stopped(self):
        """So that whatever changes in the block is the test's own doing."""
        state = self.ask(SENSOR)["sensorOrError"]["sensorState"]
        assert self.ask(STOP, id=state["id"])["stopSensor"]["instigationState"] == {"status": "STOPPED"}
        try:
            yield
        finally:
            assert self.ask(START)["startSensor"]["sensorState"] == {"status": "RUNNING"}

    def sql(self, query):
        return run_sql(self.server.warehouse, query).rows()


def days_built(run):
    return {(each["assetKey"]["path"][0], each["partition"]) for each in run["assetMaterializations"]}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with isolated_environment(tmp_path_factory.mktemp("machine")) as path:
        yield path


@pytest.fixture(scope="module")
def dagster(home):
    with running_server() as server:
        agent = server.new_agent()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("acr_api.intake.wire.now_ms", lambda: NOON - 199 * DAY)
            agent.send(receipt(at=NOON - 200 * DAY))
        agent.send(*(receipt(at=NOON - age * DAY) for age in (12, 9, 6) for _ in range(CALLS[age])))
        acr("pipeline", "run")
        # As if retention had had its turn today, so that the daemon leaves it to the test.
        for step in (ARCHIVE, EXPIRE):
            beat(server.warehouse, step, now())
        command = [SCRIPTS / "acr", "pipeline", "ui", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
            try:
                url = re.search(r"http://127\.0\.0\.1:\d+", ui.stdout.readline())[0]
                dagster = Dagster(url=url, server=server, agent=agent)
                wait_until(
                    lambda: time.sleep(0.5) or (dagster.ask("{assetNodes {id}}") or {}).get("assetNodes"), 300
                )
                yield dagster
            finally:
                ui.terminate()


def test_a_healthy_lake_shows_nothing_missing_stale_or_warned(dagster):
    def settled():
        """Freshness is judged a moment after the daemon starts, and a quarter of an hour may bring a run."""
        time.sleep(1)
        nodes = {node["assetKey"]["path"][0]: node for node in dagster.ask(ASSETS)["assetNodes"]}
        is_judged = all(node["freshnessStatusInfo"] for node in nodes.values() if node["freshnessPolicy"])
        return is_judged and "IN_PROGRESS" not in str(nodes) and nodes

    nodes = wait_until(settled)
    assert nodes["staged"]["dependencyKeys"] == [{"path": ["landing"]}]
    assert nodes["receipts"]["partitionStats"] == {"numMaterialized": 4, "numPartitions": 4}
    labels = {entry["label"] for entry in nodes["daily_summaries"]["metadataEntries"]}
    assert {"dagster/column_schema", "dagster/column_lineage"} <= labels
    assert nodes["system_health"]["freshnessStatusInfo"]
    for name, node in nodes.items():
        assert node["staleStatus"] == "FRESH", name
        # The lineage page counts any other as missing.
        assert node["assetObservations" if node["isObservable"] else "assetMaterializations"], name
        assert node["partitionStats"] in (None, nodes["receipts"]["partitionStats"]), name
        assert node["freshnessStatusInfo"] in (None, {"freshnessStatus": "HEALTHY"}), name
        for check in node["assetChecksOrError"]["checks"]:
            assert check["executionForLatestMaterialization"] == {"status": "SUCCEEDED"}, name
    assert "already running" in acr("pipeline", "ui", "--port", "0", code=1).stderr


def test_archival_is_previewed_and_a_failed_one_says_why_and_is_repaired_by_another(dagster, home):
    """Before any file is damaged: a repair makes every step due, and the daemon would archive first."""
    folded = f"1 row (calls and model turns) of 1 day, {day(200)} to {day(200)}"
    status, log = dagster.launch("archive_preview")
    assert (status, f"Would archive {folded}" in log) == ("SUCCESS", True), log
    assert not dagster.server.warehouse.live_files("archived_ids")

    (in_the_way := home / "lake/archived_ids").touch()
    status, log = dagster.launch("archive")
    assert status == "FAILURE"
    assert re.search("StorageError: .*archived_ids", log), log
    in_the_way.unlink()
    status, log = dagster.launch("archive")
    assert status == "SUCCESS"
    assert dagster.sql("select sum(call_count) from archived_summaries") == [(1,)]
    # The daemon may have been the first to try again.
    logs = [str(dagster.ask(LOG, id=run["id"])) for run in dagster.runs() if run["jobName"] == "archive"]
    assert sum(f"Archived {folded}" in log for log in logs) == 1


def test_a_backfill_from_the_browser_restores_a_damaged_table(dagster, home):
    query = "select * from daily_summaries order by all"
    figures, others = dagster.sql(query), dagster.server.warehouse.live_files("receipts", "daily_sessions")
    with dagster.sensor_stopped(), chromium() as browser, new_page(browser) as page:
        page.goto(f"{dagster.url}/assets/daily_summaries?view=lineage&lineageScope=upstream&lineageDepth=3")
        for name in ("landing", "staged", "receipts"):
            expect(page.locator("foreignObject").get_by_text(name, exact=True).first).to_be_visible(
                timeout=120_000
            )
        page.get_by_role("button", name=re.compile("Materialize")).first.click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_text("Select a partition").click()
        for age in (12, 9):
            page.get_by_role("menu").get_by_text(day(age)).first.click()
        dialog.get_by_text("Launch runs to materialize").click()
        (file,) = (
            file
            for file in dagster.server.warehouse.live_files("daily_summaries")
            if str(file.first_day) <= day(9) <= str(file.last_day)
        )
        # A run that began before the sensor stopped would find the damage first.
        wait_until(lambda: time.sleep(1) or all(run["status"] in ENDED for run in dagster.runs()), 300)
        (home / "lake" / file.name).write_bytes(b"damaged")
        dialog.get_by_role("button", name="Launch backfill").click()
        run = dagster.finished(lambda run: "dagster/backfill" in run["tags"])
        assert run["status"] == "SUCCESS"
        assert days_built(run) == {("daily_summaries", day(12)), ("daily_summaries", day(9))}
        assert dagster.server.warehouse.live_files("receipts", "daily_sessions") == others
        asked = [row for row in figures if str(row[1]) in (day(12), day(9))]
        assert len(asked) == 2
        assert all(row in dagster.sql(query) for row in asked)
    # The file held another day too, which the sensor then finds out of date.
    wait_until(lambda: time.sleep(1) or dagster.sql(query) == figures, 300)


def test_late_receipts_run_their_own_day_and_what_depends_on_it(dagster):
    dagster.agent.send(receipt(at=NOON - LATE * DAY), receipt(at=NOON - LATE * DAY))
    run = dagster.finished(lambda run: run["tags"].get("dagster/partition") == day(LATE))
    assert (run["status"], run["tags"]["dagster/sensor_name"]) == ("SUCCESS", "due_work")
    assert {partition for _, partition in days_built(run)} == {day(LATE)}
    assert {"receipts", "daily_summaries", "daily_sessions"} <= {table for table, _ in days_built(run)}
    assert dagster.sql(f"select sum(call_count) from daily_summaries where day = '{day(LATE)}'") == [(2,)]
