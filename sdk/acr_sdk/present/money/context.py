"""What carrying each tool's results cost, what sessions start with, and what cache expiry cost."""

from acr_sdk.answers.cost import ContextReport
from acr_sdk.contracts.formatting import counted, money, percent
from acr_sdk.present import words
from acr_sdk.present.blocks import Block, Figure, Headline
from acr_sdk.present.money import NO_PRICE, priced
from acr_sdk.present.tables import Column, Table

TITLE = "Context"
_TOOLS = [
    words.TREE,
    Column("Cost to carry", "carry_cost_usd", "money", NO_PRICE),
    Column("Of all input", "share_of_input", "share"),
    Column("Results", "result_count", "number"),
    Column("Tokens", "result_tokens", "tokens"),
    Column("Largest", "largest_tokens", "tokens"),
    Column("Sent in all", "carried_tokens", "tokens", is_minor=True),
]
_STARTS = [
    Column("Host", "host"),
    Column("Project", "project"),
    Column("Sessions", "session_count", "number"),
    Column("Median", "median_tokens", "tokens"),
    Column("Largest", "largest_tokens", "tokens", is_minor=True),
]
_EXPIRIES = [
    Column("Session", "session_id", link=words.to_session),
    Column("Project", "project"),
    Column("Times", "expiry_count", "number"),
    Column("Sent again", "resent_tokens", "tokens"),
    Column("Extra cost", "cost_usd", "money", NO_PRICE),
]


def present(body: ContextReport) -> list[Block]:
    totals, count = body["totals"], body["expiry_count"]
    share = f"{percent(totals['share_of_cost'])} of {money(body['cost_usd'])}"
    no_sizes = "No result with a known size was sent to the model."
    figures = [
        Figure(
            "Carrying tool results",
            totals["carry_cost_usd"],
            share,
            NO_PRICE if body["targets"] else no_sizes,
            kind="money",
            key="carry_cost_usd",
        ),
        Figure(
            "A session starts with",
            body["median_start_tokens"],
            "tokens, at the median",
            "No session began in this window.",
            kind="tokens",
            key="median_start_tokens",
        ),
        priced(
            "Cache expiry", body["expiry_cost_usd"], "expiry_cost_usd", f"after {counted(count, 'long wait')}"
        ),
    ]
    carrying = (
        "A result is sent again with every later message, until compaction. Its tokens are estimated from "
        f"its size. {body['note']}"
    )
    title = "What fills the context, dearest first"
    blocks: list[Block] = [
        Headline(figures),
        Table(
            "tools", _TOOLS, body["targets"], no_sizes, title=title, note=carrying, total=body["target_count"]
        ),
    ]
    if body["starts"]:
        note = (
            "The system prompt, tool definitions, memory files and first prompt. Every message carries them."
        )
        blocks.append(
            Table("starts", _STARTS, body["starts"], title="Tokens at a session's start", note=note)
        )
    if body["expiries"]:
        note = "After 5 idle minutes, or an hour with the longer cache, the whole context is billed as new."
        blocks.append(Table("expiries", _EXPIRIES, body["expiries"], title="Cache expiry", note=note))
    return blocks
