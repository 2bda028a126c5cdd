"""The main job on real transcripts. The counts are those of the samples' README."""

import json
import os
import re
import shutil

import polars as pl
import pytest

from tests.support.environment import acr, isolated_environment, samples
from tests.support.receipts import MINUTE

OUTCOMES = {
    "success": 1305,
    "failure": 58,
    "timeout": 0,
    "partial": 0,
    "refused": 40,
    "interrupted": 9,
    "unknown": 5,
}


def report(*options):
    return json.loads(acr("report", "--json", "--limit", "100", *options).stdout)


@pytest.fixture(scope="module")
def journey(tmp_path_factory):
    """What a user sees at each step, and the home that is left."""
    with isolated_environment(tmp_path_factory.mktemp("first-run")) as home:
        shutil.copytree(samples() / "claude-code", os.environ["CLAUDE_CONFIG_DIR"], dirs_exist_ok=True)
        seen = {"home": home, "init": acr("init").stdout, "fresh": report("--scope", "all")}
        seen["sessions"] = {name: report("--session", name) for name in ("419f42f0", "48f428f9", "2f3afc56")}
        seen["link"] = acr("open", "419f42f0", "--print").stdout.strip()
        acr("pipeline", "run")
        seen["built"] = report("--scope", "all")
        seen["import"] = json.loads(acr("import", "--json").stdout)
        acr("import", "--again")
        seen["imported again"] = report("--scope", "all")
        seen["project"] = report("--scope", "all", "--project", "sniffly")
        seen["text"] = acr("report", "--scope", "all").stdout
        query = (
            "select (select count(*) from receipts) as r, (select sum(call_count) from daily_summaries) as s"
        )
        seen["sql"] = json.loads(acr("sql", query, "--format", "json").stdout)
    return seen


@pytest.mark.parametrize("step", ["fresh", "built", "imported again"])
def test_counts_are_exact(journey, step):
    body = journey[step]
    assert body["summary"]["total_interactions"] == 1417
    assert body["summary"]["outcomes"] == OUTCOMES
    calls = {row["target_system_id"]: row["interaction_count"] for row in body["top_targets"]}
    assert (calls["platform:bash"], calls["mcp:linear"]) == (555, 51)
    assert body["time_split"] == journey["fresh"]["time_split"]


def test_every_way_in_gives_the_same_total(journey):
    assert (journey["import"]["calls"], journey["import"]["new_calls"]) == (1417, 0)
    assert journey["sql"] == [{"r": 1417, "s": 1417}]
    assert journey["project"]["summary"]["total_interactions"] == 96
    assert "1,417 tool calls" in journey["init"]


def test_open_takes_the_start_of_a_sessions_id(journey):
    assert f"ses_{journey['link'].rpartition('/')[2]}" == journey["sessions"]["419f42f0"]["session_id"]


def test_a_piped_report_is_plain(journey):
    assert "\x1b" not in journey["text"]
    assert re.search(r"Visible failures +58  4\.3% of completed calls", journey["text"])
    assert "n/a  Hooks cannot see queueing" in journey["text"]


def test_nothing_private_is_stored(journey):
    files = [path for path in journey["home"].rglob("*") if path.is_file()]
    assert sum(path.suffix == ".parquet" for path in files) > 10
    for path in files:
        content = (
            pl.read_parquet(path).write_ndjson().encode() if path.suffix == ".parquet" else path.read_bytes()
        )
        assert b"private-text" not in content.lower(), path


def test_approving_edits_is_not_a_sink(journey):
    body = journey["sessions"]["419f42f0"]
    (edit,) = (row for row in body["top_targets"] if row["target_system_id"] == "platform:fs-edit")
    assert 16 * MINUTE < edit["waiting_on_you_ms"] < 19 * MINUTE
    assert edit["total_duration_ms"] < MINUTE
    assert body["top_targets"][0]["target_system_id"] == "platform:bash"


def test_a_session_spent_waiting_on_the_user(journey):
    assert journey["sessions"]["48f428f9"]["time_split"]["waiting_on_you_share"] > 0.5


def test_a_session_spent_in_the_model(journey):
    split = journey["sessions"]["2f3afc56"]["time_split"]
    # The model took 20 minutes. The calls' gaps come to 3m 40s, some of it in prompts.
    assert split["model_ms"] == pytest.approx(20 * MINUTE, rel=0.01)
    assert MINUTE < split["tools_ms"] < 220_000
    assert sum(value for name, value in split.items() if name.endswith("_share")) == pytest.approx(
        1, abs=1e-5
    )
