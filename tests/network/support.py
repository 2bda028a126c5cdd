"""Small fleets for the network's tests."""

from tests.support.receipts import HOUR, MINUTE, now, receipt

# Enough for agents to meet across shards. Each one more is another run of every sharded step.
TWO_SHARDS = {"ACR_SHARDS": "2"}


def calls(target, count, *, flagged=0, failed=0, ago=10 * MINUTE, over=5 * MINUTE, **fields):
    """`count` calls that start `ago` before now, evenly `over` a span. So are flags and failures."""
    start = now() - ago

    def is_among(index, how_many):
        return index * how_many // count != (index + 1) * how_many // count

    return [
        receipt(
            target,
            at=start + over * index // count,
            status="failure" if is_among(index, failed) else "success",
            anomaly_flagged=is_among(index, flagged) or None,
            **fields,
        )
        for index in range(count)
    ]


def quiet_days(target, **fields):
    """Ten calls an hour for two days, up to three hours ago."""
    return calls(target, 480, ago=51 * HOUR, over=48 * HOUR, **fields)


def fleet(server, size, provider_class="anthropic", **composition):
    return [server.new_agent(provider_class, composition=composition) for _ in range(size)]


def inbox(agent):
    """All of an agent's notifications, oldest first."""
    return agent.get("notifications", read="true")["notifications"][::-1]


def report_anomalies(agents, target, counts=((14, 5), (14, 5), (13, 4)), **fields):
    """By default 41 interactions, 14 of them flagged."""
    for agent, (count, flagged) in zip(agents, counts, strict=False):
        agent.send(*calls(target, count, flagged=flagged, **fields))


def compared(agent, target, **query):
    rows = agent.get(
        "friction", **(query if query.keys() & {"since", "until"} else {"scope": "week", **query})
    )["top_targets"]
    return next(row for row in rows if row["target_system_id"] == target)
