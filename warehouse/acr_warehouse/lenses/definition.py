"""What a lens is: SQL over the fact tables, and a function that words its rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from acr_sdk.answers import F, Figures
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.catalog.compositions import Snapshot
from acr_warehouse.lenses.query import LensQuery, Window
from acr_warehouse.states import Body as Body
from acr_warehouse.states import insufficient as insufficient
from acr_warehouse.storage.engine import Row
from acr_warehouse.storage.step import Table
from acr_warehouse.storage.warehouse import Warehouse

R = TypeVar("R", bound=Mapping[str, Any])


@dataclass(frozen=True)
class Evidence:
    """All that a lens may know when it words its answer for one agent."""

    # For the network's tables, where a lens needs them before it ranks.
    warehouse: Warehouse
    agent: Agent
    query: LensQuery
    window: Window
    # The agent's rows of each of the lens's SQL files, in the file's order. Other lenses share them.
    rows: Mapping[str, list[Row]]
    compositions: Sequence[Snapshot]
    # Calls in the window that are archived, and that this lens leaves out.
    archived_count: int = 0

    @property
    def sees_all_of_a_host(self) -> bool:
        """Under any narrower filter, a component without calls may be in use elsewhere."""
        return self.query.filters.keys() <= {"host"} and not self.window.session_id

    def row(self, query: str) -> Row:
        """The row of a query that has one for each agent, or nothing if the agent has no calls."""
        return next(iter(self.rows[query]), {})


@dataclass(frozen=True)
class Lens:
    # As in the route and in `acr report`.
    name: str
    description: str
    # SQL files, from the lens's folder or `shared`, whose rows have an `agent_id`. `compute.py` says what
    # they can read. Only the tables and columns that they name are read.
    queries: tuple[str, ...]
    assemble: Callable[[Evidence], Figures]
    default_scope: str = "day"
    # The lists that `limit` shortens, each with its default length. `a.b` is the list `b` of each row of `a`.
    limits: Mapping[str, int] = field(default_factory=dict)
    # Parameters of its own, with their descriptions.
    parameters: Mapping[str, str] = field(default_factory=dict)
    # Rewrites a request, for parameters that are a filter or another way to give the window.
    prepare: Callable[[LensQuery], LensQuery] = lambda query: query
    # The window that a parameter of its own gives, if one does.
    window: Callable[[Warehouse, Agent, LensQuery, int], Window | None] = lambda *_: None
    # Further values for its SQL.
    values: Callable[[LensQuery, Window], dict[str, Any]] = lambda query, window: {}
    # Moments that its SQL compares `from_ms` with. A day that one runs through is read from its calls.
    cuts: Callable[[Window], Iterable[int]] = lambda window: ()
    # A column that it narrows to the most called value, where the request left it open.
    focus: str | None = None
    # It also reads the period before its window: see `compared_periods`.
    looks_back: bool = False
    # Those of `queries` that `acr sql` also offers, as views over every agent's last 7 days.
    published: tuple[Table, ...] = ()
    # Adds what changes without the agent: the network's figures.
    enrich: Callable[[Warehouse, Agent, Window, Body], None] | None = None
    uses_compositions: bool = False
    # What it loses on the days that 0.1.0 archived. None: its SQL finds nothing of them.
    first_format_note: str | None = None

    @property
    def table(self) -> str:
        return f"lens_{self.name.replace('-', '_')}"


def lacking(figures: F, why: Body) -> F:
    """The same figures, in the state that `insufficient` or `no_calls` gave."""
    return cast(F, {**figures, **why})


def no_calls(evidence: Evidence) -> Body:
    if evidence.archived_count:
        return insufficient(
            f"All {evidence.archived_count:,} calls in this window are archived, and this needs single "
            "calls. The `friction` lens still counts them by day."
        )
    if filters := evidence.query.filters:
        asked = ", ".join(f"{name.removesuffix('_system_id')}={v or '(none)'}" for name, v in filters.items())
        steps = ["drop the filter"] * (filters.keys() != {"target_system_id"})
        steps += ["widen the scope"] * (evidence.window.scope != "all")
        step = ", or ".join(steps).capitalize() or "The `friction` lens lists the targets that have calls"
        return insufficient(f"No call in this window has {asked}. {step}.")
    if evidence.window.session_id:
        return insufficient("No calls in that session. The `sessions` lens lists those that have some.")
    if evidence.window.scope == "all":
        return insufficient("No calls are recorded yet. Run `acr init`, then use your agent.")
    return insufficient("No calls in this window. Try scope `all`, or run `acr doctor` if you expected some.")


def ms(value: float | None) -> float | None:
    """Rounded to the microsecond, so that the order of a sum never shows in an answer."""
    if value is None:
        return None
    if value == (whole := int(value)):
        return whole  # Most are, and rounding is the larger part of wording an answer.
    rounded = round(float(value), 3)
    return int(rounded) if rounded.is_integer() else rounded


def ratio(part: float | None, whole: float | None) -> float | None:
    return None if part is None or not whole else round(part / whole, 6)


def total(values: Iterable[float | None]) -> float | None:
    """The sum of what is known, or None if nothing is."""
    known = [value for value in values if value is not None]
    return ms(sum(known)) if known else None


def grouped(rows: Iterable[Row], column: str) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = defaultdict(list)
    for row in rows:
        groups[row[column]].append(row)
    return groups


def count(rows: Iterable[Row], column: str = "call_count") -> int:
    return sum(row[column] for row in rows)


def ranked(items: Iterable[R], *, by: str, name: str) -> list[R]:
    """Largest first, in an order that does not depend on the order of the rows."""
    return sorted(
        items, key=lambda item: (-(item[by] or 0), -item.get("interaction_count", 0), item[name] or "")
    )
