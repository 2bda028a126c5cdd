"""Advice on an operation that keeps failing, unless the network says that it fails for everyone."""

from acr_sdk.allow.grants import PROJECT_COMMANDS
from acr_sdk.answers.friction import AgainstNetwork
from acr_sdk.contracts.formatting import counted, duration, percent
from acr_sdk.contracts.tools import call_name
from acr_warehouse.lenses.advice.item import LEAST_MS, LEAST_USD, Findings, Item, NotChecked, Seen, recurring
from acr_warehouse.lenses.definition import count, ms
from acr_warehouse.lenses.shared.money import usd
from acr_warehouse.storage.engine import Row

_LEAST_SHARE, _LEAST_DEAR_FAILURES = 0.15, 5
# When a test or a script fails, that is its answer. Only its not running at all is a fault of the set-up.
_ANSWERING = (*PROJECT_COMMANDS, None, "other", "shell script", "shell loop", "source")
_MISSING = "Install it, or put the command that works in the agent's instructions."
_TOO_SLOW = "Tell the agent in its instructions to give it a longer timeout, or to run it in the background."
_NOT_RUN = {"exit_126": _MISSING, "exit_127": _MISSING, "exit_124": _TOO_SLOW, "timeout": _TOO_SLOW}
_ARGUMENTS = "It refuses what the agent asks for: put a call that works in the agent's instructions."
_BY_CODE = {
    **dict.fromkeys(("401", "403"), "Renew its credentials, or give them the scope that it needs."),
    **dict.fromkeys(("400", "404", "422"), _ARGUMENTS),
    "429": "You are over its rate limit: raise the quota, or tell the agent to make fewer, larger requests.",
    "timeout": "Raise its timeout, or tell the agent to ask for less at a time.",
}
_LOCAL = "See what the failures share, and tell the agent in its instructions how to avoid it."
_AS_FOR_OTHERS = (
    "It fails about as often for others, so your set-up is not the cause: give the agent another way."
)
_ELSE = "Check its credentials, version and limits, and the arguments that the agent gives it."


def failing_operations(seen: Seen) -> Findings:
    if not seen.totals.whole["completed_count"]:
        yield NotChecked("No call has a known outcome.")
    kinds: dict[tuple[str, str | None], list[Row]] = {}
    for row in seen.evidence.rows["advice_failures"]:
        target, operation = row["target_system_id"], row["operation"]
        if target != "platform:bash" or operation not in _ANSWERING or row["code"] in _NOT_RUN:
            kinds.setdefault((target, operation), []).append(row)
    costs = {
        (r["target_system_id"], r["operation"]): r["cost_usd"] for r in seen.evidence.rows["failure_costs"]
    }
    for own in seen.totals.operations:
        target, operation = own["target_system_id"], own["operation"]
        rows, network = kinds.get((target, operation)), seen.network.get(target)
        if not rows or (network and _is_everybodys(network, seen.totals.targets[target])):
            continue
        failures, reported, guessed = (count(rows, f"{n}_count") for n in ("failure", "reported", "inferred"))
        # A reported retry stands for an attempt that failed and left no receipt.
        failed, attempts = failures + reported, own["completed_count"] + reported
        lost_ms = seen.totals.at_most_its_time(target, operation, count(rows, "lost_ms")) or 0
        saved_ms = recurring(lost_ms, count(rows), [one for row in rows for one in row["durations"] or ()])
        # Each failure also wasted the turn that made it. All of them are priced together.
        cost_usd = costs.get((target, operation), 0) * failures / max(1, own["failure_count"])
        code, is_bound = rows[0]["code"], any(row["is_upper_bound"] for row in rows)
        action = _action(target, code, network)
        # Every agent fumbles a local call now and then, and no setting would stop that.
        is_dear = cost_usd >= LEAST_USD and failures >= _LEAST_DEAR_FAILURES and action != _LOCAL
        if failed < _LEAST_SHARE * attempts or not (saved_ms >= LEAST_MS or is_dear):
            continue
        retries = {"reported retry": reported, "inferred retry": guessed}
        parts = [
            f"{failed:,} of {attempts:,} tries failed ({percent(failed / attempts)})"
            f" and took {duration(lost_ms, is_bound)}",
            f"{rows[0]['call_count']:,} ended in {code}" if code else "",
            " and ".join(counted(n, kind) for kind, n in retries.items() if n),
            f"others see {percent(network['failure_rate'])}"
            if network and network["failure_verdict"]
            else "",
        ]
        yield Item(
            title=f"{call_name(target, operation)} keeps failing"
            + " and being retried" * any(retries.values()),
            evidence=f"{'; '.join(filter(None, parts))}.",
            action=action,
            figures={
                "attempt_count": attempts,
                "failure_count": failures,
                "reported_retries": own["retry_count"],
                "inferred_retries": guessed,
                "failed_ms": ms(own["failed_ms"]),
                "error_code": code,
            },
            target=target,
            operation=operation,
            time_saved_ms=saved_ms if saved_ms >= LEAST_MS else None,
            cost_saved_usd=usd(cost_usd) if is_dear else None,
            is_upper_bound=is_bound,
        )


def _is_everybodys(network: AgainstNetwork, target: Row) -> bool:
    """Too few calls for a verdict can still lie in an incident."""
    in_incidents = network["incident_failure_count"]
    return network["failure_verdict"] == "network_wide" or 2 * in_incidents >= target["failure_count"] > 0


def _action(target: str, code: str | None, network: AgainstNetwork | None) -> str:
    if target.startswith("platform:"):
        return _NOT_RUN.get(code or "", _LOCAL) if target == "platform:bash" else _LOCAL
    if (
        network
        and network["failure_verdict"] == "consistent"
        and (network["failure_rate"] or 0) >= _LEAST_SHARE
    ):
        return _AS_FOR_OTHERS
    return _BY_CODE.get(code or "", _ELSE)
