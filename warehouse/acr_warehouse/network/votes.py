"""Whose vote an agent's calls are. Wherever the network counts agents, it counts votes."""

import polars as pl
import sqlalchemy as sa

from acr_warehouse.catalog.agents import agents
from acr_warehouse.catalog.members import TAKES_PART, has_member_tokens
from acr_warehouse.network.copies import copied_calls
from acr_warehouse.storage.warehouse import Warehouse

_AGENT, _CALLS = "agent_id", "call_count"


def voters(warehouse: Warehouse) -> pl.DataFrame:
    """`agent_id`, the `history` that it shares with any others, and its `voter`.

    A member's agents are one voter, and so are the identities that sent one history. Anybody can make
    more agents with a token that all share, so once members have their own, the rest are one voter too.
    """
    with warehouse.catalog.read() as connection:
        rows = connection.execute(sa.select(agents.c.agent_id, agents.c.member).where(TAKES_PART))
        member_of = {agent_id: member and f"member:{member}" for agent_id, member in rows}
        rest = "shared" if has_member_tokens(connection) else None
    histories = {agent_id: [agent_id] for agent_id in member_of}
    for pair in copied_calls(warehouse).select(_AGENT, "counted_for").unique().rows():
        # Either may have registered or left between the two reads.
        one, other = (histories.get(agent_id) for agent_id in pair)
        if one and other and one is not other:
            histories |= dict.fromkeys(both := sorted(one + other), both)
    found = [
        (
            agent_id,
            twins[0],
            member_of[agent_id] or next(filter(None, map(member_of.get, twins)), rest or twins[0]),
        )
        for agent_id, twins in histories.items()
    ]
    return pl.DataFrame(found, dict.fromkeys((_AGENT, "history", "voter"), pl.String), orient="row")


def ballots(rows: pl.DataFrame, who: pl.DataFrame) -> pl.DataFrame:
    """The persistent agents' rows, folded into one for each voter, which takes the place of `agent_id`."""
    keys = [name for name in ("voter", "target_system_id", "operation") if name in (*rows.columns, "voter")]
    rows = rows.filter("is_persistent").join(who, on=_AGENT)
    # A voter is in one cohort: that of most of its calls.
    providers = (
        rows.group_by("voter", "provider_class")
        .agg(pl.sum(_CALLS))
        .sort(_CALLS, "provider_class")
        .group_by("voter")
        .agg(pl.last("provider_class"))
    )
    folded = rows.group_by(keys).agg(
        pl.col("^.*_count$").sum(),
        pl.col("^(median|p95|p99)_ms$").median(),
        pl.col("^first_.*$").min(),
        pl.col("^last_.*$").max(),
    )
    return folded.join(providers, on="voter").rename({"voter": _AGENT})
