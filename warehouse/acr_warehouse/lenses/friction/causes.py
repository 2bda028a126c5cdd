"""Why: the few parts of the time, and of the cost, that explain a session or a week."""

from collections import Counter
from collections.abc import Iterator, Mapping

from acr_sdk.answers.why import Cause
from acr_sdk.contracts.formatting import counted, tokens
from acr_sdk.contracts.tools import call_name
from acr_warehouse.lenses.definition import count, grouped, ms, ratio, total
from acr_warehouse.lenses.shared.delays import failed_requests
from acr_warehouse.lenses.shared.money import total_usd, usd
from acr_warehouse.lenses.shared.totals import Totals
from acr_warehouse.storage.engine import Row

_MOST, _LEAST_MS, _LEAST_USD, _LEAST_SHARE = 5, 1000, 0.01, 0.01
# No other part of a report shows these, so they are listed however they rank.
_DELAYS = ("api_error", "rate_limit", "compaction", "hook")


def by_time(totals: Totals, time: Row, delays: list[Row]) -> list[Cause]:
    """No moment is in two of them."""
    found = [*_of_model(time, delays), *_of_user(totals), *_of_tools(totals)]
    found.append(
        cause(
            "host_overhead",
            "Host overhead",
            "around calls, where no prompt was possible",
            time.get("overhead_ms"),
        )
    )
    found.sort(key=lambda one: (-(one["time_ms"] or 0), one["title"]))
    for one in found:
        one["share"] = ratio(one["time_ms"], time.get("total_ms"))
    large = [
        one for one in found if (one["time_ms"] or 0) >= _LEAST_MS and (one["share"] or 0) >= _LEAST_SHARE
    ]
    return [one for one in found if one in large[:_MOST] or one["kind"] in _DELAYS]


def cause(kind: str, title: str, detail: str, time_ms: float | None, times: int | None = None) -> Cause:
    return {
        "kind": kind,
        "title": title,
        "detail": detail,
        "target": None,
        "operation": None,
        "count": times,
        "time_ms": ms(time_ms),
        "cost_usd": None,
        "share": None,
        "is_upper_bound": False,
    }


def _of_model(time: Row, delays: list[Row]) -> Iterator[Cause]:
    kinds = grouped(delays, "turn_kind")
    spent = {kind: total(row["delay_ms"] for row in kinds[kind]) or 0 for kind in _DELAYS}
    # Some hosts say that a request failed, or that they compacted, and not for how long.
    for kind, title in (("api_error", "Back-off after API errors"), ("rate_limit", "Rate limits")):
        if rows := kinds[kind]:
            yield cause(kind, title, failed_requests(rows), spent[kind] or None, count(rows, "delay_count"))
    if times := count(kinds["compaction"], "delay_count"):
        yield cause("compaction", "Compaction", counted(times, "time"), spent["compaction"] or None, times)
    if spent["hook"] >= _LEAST_MS:
        times, events = count(kinds["hook"], "delay_count"), {row["operation"] for row in kinds["hook"]}
        title = f"Your {min(events)} hooks" if len(events) == 1 and all(events) else "Your hooks"
        yield cause("hook", title, counted(times, "run"), spent["hook"], times)
    if messages := time.get("turn_count"):
        writing = time["model_ms"] - sum(spent[kind] for kind in _DELAYS if kind != "hook")
        yield cause("model", "The model", counted(messages, "message"), max(0, writing), messages)


def _of_user(totals: Totals) -> Iterator[Cause]:
    whole = totals.whole
    if waited := whole["before_tools_ms"]:
        parts = Counter[str]()
        for row in totals.operations:
            parts[call_name(row["target_system_id"], row["operation"])] += row["before_tools_ms"] or 0
        name, most = min(parts.items(), key=lambda part: (-round(part[1]), part[0]))
        is_probable = bool(whole["probable_approval_ms"])
        title = "Approval prompts" + ", probably" * is_probable
        yield cause("approval", title, f"{most / waited:.0%} for {name}", waited) | {
            "is_upper_bound": is_probable
        }
    yield cause("question", "Questions and plans", "waiting for an answer", whole["questions_ms"])
    yield cause("refusal", "Refused calls", counted(whole["refused_count"], "call"), whole["refusals_ms"])


def _of_tools(totals: Totals) -> Iterator[Cause]:
    """A shell's programs have nothing in common, so each is a cause of its own."""
    rows = [row for target, row in totals.targets.items() if target != "platform:bash"]
    for row in (*rows, *totals.by_target.get("platform:bash", ())):
        target, operation, calls = row["target_system_id"], row["operation"], row["call_count"]
        detail = counted(calls, "call") + f", {row['failure_count']:,} failed" * bool(row["failure_count"])
        yield cause("tool", call_name(target, operation), detail, row["wall_ms"], calls) | {
            "target": target,
            "operation": operation,
            "is_upper_bound": row["gap_count"] > 0,
        }


def by_cost(rows: Mapping[str, list[Row]]) -> list[Cause]:
    """Results and the rest add up to the whole. Expiries and failures are parts of those."""
    if not (whole := total_usd(rows["session_costs"], "cost_usd")):
        return []
    targets, expiries = [row for row in rows["context_tools"] if row["is_target"]], rows["context_expiries"]
    expired, rest = count(expiries, "expiry_count"), whole - (total_usd(targets, "carry_usd") or 0)
    priced = [
        (
            cause("results", f"Results of {row['target_system_id']}", detail, None, row["result_count"])
            | {"target": row["target_system_id"]},
            row["carry_usd"],
        )
        for row in targets
        for detail in [f"{tokens(row['result_tokens'])} tokens, sent again with each later turn"]
    ]
    own = "instructions, prompts and its own output" if targets else "none of it is traced to a tool's result"
    priced += [
        (cause("model", "The model's other input and output", own, None), max(0, rest)),
        (
            cause("cache_expiry", "Cache expiry", f"after {counted(expired, 'long wait')}", None, expired),
            total_usd(expiries, "extra_usd"),
        ),
        (
            cause("failure", "Failed calls", "the turns that made them", None),
            total_usd(rows["failure_costs"], "cost_usd"),
        ),
    ]
    found = [
        one | {"cost_usd": usd(amount), "share": ratio(amount, whole)}
        for one, amount in priced
        if (amount or 0) >= max(_LEAST_USD, _LEAST_SHARE * whole)
    ]
    return sorted(found, key=lambda one: (-(one["cost_usd"] or 0), one["title"]))[:_MOST]
