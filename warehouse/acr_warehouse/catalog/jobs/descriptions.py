"""What a known agent may change about itself by registering again."""

from typing import Any

import sqlalchemy as sa

from acr_warehouse.catalog.agents import Agent, agents
from acr_warehouse.errors import ConflictError


def redescribe_agent(connection: sa.Connection, agent: Agent, **stated: Any) -> Agent:
    """Takes the columns that were stated; None leaves one as it is."""
    changes = {name: value for name, value in stated.items() if value not in (None, getattr(agent, name))}
    if changes:
        update = agents.update().where(agents.c.agent_id == agent.agent_id)
        try:
            connection.execute(update.values(revision=agents.c.revision + 1, **changes))
        except sa.exc.IntegrityError:
            raise ConflictError(f"The name {changes['name']} is taken. Choose another.") from None
    return agent._replace(**changes)
