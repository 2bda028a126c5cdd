"""Each thing to change, its evidence, and what could not be checked."""

from acr_sdk.answers.trouble import AdviceReport, Suggestion
from acr_sdk.present import words
from acr_sdk.present.blocks import Actions, Block, Facts, Figure, Headline
from acr_sdk.present.tables import Column, Table

TITLE = "Advice"
# An agent that is told to allow a tool might edit its own permissions.
_USERS_DECISIONS = ("approval_wait", "unused_component", "composition_change")
_COLUMNS = [
    Column("Advice", "title", "title", link=words.to_target),
    Column("Evidence", "evidence", "prose"),
    Column("What to do", "action", "prose"),
    Column("Could save", "time_saved_ms", "duration", "Its gain is not a time.", "is_upper_bound"),
]


def present(body: AdviceReport) -> list[Block]:
    best = (
        max((item["time_saved_ms"] or 0, item["is_upper_bound"]) for item in body["advice"])
        if body["advice"]
        else None
    )
    saving = (
        [Figure("The best could save", best[0], kind="duration", is_bound=best[1])]
        if best and best[0]
        else []
    )
    blocks: list[Block] = [
        Headline([words.count("Things to change", body["advice_count"], "advice_count"), *saving]),
        _actions(body["advice"], body, "Advice, best first"),
    ]
    unchecked = [
        Figure(row["kind"].replace("_", " ").capitalize(), row["reason"]) for row in body["not_checked"]
    ]
    return blocks + [Facts("Not checked", unchecked)] * bool(unchecked)


def top(body: AdviceReport, count: int, title: str = "Top advice") -> Actions:
    """The best of each kind before the second of any, so that one kind cannot crowd out the rest."""
    kinds = [item["kind"] for item in body["advice"]]
    places = sorted(range(len(kinds)), key=lambda n: kinds.index(kinds[n]) != n)
    return _actions([body["advice"][n] for n in places[:count]], body, title)


def _actions(items: list[Suggestion], body: AdviceReport, title: str) -> Actions:
    rows = [{**item, "for": "user" if item["kind"] in _USERS_DECISIONS else None} for item in items]
    unchecked = ", ".join(dict.fromkeys(row["kind"].replace("_", " ") for row in body["not_checked"]))
    empty = "Nothing to change was found." + (unchecked and f" Not checked: {unchecked}.")
    return Actions(
        Table("advice", _COLUMNS, rows, empty, title=title, total=body["advice_count"], also=["for"])
    )
