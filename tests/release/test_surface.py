"""Nothing public disappears. `python -m scripts.surface` takes new things into the snapshot."""

import pytest
from fastapi import APIRouter

from acr_api.routes.own import lenses
from acr_mcp.tools import TOOLS
from acr_sdk import AsyncACRClient
from scripts.surface import recorded, surface


def test_nothing_has_disappeared():
    gone = sorted(recorded() - surface())
    assert not gone, "Users rely on these, so keep each, if only as an alias:\n" + "\n".join(gone)


@pytest.mark.parametrize(
    "line",
    [
        "command acr pipeline backfill --since (optional)",
        "command acr sql --format = csv",
        "command acr-hook proxy --name",
        "command acr-residue run --fail-on-residue",
        "route GET /api/v1/agent/{agent_id}/friction query:scope",
        "route POST /api/v1/receipts body:receipts.interaction.status = timeout",
        "route POST /api/v1/register body:public_key",
        "tool acr get_friction_report scope",
        "tool acr-residue begin_task_observation workspace",
        "python ACRClient.log_interaction target_system_id (position 1)",
        "python AsyncACRClient.log_interaction tokens_used",
        "typescript ACRClient.track details (position 3)",
        "typescript ClientOptions apiUrl",
        "typescript skillHash",
        "setting ACR_HOME",
        "setting ACR_SKILLS_NPM_URL",
    ],
)
def test_the_snapshot_reaches_every_kind_of_name(line):
    assert line in recorded()


def test_a_removal_is_noticed(monkeypatch):
    monkeypatch.setattr("scripts.surface.TOOLS", {k: v for k, v in TOOLS.items() if k != "orient_me"})
    monkeypatch.delattr(AsyncACRClient, "submit_logs")
    monkeypatch.setattr(lenses, "router", APIRouter())
    monkeypatch.setattr("acr_api.app.describe_answers", lambda spec: None)
    assert recorded() - surface() >= {
        "tool acr orient_me",
        "python AsyncACRClient.submit_logs",
        "route GET /api/v1/agent/{agent_id}/friction query:tz",
    }
