"""Who the agent is, how it is doing, and what it should do next."""

from typing import cast

from acr_hook.hosts.host import host_names
from acr_hook.ledger.collect import has_hooks
from acr_hook.ledger.settings import load_settings
from acr_mcp.agent import Agent, Body
from acr_mcp.answer import Answer
from acr_mcp.arguments import Scope
from acr_mcp.tools.lenses import heading
from acr_mcp.wording import is_real, known, moment, pick
from acr_sdk.answers.trouble import AdviceReport
from acr_sdk.contracts.formatting import counted
from acr_sdk.present.blocks import Chart, Facts, table_of, tables_in
from acr_sdk.present.calls import advice as advice_lens
from acr_sdk.present.presenter import SCOPE_WORDS, Presenter, caveats

_STEADY_CALLS = 10
# The best of a kind can be far down the list: an unused server saves no time, so it comes last.
_ALL_ADVICE = 1000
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
    is_hooked = _say_capture(answer.show(caveats(profile)), agent)
    has_unread, widened = _say_unread(answer, agent), ""
    if stage == "steady":
        advice = agent.lens("advice", limit=_ALL_ADVICE)
        if not is_real(advice):
            advice, widened = agent.lens("advice", scope="all", limit=_ALL_ADVICE), "with scope all "
        _say_advice(answer, advice, count=3)
        answer.show(Presenter("patterns").blocks(agent.get("patterns")))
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

    Covers the last 30 days, or all time if that is empty.
    """
    friction = agent.lens("friction", scope=scope, limit=3)
    if scope is None and not is_real(friction):
        friction = agent.lens("friction", scope="all", limit=3)
    answer = heading(f"Summary of {friction['name']}", friction)
    blocks = [
        block for block in Presenter("friction").blocks(friction) if not isinstance(block, Chart | Facts)
    ]
    answer.show(block for block in blocks if not table_of(block))
    if is_real(friction):
        advice = agent.lens(
            "advice", scope=friction["scope"], session=friction["session_id"], limit=_ALL_ADVICE
        )
        answer.show(table for name, table in tables_in(blocks).items() if name == "causes")
        _say_advice(answer, advice, count=5)
        answer.show(advice_lens.to_paste(cast(AdviceReport, advice)))
        answer.show(table for name, table in tables_in(blocks).items() if name == "sinks")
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
    if not is_real(body):
        answer.note(f"No advice yet. {body['action']}")
        return
    title = f"What to change ({SCOPE_WORDS.get(body['scope'], body['scope'])})"
    answer.show([advice_lens.top(cast(AdviceReport, body), count, title)])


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
