"""What Dagster loads, without running any of it."""

import re

import dagster as dg
import pytest
import yaml

from acr_pipelines.definitions import build_definitions
from acr_pipelines.defs.days import ranges
from tests.support.environment import ROOT


@pytest.fixture(scope="module")
def definitions():
    return build_definitions(has_lineage=True)


@pytest.fixture(scope="module")
def specs(definitions):
    return {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}


def test_the_workspace_loads_the_designed_lineage(specs):
    (location,) = yaml.safe_load((ROOT / "dagster_workspace.yaml").read_text())["load_from"]
    assert location["python_module"]["module_name"] == build_definitions.__module__

    def upstream(name):
        return {name}.union(*(upstream(dep.asset_key.to_user_string()) for dep in specs[name].deps))

    assert upstream("daily_summaries") == {"landing", "staged", "receipts", "daily_summaries"}
    assert "daily_summaries" in upstream("population_baselines")
    lens_tables = [name for name in specs if name.startswith("lens_")]
    assert "lens_friction" in lens_tables
    others = ["system_health", "corridor_stability", "anomaly_thresholds", "chain_patterns", "skill_signals"]
    for name in lens_tables + others:
        assert {"landing", "receipts"} <= upstream(name), name
        assert specs[name].metadata["dagster/column_schema"].columns
    friction = specs["lens_friction"].metadata["dagster/column_lineage"].deps_by_column["body"]
    assert dg.TableColumnDep("daily_summaries", "wall_ms") in friction
    for name, spec in specs.items():
        assert spec.description, name


def test_chores_are_no_assets_and_one_sensor_launches_everything(definitions, specs):
    assert not {"erasures", "swept_files", "agents", "run_history", "npm_skills"} & specs.keys()
    chores = {node.name for node in definitions.resolve_job_def("housekeeping").nodes}
    assert {"erasures", "sweep", "compaction", "expiry", "expired_notifications"} <= chores
    repository = definitions.get_repository_def()
    assert ([sensor.name for sensor in repository.sensor_defs], repository.schedule_defs) == (
        ["due_work"],
        [],
    )
    for name in ("receipts", "daily_summaries", "system_health", "population_baselines"):
        assert specs[name].freshness_policy, name


@pytest.mark.parametrize(
    ("column", "sources"),
    [
        ("staged.agent_id", {"landing.agent_id"}),
        ("daily_summaries.first_call_ms", {"receipts.request_timestamp_ms"}),
        # Through a view in another file, and an alias of the same select.
        ("agent_baselines.first_call_ms", {"receipts.request_timestamp_ms"}),
        ("agent_baselines.anomaly_count", {"receipts.anomaly_flagged"}),
        # Through two common table expressions and `*`.
        (
            "population_baselines.failure_rate",
            {"agent_baselines.failure_count", "agent_baselines.completed_count"},
        ),
        ("system_health.agent_count", {"agent_recent.agent_id"}),
    ],
)
def test_column_lineage_is_read_from_the_sql(specs, column, sources):
    table, name = column.split(".")
    found = specs[table].metadata["dagster/column_lineage"].deps_by_column[name]
    assert {f"{dep.asset_key.to_user_string()}.{dep.column_name}" for dep in found} == sources


def test_days_with_only_empty_days_between_them_are_one_run():
    partitions = ["2026-03-01", "2026-03-09", "2026-03-10", "2026-03-11"]
    runs = ranges(["2026-03-01", "2026-03-09", "2026-03-11"], partitions)
    assert [list(tags.values()) for tags in runs] == [["2026-03-01", "2026-03-09"], ["2026-03-11"]]


def test_nothing_private_of_dagster_is_imported():
    for path in (ROOT / "pipelines").rglob("*.py"):
        assert not re.search(r"(from|import) dagster\w*\._", path.read_text()), path
