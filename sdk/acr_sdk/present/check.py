"""One target in a few sentences: whether it is slow, whether it fails, for whom, and what to do."""

from typing import NamedTuple

from acr_sdk.answers.calls import TargetReport
from acr_sdk.answers.friction import AgainstNetwork, TargetTimings
from acr_sdk.contracts.formatting import counted, duration, percent
from acr_sdk.present import words

_SPEEDS = {
    "your_setup": "Slow for you alone",
    "network_wide": "Slow for everyone",
    "better": "Not slow",
    "consistent": "Not slow",
}
_FAILURES = {"your_setup": "Fails for you alone", "network_wide": "Fails for everyone"}
_NEXT = {
    "ongoing": "Wait, or use another way.",
    "your_setup": "Retrying will not help: the set-up needs a look.",
    "unknown": "Try one call first.",
    "recovered": "Retry.",
    "network_wide": "Use another way if there is one.",
}
_NOTABLE_RATIO = 1.25


class Check(NamedTuple):
    text: str
    # A key of the advice that ends the text, if it has any.
    status: str | None


def check(body: TargetReport) -> Check:
    summary, network = body["summary"], body.get("network")
    compared = summary and summary.get("network")
    incident = next(iter(network["incidents"] if network else ()), None)
    verdicts = (compared["latency_verdict"], compared["failure_verdict"]) if compared else ()
    if incident and not (incident["is_recent"] or "network_wide" in verdicts):
        incident = None
    sentences = [_speed(summary, compared)] if summary else ["You have not called it in this window."]
    in_incidents = compared["incident_failure_count"] if incident and compared else 0
    if summary and summary["failure_count"] > 2 * in_incidents:
        sentences.append(_failures(body, summary, compared))
    sentences += [f"It {incident['text']}."] if incident else []
    found = [incident and incident["status"], *verdicts]
    if "your_setup" in found and compared and compared["failure_verdict"] != "your_setup":
        found.remove("your_setup")  # It is only slow, and still works.
    status = next((name for name in _NEXT if name in found), None)
    return Check(" ".join([*sentences, *([_NEXT[status]] if status else [])]), status)


def _speed(summary: TargetTimings, compared: AgainstNetwork | None) -> str:
    own, theirs = summary["median_duration_ms"], compared and compared["baseline_median_ms"]
    if not (compared and own is not None and theirs and (ratio := compared["latency_ratio"])):
        figures, calls = words.timings(summary), counted(summary["interaction_count"], "call")
        if figures["median_ms"] is None:
            return f"{calls}, none of them timed."
        median = duration(figures["median_ms"], figures["percentiles_are_upper_bounds"])
        return f"{calls}, typically {median}, with no others' times to compare."
    verdict = _SPEEDS.get(compared["latency_verdict"] or "", "Too few calls for a verdict")
    # The two medians mislead where the agent calls other operations than the rest do.
    is_other_mix = not 1 / _NOTABLE_RATIO < own / theirs / ratio < _NOTABLE_RATIO
    alike = f" ({ratio:.1f} times as long for the same operations)" * is_other_mix
    others = "others usually" if compared["latency_verdict"] == "network_wide" else "others"
    return f"{verdict}: you {duration(own)}, {others} {duration(theirs)}{alike}."


def _failures(body: TargetReport, summary: TargetTimings, compared: AgainstNetwork | None) -> str:
    codes = dict.fromkeys(row["error_code"] for row in body["failures"] if row["error_code"])
    last = words.when(max(row["last_failed_at"] or "" for row in body["failures"]), body)
    verdict = _FAILURES.get(compared["failure_verdict"] or "") if compared else None
    theirs = compared and compared["failure_rate"]
    return (
        f"{verdict}: " * bool(verdict)
        + f"{percent(summary['failure_rate'])} of your calls failed"
        + f" ({', '.join(list(codes)[:3])})" * bool(codes)
        + f", the last on {last}"
        + f"; others see {percent(theirs)}" * (theirs is not None)
        + "."
    )
