"""An agent whose lenses are read at a fixed time, and whose compositions can be dated."""

import pytest

from acr_warehouse.catalog.agents import find_agent
from acr_warehouse.catalog.compositions import compositions
from acr_warehouse.lenses.answer import answer_many
from acr_warehouse.lenses.registry import LENSES
from tests.support.receipts import DAY, HOUR, SECOND, at_utc, receipt

NOW = at_utc("2025-03-12T12:30:00")
# Nine o'clock that morning.
T = at_utc("2025-03-12T09:00:00")
WEEK_START = at_utc("2025-03-05T12:00:00")
BASH, EDIT, READ = "platform:bash", "platform:fs-edit", "platform:fs-read"


class Subject:
    def __init__(self, server):
        self.server, self.agent = server, server.new_agent()
        self.id, self.send = self.agent.id, self.agent.send

    @property
    def shard(self):
        return self._in_catalog().shard

    def lens(self, name, now=NOW, **parameters):
        return self.lenses([name], now, **parameters)[name]

    def lenses(self, names=LENSES, now=NOW, **parameters):
        parameters = {key: str(value) for key, value in parameters.items()}
        lenses = [LENSES[name] for name in names]
        return answer_many(self.server.warehouse, lenses, self._in_catalog(), parameters, now)

    def _in_catalog(self):
        with self.server.warehouse.catalog.read() as connection:
            return find_agent(connection, self.id)

    def declare(self, at=NOW - 30 * DAY, *, origin=None, last_seen=NOW, source=None, **composition):
        """With an origin it is the hook's, as `host:project`."""
        source = source or ("mcp_observed" if origin else "agent_reported")
        body = {"composition": composition, "composition_source": source, "origin": origin}
        saved = self.agent.post("/api/v1/composition/update", body)
        dated = compositions.update().where(compositions.c.id == int(saved["snapshot_id"]))
        with self.server.warehouse.catalog.write() as connection:
            connection.execute(dated.values(created_at_ms=at, confirmed_at_ms=last_seen))


def call(second, target="mcp:github", status="success", ms=100, **fields):
    """A call so many seconds after T, in one session unless it names another."""
    fields = {"session_id": "s", **fields}
    return receipt(target, at=T + round(second * SECOND), status=status, duration_ms=ms, **fields)


def days_of_work(days, target=READ, each=20, last=T, **fields):
    """A session on each of the last so many days."""
    return [
        receipt(target, at=last - day * DAY + n * HOUR // each, session_id=f"day{day}", **fields)
        for day in range(days)
        for n in range(each)
    ]


def check_sums(friction):
    """What must hold between the figures of any friction answer that lists all its targets."""
    split, sinks = friction["time_split"], friction["top_targets"]
    tools, on_you = split["tools_ms"] or 0, split["waiting_on_you_ms"] or 0
    parts = tools + on_you + (split["model_ms"] or 0) + split["unattributed_ms"]
    assert parts == pytest.approx(split["total_ms"], abs=0.1)
    assert sum(sink["wall_ms"] or 0 for sink in sinks) == pytest.approx(tools, abs=0.1)
    assert sum(part or 0 for part in friction["waiting_on_you"].values()) == pytest.approx(on_you, abs=0.1)
    assert (split["host_overhead_ms"] or 0) <= split["unattributed_ms"] + 0.1
    assert (walls := [sink["wall_ms"] or 0 for sink in sinks]) == sorted(walls, reverse=True)
    for sink in sinks:
        assert (sink["wall_ms"] or 0) <= (sink["total_duration_ms"] or 0) + 0.1
        assert sum(row["wall_ms"] or 0 for row in sink["operations"]) <= (sink["wall_ms"] or 0) + 0.1


def check_card(spent, friction):
    """The card's times are those of its session's friction answer."""
    split = friction["time_split"]
    shown = spent.tools_ms, spent.active_ms, spent.waiting_on_you_ms, spent.away_ms
    told = split["tools_ms"], friction["summary"]["active_span_ms"], split["waiting_on_you_ms"] or 0
    assert shown == pytest.approx((*told, split["away_ms"]), abs=0.1)
    rows = {row["target_system_id"]: row for row in friction["top_targets"] if row["wall_ms"] is not None}
    assert spent.sinks.keys() == rows.keys()
    for name, sink in spent.sinks.items():
        timed = {
            row["operation"]: row["wall_ms"] for row in rows[name]["operations"] if row["wall_ms"] is not None
        }
        assert sink.wall_ms == pytest.approx(rows[name]["wall_ms"], abs=0.1)
        assert (sink.is_bound, sink.operation_ms) == (
            rows[name]["is_upper_bound"],
            pytest.approx(timed, abs=0.1),
        )


def pick(row, *names):
    return tuple(row[name] for name in names)


def picks(rows, *names):
    return [pick(row, *names) for row in rows]
