"""The split of time, the sinks, the failures, and what could not be seen."""

from collections.abc import Iterator
from dataclasses import replace

from acr_sdk.answers.friction import FrictionReport, Sink
from acr_sdk.contracts.formatting import counted, duration, money, number, of_active_time, percent, waits
from acr_sdk.present import why, words
from acr_sdk.present.blocks import Block, Chart, Facts, Figure, Headline
from acr_sdk.present.tables import Column, Ref, Row, Table, Tone

TITLE = "Friction"
_VERDICT_TONES: dict[str | None, Tone] = {"your_setup": "bad", "network_wide": "warn", "better": "good"}
_UNSEEN = {
    "total_tokens_used": "Tokens",
    "queue_wait_ms": "Queue wait",
    "explicit_retries": "Reported retries",
    "chain_analysis": "Chains",
}
# For each part of the time.
_EVIDENCE = {"tools": Ref("targets"), "human": words.to_sessions("waiting_on_you_ms")}
_SUBAGENTS = [
    Column("Subagent type", "subagent_type", why="The host did not name the type."),
    replace(words.CALLS, title="Runs"),
    words.FAILED,
    Column("Ran for", "total_duration_ms", "duration", "They ran in the background, or had no end."),
]


def present(body: FrictionReport) -> list[Block]:
    summary, reasons = body["summary"], body["not_available"]
    blocks: list[Block] = [*why.tables(body), _headline(body), _time_split(body)]
    if not summary["total_interactions"]:
        return blocks
    blocks.append(sinks(body["top_targets"], summary["target_count"]))
    if body["delegation"]:
        note = "Every run counts here. Its own calls, if they were recorded, are among the sinks."
        blocks.append(Table("subagents", _SUBAGENTS, body["delegation"], title="Subagents", note=note))
    unseen = [Figure(label, None, why=reasons[key]) for key, label in _UNSEEN.items() if key in reasons]
    facts = [
        Facts("Against the network", list(_network(body["top_targets"]))),
        Facts("Failures and overhead", list(_costs(body))),
        Facts("Not visible", unseen, is_minor=True),
    ]
    return blocks + [block for block in facts if block.figures]


def _headline(body: FrictionReport) -> Headline:
    summary, split, reasons = body["summary"], body["time_split"], body["not_available"]
    waited, is_bound = summary["total_wait_time_ms"], summary["is_upper_bound"]
    spread = [counted(summary["session_count"], "session")] if summary["session_count"] > 1 else []
    top = next((row["target_system_id"] for row in body["top_targets"] if row["wall_ms"]), "")
    return Headline(
        [
            Figure(
                "Waiting on tools",
                waited,
                of_active_time(waited, summary["active_span_ms"], is_bound),
                reasons.get("total_wait_time_ms", ""),
                kind="duration",
                is_bound=is_bound,
                link=_EVIDENCE["tools"],
                key="total_wait_time_ms",
            ),
            words.tool_calls(
                summary["total_interactions"],
                ", ".join([*spread, counted(summary["target_count"], "target")]),
            ),
            words.visible_failures(
                summary["total_failures"], summary["failure_rate"], summary["hidden_status_count"]
            ),
            Figure(
                "Waiting on you",
                split["waiting_on_you_ms"],
                waits(**body["waiting_on_you"]) or "questions, approvals and refusals",
                reasons.get("waiting_on_you_ms", ""),
                kind="duration",
                link=_EVIDENCE["human"],
                key="waiting_on_you_ms",
            ),
        ],
        [
            Figure("Model", split["model_ms"], why=reasons.get("model_ms", ""), kind="duration"),
            Figure("Failure rate", summary["failure_rate"], why=words.NO_OUTCOME, kind="percent"),
            Figure("Top sink", top),
        ],
    )


def _time_split(body: FrictionReport) -> Chart:
    split, reasons = body["time_split"], body["not_available"]
    parts = (
        ("Tools", "tools", split["tools_ms"], split["tools_share"]),
        ("Model", "model", split["model_ms"], split["model_share"]),
        ("Waiting on you", "human", split["waiting_on_you_ms"], split["waiting_on_you_share"]),
        ("Unattributed", "other", split["unattributed_ms"], split["unattributed_share"]),
    )
    rows = [
        {"part": part, "colour": colour, "duration_ms": ms, "share": share}
        | {"is_upper_bound": colour == "tools" and split["is_upper_bound"]}
        for part, colour, ms, share in parts
    ]
    keys = ("total_wait_time_ms", "model_ms", "waiting_on_you_ms")
    why = " ".join(reasons[key] for key in keys if key in reasons) or words.NO_TIMING
    columns = [
        Column("Part", "part", link=lambda row: _EVIDENCE.get(row["colour"], words.to_sessions("active_ms"))),
        Column("Time", "duration_ms", "duration", why, "is_upper_bound"),
        Column("Share", "share", "share", why, "is_upper_bound"),
    ]
    notes = []
    if split["unattributed_ms"]:
        is_model_unseen = split["model_ms"] is None or split["sessions_without_model_time"]
        who = "the model or the user" if is_model_unseen else "the user reading or typing"
        overhead = split["host_overhead_ms"] or 0
        around = f", and {duration(overhead)} of the host's overhead around them" if overhead >= 1000 else ""
        has_untimed = split["tools_ms"] is None and body["summary"]["total_interactions"]
        where = "holds the untimed calls, and what lies between them" if has_untimed else "lies between calls"
        notes.append(f"Unattributed time {where}: {who}{around}.")
    if split["away_ms"]:
        notes.append(
            f"Away for another {duration(split['away_ms'])}, in no total: waits count up to 10 minutes."
        )
    note = " ".join(notes)
    return Chart(Table("time", columns, rows, title="Where the time went", note=note, width=5), "split")


def sinks(targets: list[Sink], total: int = 0, title: str = "Top sinks") -> Table:
    rows: list[Row] = [
        {
            **words.timings(target),
            "target": target["target_system_id"],
            "operations": list(map(words.timings, target["operations"])),
            "verdict": (network := target.get("network")) and network["verdict"],
            "network": network and network["verdict_text"],
        }
        for target in targets
    ]
    verdict = Column("Against the network", "network", "badge", tone=_verdict_tone)
    note = words.gap_note(any(target["is_upper_bound"] for target in targets))
    if any(target["operation_count"] > len(target["operations"]) for target in targets):
        note = f"A target's smallest operations are only in the target lens. {note}".strip()
    columns = [words.TREE, *words.TIMINGS, verdict]
    return Table(
        "sinks", columns, rows, shown=400, title=title, note=note, total=total, also=["total_duration_ms"]
    )


def _verdict_tone(row: Row) -> Tone:
    return _VERDICT_TONES.get(row.get("verdict"), "quiet")


def _network(targets: list[Sink]) -> Iterator[Figure]:
    """Without a verdict, a difference rests on too few calls to be worth acting on."""
    shared = {row["target_system_id"]: network for row in targets if (network := row.get("network"))}
    for target, network in shared.items():
        incident, parts = network["incident"], []
        if network["verdict"] not in (None, "consistent"):
            parts.append(f"{network['summary']}: {network['verdict_text']}")
        if incident and (incident["is_recent"] or network["verdict"] == "network_wide"):
            parts.append(f"It {incident['text']}")
        yield from [Figure(target, ". ".join(parts))] if parts else []
    if alone := [target for target, network in shared.items() if network["state"] != "real"]:
        yield Figure("You are the baseline", f"on {', '.join(alone)}", key="baseline")


def _costs(body: FrictionReport) -> Iterator[Figure]:
    summary, retries, chains = body["summary"], body["retry_overhead"], body["chain_analysis"]
    is_bound, tax = summary["is_upper_bound"], summary["shadow_tax"]
    if summary["total_failures"]:
        codes = {row["error_code"]: row["count"] for row in body["by_error_code"][:4]}
        spent = tax["failed_call_ms"]
        yield Figure("In failed calls", spent, kind="duration", is_bound=is_bound, key="failed_call_ms")
        yield from [Figure("Codes", codes, key="error_codes")] if codes else []
    outcomes = summary["outcomes"]
    if unfinished := {name: n for name in ("refused", "interrupted", "unknown") if (n := outcomes[name])}:
        yield Figure("Not counted as failures", unfinished, key="not_failures")
    if retries["total_retries"]:
        kinds = {"reported": retries["explicit_retries"], "inferred": retries["implicit_retries"]}
        counts = " and ".join(f"{n:,} {kind}" for kind, n in kinds.items() if n)
        cost = retries["total_wasted_ms"]
        data = {"retries": {**kinds, "cost_ms": cost}}
        price = f" and {money(retries['cost_usd'])}" if retries["cost_usd"] else ""
        yield Figure("Retries", f"{counts}, costing {duration(cost, is_bound)}{price}", data=data)
    if summary["queue_wait_ms"] is not None:
        yield Figure("Queue wait", summary["queue_wait_ms"], kind="duration", key="queue_wait_ms")
    if chains:
        yield Figure(
            "Chains", f"{chains['chain_count']:,}, of {chains['avg_chain_length']:.1f} calls on average"
        )
    if tax["total_ms"]:
        share = percent(tax["percentage_of_wait"])
        yield Figure("Shadow tax", f"{share} of tool time went on failures, reported retries and queues")
    if summary["total_tokens_used"] is not None:
        wasted, read = summary["wasted_tokens"], summary["cache_read_tokens"]
        tokens = words.count("Tokens", summary["total_tokens_used"], "total_tokens_used")
        notes = [f"{number(wasted)} on failed calls"] * (wasted is not None)
        notes += [f"not counting {number(read)} read from the cache"] * bool(read)
        yield replace(tokens, note=f"({'; '.join(notes)})" * bool(notes), data={"wasted_tokens": wasted})
