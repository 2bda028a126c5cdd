"""The tools that each show one lens. Its presenter has the words, and its default window."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from pydantic import Field

from acr_hook.ledger.names import resolve_session
from acr_mcp.agent import Agent, Body
from acr_mcp.answer import Answer
from acr_mcp.arguments import (
    Category,
    Cursor,
    Limit,
    Moment,
    Outcome,
    Scope,
    Session,
    Sort,
    Source,
    Target,
    Text,
)
from acr_mcp.wording import known
from acr_sdk.answers.calls import TargetReport
from acr_sdk.contracts.zone import local_zone
from acr_sdk.errors import ACRError
from acr_sdk.present import SORTED_ROWS, WHOLE_ANSWER, presenter_modules
from acr_sdk.present.blocks import sort_blocks
from acr_sdk.present.check import check
from acr_sdk.present.presenter import Presenter, caveats, window

if TYPE_CHECKING:
    LensName = str
else:
    LensName = Literal[tuple(sorted(presenter_modules()))]
_SINKS_SHOWN, _RECEIPTS_SHOWN = 6, 10


def heading(title: str, body: Body) -> Answer:
    fields = known(body, "state", "scope", "period_start", "period_end", "timezone", "session_id")
    return Answer(f"{title}, {window(body) or f'with times in {local_zone()}'}.", **fields)


def show(agent: Agent, name: str, sort: str | None = None, limit: int | None = None, **query: Any) -> Answer:
    presenter = Presenter(name)
    limit = limit or (_RECEIPTS_SHOWN if name == "receipts" else None)  # A page cannot be cut to fit.
    body = agent.lens(name, limit=WHOLE_ANSWER if sort and presenter.scope else limit, **query)
    blocks = presenter.blocks(body)
    answer = heading(presenter.title, body).show(
        sort_blocks(blocks, sort, limit or SORTED_ROWS) if sort else blocks
    )
    answer.may_shorten = limit is None and not body.get("next_cursor")
    return answer


def get_friction_report(
    agent: Agent,
    scope: Scope | None = None,
    session: Session = None,
    since: Moment = None,
    host: Annotated[Text | None, Field(description="Only this host, such as claude-code.")] = None,
    label: Annotated[Text | None, Field(description="Only calls with this ACR_LABEL.")] = None,
    source: Source = None,
    limit: Annotated[Limit | None, Field(description="Targets to list, up to 50.")] = None,
    sort: Sort = None,
) -> Answer:
    """Why it was slow: the causes; tools, model or waiting on the user; the slowest targets; failures;
    and whether other agents see the same. Scope session is the latest session.
    """
    window = {"scope": scope, "session": _session(agent, session), "since": since}
    answer = show(
        agent, "friction", sort, limit or _SINKS_SHOWN, **window, host=host, label=label, source=source
    )
    answer.may_shorten = limit is None
    return answer


def check_target(
    agent: Agent,
    target: Annotated[Target, Field(description="Such as mcp:github or api:stripe.com.")],
    scope: Scope = "week",
) -> Answer:
    """When a tool is slow or fails: whether others see the same, whether it is over, and whether to retry."""
    body = agent.lens("target", target=target, scope=scope)
    found = check(cast(TargetReport, body))
    answer = Answer(f"{target}. {found.text}", target=target, finding=found.text, status=found.status)
    return answer.show(caveats(body))


def get_cost_report(
    agent: Agent, scope: Scope | None = None, session: Session = None, since: Moment = None
) -> Answer:
    """What the model's tokens cost at list prices: by model, project and session."""
    return show(agent, "cost", scope=scope, session=_session(agent, session), since=since)


def _session(agent: Agent, given: str | None) -> str | None:
    return given and resolve_session(agent.home, given)


def get_revealed_preference(
    agent: Agent, scope: Scope | None = None, source: Source = None, sort: Sort = None
) -> Answer:
    """Sorts your components by use: never called, not declared, rarely called, in use."""
    return show(agent, "revealed-preference", sort, scope=scope, source=source)


def get_composition_diff(
    agent: Agent,
    window_days: Annotated[int, Field(ge=1, le=30)] | None = None,
    scope: Scope | None = None,
    sort: Sort = None,
) -> Answer:
    """What you declare and do not use, and what you use and do not declare, over 1 to 30 days or a scope.

    Declare what you use with update_composition, to hear of signals about it.
    """
    return show(agent, "composition-diff", sort, window_days=window_days, scope=scope)


def get_profile(agent: Agent) -> Answer:
    """Your all-time totals, and the size of your composition."""
    return show(agent, "profile")


def get_interaction_log(
    agent: Agent,
    receipt_id: Annotated[Text | None, Field(description="Show this one in full.")] = None,
    limit: Limit = _RECEIPTS_SHOWN,
    target: Annotated[Target | None, Field(description="Such as mcp:github.")] = None,
    category: Category | None = None,
    status: Outcome | None = None,
    anomaly_only: bool = False,
    since: Moment = None,
    cursor: Cursor = None,
    sort: Sort = None,
) -> Answer:
    """Your receipts, newest first, up to 50 a page; or one in full, beside the network's baseline."""
    if not receipt_id:
        filters = {"target": target, "category": category, "status": status, "anomaly": anomaly_only or None}
        return show(agent, "receipts", sort, limit, since=since, cursor=cursor, **filters)
    if (body := agent.lens("receipts", receipt_id=receipt_id))["receipt"] is None:
        raise ACRError(f"You have no receipt {receipt_id!r}. Leave out receipt_id to list them.")
    return heading("Receipt", body).show(Presenter("receipts").blocks(body))


def get_coverage(agent: Agent, source: Source = None, sort: Sort = None) -> Answer:
    """What your receipts lack, what each gap would unlock, and how to fill it."""
    return show(agent, "coverage", sort, source=source)


def get_trend(
    agent: Agent,
    scope: Literal["day", "yesterday", "week", "month"] | None = None,
    since: Moment = None,
    until: Moment = None,
    around: Annotated[Text | None, Field(description="A mark's name: compare before it with after.")] = None,
    source: Source = None,
    sort: Sort = None,
) -> Answer:
    """What got slower, faster or less reliable against the period before, where that is more than chance."""
    return show(agent, "trend", sort, scope=scope, since=since, until=until, around=around, source=source)


def get_failure_registry(
    agent: Agent, scope: Scope | None = None, source: Source = None, sort: Sort = None
) -> Answer:
    """Which targets and operations fail, with which codes, and what that costs."""
    return show(agent, "failure-registry", sort, scope=scope, source=source)


def get_stable_corridors(
    agent: Agent, scope: Scope | None = None, source: Source = None, sort: Sort = None
) -> Answer:
    """The targets and operations that you can rely on: no failures, and steady measured times."""
    return show(agent, "stable-corridors", sort, scope=scope, source=source)


def get_compensation_signatures(
    agent: Agent,
    window: Annotated[Literal["day", "week", "month", "all"] | None, Field(description="The scope.")] = None,
    sort: Sort = None,
) -> Answer:
    """Sequences of calls that you repeat, and what you do after a failure: likely workarounds."""
    return show(agent, "compensation", sort, scope=window)


def get_lens(
    agent: Agent,
    lens: LensName,
    scope: Scope | None = None,
    since: Moment = None,
    until: Moment = None,
    session: Session = None,
    target: Annotated[Target | None, Field(description="For the target and receipts lenses.")] = None,
    split: Literal["host", "label", "project"] | None = None,
    limit: Limit | None = None,
    sort: Sort = None,
) -> Answer:
    """Any lens by its name, such as sessions, timeline, target or advice."""
    return show(
        agent,
        lens,
        sort,
        limit,
        scope=scope,
        since=since,
        until=until,
        session=_session(agent, session),
        target=target,
        split=split,
    )
