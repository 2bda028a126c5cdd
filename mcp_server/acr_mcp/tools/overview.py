"""Who the agent is, how it is doing, and what it should do next."""

from acr_hook.hosts.host import host_names
from acr_hook.ledger.settings import load_settings
from acr_hook.proxy.recorder import has_hooks
from acr_mcp.agent import Agent, Body
from acr_mcp.answer import Answer, Row
from acr_mcp.arguments import Scope
from acr_mcp.wording import (
    GAP_NOTE,
    heading,
    is_real,
    known,
    moment,
    pattern_row,
    pick,
    say_totals,
    sink_row,
)
from acr_sdk.formatting import counted, duration

_STEADY_CALLS = 10
# The best of a kind can be far down the list: an unused server saves no time, so it comes last.
_ALL_ADVICE = 1000
# An agent that is told to allow a tool might edit its own permissions.
_USERS_DECISIONS = ("approval_wait", "unused_component", "composition_change")
_ADVANCED_TOOLS = "trends, failures, coverage, composition, watches, the network and skills"


def orient_me(agent: Agent) -> Answer:
    """Start here. Says what ACR has recorded for you, what you should change, and which tool to call next."""
    profile = agent.lens("profile")
    calls, last = profile["counts"]["total_receipts"], profile["counts"]["last_signal_at"]
    stage = "steady" if calls >= _STEADY_CALLS else "some_data" if calls else "new"
    recorded = (
        f"{counted(calls, 'call')} recorded, the last at {moment(last)}" if calls else "no calls recorded"
    )
    answer = Answer(
        f"You are {profile['name']} ({profile['agent_id']}): {recorded}.",
        **pick(profile, "agent_id", "name"),
        stage=stage,
        total_interactions=calls,
        last_call_at=last,
    )
    is_hooked = _say_capture(answer, agent)
    has_unread, widened = _say_unread(answer, agent), ""
    if stage == "steady":
        advice = agent.lens("advice", scope="week", limit=_ALL_ADVICE)
        if not is_real(advice):
            advice, widened = agent.lens("advice", scope="all", limit=_ALL_ADVICE), "with scope all "
        _say_advice(answer, advice, count=3)
        answer.add_list("patterns", "Noticed", agent.get("patterns")["patterns"], pattern_row)
    if has_unread:
        tool, why = "get_notifications", "to read the signals about components that you use"
    elif stage == "new" and is_hooked:
        tool, why = "get_friction_report", "once you have done some work"
    elif stage == "new":
        tool, why = "log_interaction", "after each external call"
    elif stage == "some_data":
        tool, why = "get_friction_report", f"for a first look; advice starts at {_STEADY_CALLS} calls"
    else:
        tool, why = "get_friction_report", f"{widened}to see where the time goes"
    answer.say(f"Next: call {tool} {why}.", next_tool=tool, next_reason=why)
    _note_set_up(answer, agent)
    return answer


def summarize_my_agent(agent: Agent, scope: Scope | None = None) -> Answer:
    """One screen: your calls, failures and top time sinks, and ranked advice with its evidence.

    Covers the last week, or all time if that is empty.
    """
    friction = agent.lens("friction", scope=scope or "week", limit=3)
    if scope is None and not is_real(friction):
        friction = agent.lens("friction", scope="all", limit=3)
    answer = heading(f"Summary of {friction['name']}", friction)
    if is_real(friction):
        summary = friction["summary"]
        say_totals(answer, summary)
        advice = agent.lens(
            "advice", scope=friction["scope"], session=friction["session_id"], limit=_ALL_ADVICE
        )
        _say_advice(answer, advice, count=5)
        sinks = friction["top_targets"]
        answer.add_list("sinks", "Top sinks", sinks, lambda row: sink_row(row, 2), summary["target_count"])
        if summary["is_upper_bound"]:
            answer.note(GAP_NOTE)
    _say_unread(answer, agent)
    return answer


def get_my_agent(agent: Agent) -> Answer:
    """Your identity in ACR, and where your receipts go."""
    me = agent.get("")
    remote = agent.connection.remote_url
    # A URL can hold a key as its password.
    server = remote and remote.partition("://")[2].partition("/")[0].rpartition("@")[2]
    answer = Answer(
        f"You are {me['name']} ({me['agent_id']}): provider {me['provider_class']}, {me['status']}, "
        f"registered {moment(me['created_at'])}.",
        **pick(me, "agent_id", "name", "provider_class", "status", "created_at"),
        **known(me, "operational_domain"),
    )
    answer.say(
        f"Receipts go to the server at {server}." if server else "Receipts stay on this machine.",
        server=server or "embedded",
    )
    answer.note("The user can open your dashboard with `acr open`.")
    _note_set_up(answer, agent)
    return answer


def _say_advice(answer: Answer, body: Body, count: int) -> None:
    window = {"week": " (last 7 days)", "all": " (all time)"}.get(body["scope"], "")
    if not is_real(body):
        answer.note(f"No advice yet. {body['action']}")
    elif not body["advice"]:
        unchecked = ", ".join(one["kind"].replace("_", " ") for one in body["not_checked"])
        answer.note(f"Nothing to change was found{window}." + (unchecked and f" Not checked: {unchecked}."))
    # The best of each kind comes first, or one kind could crowd out what the agent itself can change.
    kinds = [one["kind"] for one in body["advice"]]
    ranked = sorted(enumerate(body["advice"]), key=lambda item: kinds.index(item[1]["kind"]) != item[0])
    shown = [one for _, one in ranked[:count]]
    answer.add_list("advice", f"What to change{window}", shown, _advice_row, body["advice_count"])
    if any(one["kind"] in _USERS_DECISIONS for one in shown):
        answer.note(
            "Pass on the advice that is for the user. Do not change permissions or settings yourself."
        )


def _advice_row(advice: Body) -> Row:
    saved, is_for_user = advice["time_saved_ms"], advice["kind"] in _USERS_DECISIONS
    line = f"{advice['title']}. {advice['evidence']} {advice['action']}"
    line += "" if saved is None else f" Would have saved {duration(saved, advice['is_upper_bound'])}."
    fields = {
        **pick(advice, "title", "evidence", "action"),
        **known(advice, "time_saved_ms", "is_upper_bound"),
    }
    return (f"For the user: {line}", {"for": "user", **fields}) if is_for_user else (line, fields)


def _say_capture(answer: Answer, agent: Agent) -> bool:
    """An agent cannot see its own hooks, and so cannot tell whether to log its calls."""
    is_hooked = agent.host is not None and has_hooks(agent.home, agent.host)
    if is_hooked:
        answer.say("Hooks record your calls, so you need not log them.", has_hooks=True)
    else:
        answer.say(
            "ACR knows of no hooks in this client: log the calls that it should count.", has_hooks=False
        )
        if agent.host in host_names():
            answer.note("The user can run `acr init`, which installs the hooks and imports past sessions.")
    return is_hooked


def _say_unread(answer: Answer, agent: Agent) -> bool:
    unread = agent.get("notifications", limit=1)["unread_count"]
    answer.say(f"{counted(unread, 'unread notification')}.", unread_count=unread)
    return bool(unread)


def _note_set_up(answer: Answer, agent: Agent) -> None:
    if load_settings(agent.home).paused_since is not None:
        answer.note("The user has paused capture, so new calls are not recorded.")
    if agent.is_advanced:
        answer.note(f"The advanced tools are on (ACR_ADVANCED=1): {_ADVANCED_TOOLS}.")
    else:
        answer.note(f"ACR_ADVANCED=1 in this server's settings adds advanced tools for {_ADVANCED_TOOLS}.")
