"""How a client learns that the server lost something of its agent's, and should get it again."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from acr_api.access.auth import NEEDS_KEY, PathAgent
from acr_api.context import ServerDep
from acr_warehouse.catalog.agents import Agent, find_agent
from acr_warehouse.catalog.jobs.losses import begin_epoch, find_epoch
from acr_warehouse.receipts.window import list_files
from acr_warehouse.recovery.gaps import missing, note_resent
from acr_warehouse.recovery.repair import recovering
from acr_warehouse.storage.lake import DirectoryLake
from acr_warehouse.storage.warehouse import Warehouse

router = APIRouter(tags=["ingestion"])


@router.get("/api/v1/agent/{agent_id}/storage", openapi_extra=NEEDS_KEY)
def get_storage(agent: PathAgent, server: ServerDep) -> dict[str, Any]:
    """Send everything again when `epoch` has changed or `revision` has fallen. Nothing is counted twice."""
    return _state(server.warehouse, agent)


@router.post("/api/v1/agent/{agent_id}/storage/resent", openapi_extra=NEEDS_KEY)
def confirm_resent(
    epoch: Annotated[str, Body(embed=True, max_length=64)], agent: PathAgent, server: ServerDep
) -> dict[str, Any]:
    """Say that all that the client holds was sent again in this epoch."""
    if _state(server.warehouse, agent)["epoch"] == epoch:
        note_resent(server.warehouse, agent.agent_id)
    return _state(server.warehouse, agent)


def _state(warehouse: Warehouse, agent: Agent) -> dict[str, Any]:
    def check_files() -> None:
        # Of a remote lake, this would download the agent's whole shard.
        if isinstance(warehouse.lake, DirectoryLake):
            with warehouse.opened(list_files(warehouse, [agent])):
                pass

    recovering(warehouse, check_files)
    with warehouse.catalog.read() as connection:
        epoch = find_epoch(connection, agent.agent_id)
        revision = (find_agent(connection, agent.agent_id) or agent).revision
    if epoch is None:
        with warehouse.catalog.write() as connection:
            epoch = begin_epoch(connection, agent.agent_id)
    return {"epoch": epoch, "revision": revision, "missing": missing(warehouse, agent.agent_id)}
