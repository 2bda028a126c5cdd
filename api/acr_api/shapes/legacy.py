"""The fields that exist only for the existing ACR's clients. Nothing of ours reads them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from acr_sdk.answers import Ms, Share, account, alerts, calls, friction, skills, trouble

Part = dict[str, Any]


class Alias(NamedTuple):
    # Where in a lens's answer the parts that get it are: keys between dots, through any list.
    lens: str
    path: str
    owner: type
    name: str
    type: object
    # From the part, and from the whole answer.
    value: Callable[[Part, Part], object]


def _copy(key: str) -> Callable[[Part, Part], object]:
    return lambda part, _: part[key]


def _of_answer(key: str) -> Callable[[Part, Part], object]:
    return lambda _, answer: answer[key]


ALIASES = [
    Alias(
        "friction",
        "summary",
        friction.FrictionSummary,
        "active_time_ratio",
        float | None,
        _copy("friction_percentage"),
    ),
    # Its clients read one name, and its servers sent the other.
    Alias(
        "friction",
        "chain_analysis.top_patterns",
        friction.ChainPattern,
        "chain_pattern",
        list[str],
        _copy("pattern"),
    ),
    Alias("compensation", "", trouble.Compensation, "window", str, _of_answer("scope")),
    Alias("compensation", "", trouble.Compensation, "computed_at", str, _of_answer("as_of")),
    Alias(
        "compensation",
        "patterns",
        trouble.RepeatedChain,
        "pattern_stability",
        Share,
        _copy("share_of_chains"),
    ),
    *(
        Alias("receipts", path, calls.LoggedCall, "emitter_agent_id", str, _of_answer("agent_id"))
        for path in ("receipts", "receipt")
    ),
]
# These are filled where their part is made, since they need more than the answer holds, or are always null.
OTHERS: dict[type, dict[str, object]] = {
    friction.TargetTimings: {
        **dict.fromkeys(("vs_baseline", "network_failure_rate", "network_anomaly_rate"), Share),
        **dict.fromkeys(("baseline_median_ms", "baseline_p95_ms"), Ms),
        **dict.fromkeys(("network_agent_count", "network_interaction_count"), int | None),
    },
    calls.LoggedCall: {"request_timestamp_ms": str, "response_timestamp_ms": str | None},
    skills.Skill: {"scan_score": None, "threat_patterns": None},
    alerts.Pattern: {"dismiss_reason": None},
    account.CalledSkill: {"first_seen_at": str | None, "last_updated_at": str | None},
    alerts.Acknowledged: {"expires_in_days": None},
}


def add_aliases(lens: str, answer: Part) -> None:
    for alias in (alias for alias in ALIASES if alias.lens == lens):
        for body in (answer, *answer.get("split", {}).get("groups", ())):
            for part in _parts(body, alias.path):
                part[alias.name] = alias.value(part, answer)


def _parts(value: Any, path: str) -> Iterator[Part]:
    key, _, rest = path.partition(".")
    for part in value if isinstance(value, list) else filter(None, [value]):
        yield from _parts(part.get(key), rest) if key else [part]
