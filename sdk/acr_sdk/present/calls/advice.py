"""Each thing to change, its evidence, the rules to paste, and what could not be checked."""

from collections.abc import Iterable
from typing import cast

from acr_sdk import allow
from acr_sdk.allow.local import still_needed
from acr_sdk.answers.trouble import Advice, AdviceReport, ProposedRule, Suggestion
from acr_sdk.contracts.tools import call_name
from acr_sdk.present import Body, words
from acr_sdk.present.blocks import Actions, Block, Code, Facts, Figure, Headline, Link, Note
from acr_sdk.present.tables import Column, Ref, Row, Table

TITLE = "Advice"
# An agent that is told to allow a tool might edit its own permissions.
_USERS_DECISIONS = ("approval_wait", "unused_component", "composition_change", "slow_hook")
_PAGES = {"unused_component": "composition", "oversized_result": "context"}


def _to_evidence(row: Row) -> Ref | None:
    if row["kind"] == "failing_operation":
        return words.to_failures(row)
    return Ref(_PAGES[row["kind"]]) if row["kind"] in _PAGES else words.to_target(row)


_COLUMNS = [
    Column("Advice", "title", "title", link=_to_evidence),
    Column("Evidence", "evidence", "prose"),
    Column("What to do", "action", "prose"),
    Column("Could save", "time_saved_ms", "duration", "Its gain is not a time.", "is_upper_bound"),
    Column("Could spare", "cost_saved_usd", "money"),
]
_THEN_MARK = 'Run `acr mark "what I changed"`, and later `acr report trend --around "what I changed"`.'


def present(body: AdviceReport) -> list[Block]:
    best = max(
        ((item["time_saved_ms"] or 0, item["is_upper_bound"]) for item in body["advice"]), default=(0, False)
    )
    saving = [Figure("The best could save", best[0], kind="duration", is_bound=best[1])] * bool(best[0])
    blocks: list[Block] = [
        Headline([words.count("Things to change", body["advice_count"], "advice_count"), *saving]),
        _actions(body["advice"], body, "Advice, best first"),
        *to_paste(body),
    ]
    if decided := body.get("already_decided"):
        blocks.append(
            Note("info", "Left out", f"Your settings already have a rule for {', '.join(decided)}.")
        )
    if any(item["kind"] != "incident" for item in body["advice"]):
        blocks.append(Note("info", "To see whether a change helps", _THEN_MARK))
    unchecked = [
        Figure(row["kind"].replace("_", " ").capitalize(), row["reason"]) for row in body["not_checked"]
    ]
    return blocks + [Facts("Not checked", unchecked)] * bool(unchecked)


def top(body: AdviceReport, count: int, title: str = "What to change") -> Actions:
    """The best of each kind before the second of any, so that one kind cannot crowd out the rest."""
    changes = [item for item in body["advice"] if item["kind"] != "incident"]
    kinds = [item["kind"] for item in changes]
    places = sorted(range(len(kinds)), key=lambda n: kinds.index(kinds[n]) != n)
    return _actions([changes[n] for n in places[:count]], body, title)


def incidents(body: AdviceReport) -> list[Note]:
    """What `top` leaves out: trouble that is everybody's asks for no change."""
    return [
        Note(
            "info" if item["figures"]["status"] == "recovered" else "warning",
            item["title"],
            item["evidence"],
            [Link("Incidents", Ref("network", anchor="incidents"))],
        )
        for item in body["advice"]
        if item["kind"] == "incident"
    ]


def to_paste(body: AdviceReport) -> list[Code]:
    return [
        Code(
            f"For {one['host_title']}, in {allow.place(one['file'], one['projects'])}",
            one["text"],
            one["note"],
        )
        for one in body["snippets"]
    ]


def for_this_machine(body: Body) -> Body:
    """Without the rules that the user's settings have already. Only their own machine can tell."""
    advice = cast(Advice, body)
    if not advice.get("rules"):
        return body
    needed = {_key(rule): still_needed(p) for rule in advice["rules"] if (p := _proposal(rule))}
    items: list[Suggestion] = []
    for item in advice["advice"]:
        if not (rule := item["rule"]):
            items.append(item)
        elif proposal := needed.get(_key(rule)):
            described = allow.described(proposal, rule["target"], rule["operation"])
            items.append(item | {"rule": described, "action": allow.instruction(proposal)})
    kept = [(rule, proposal) for rule in advice["rules"] if (proposal := needed.get(_key(rule)))]
    decided = [rule for rule in advice["rules"] if not needed.get(_key(rule))]
    return {
        **body,
        "advice": items,
        "advice_count": advice["advice_count"] - len(decided),
        "rules": [allow.described(proposal, rule["target"], rule["operation"]) for rule, proposal in kept],
        "snippets": allow.snippets(proposal for _, proposal in kept),
        "already_decided": list(dict.fromkeys(call_name(r["target"], r["operation"]) for r in decided)),
    }


def _proposal(rule: ProposedRule) -> allow.Proposal | None:
    """Proposed afresh, so that no server can have its own text pasted."""
    return allow.propose(rule["host"], rule["target"], rule["operation"], rule["projects"])


def _key(rule: ProposedRule) -> tuple[str, str, str | None]:
    return rule["host"], rule["target"], rule["operation"]


def _actions(items: Iterable[Suggestion], body: AdviceReport, title: str) -> Actions:
    rows = [{**item, "for": "user" if item["kind"] in _USERS_DECISIONS else None} for item in items]
    unchecked = ", ".join(dict.fromkeys(row["kind"].replace("_", " ") for row in body["not_checked"]))
    empty = "Nothing to change was found." + (unchecked and f" Not checked: {unchecked}.")
    return Actions(
        Table("advice", _COLUMNS, rows, empty, title=title, total=body["advice_count"], also=["for"])
    )
