"""Two weeks of calls by two made-up teams, with one slow agent and one outage planted in them."""

import hashlib
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from acr_sdk.contracts.vocabulary import DELEGATION_TARGET

LABEL = "generated"
SLOW_TARGET, SLOW_FACTOR = "api:openai.com", 2.0
OUTAGE_TARGET, OUTAGE_FAILURE_RATE = "mcp:github", 0.45
_SECOND, _MINUTE, _HOUR, _DAY = 1000, 60_000, 3_600_000, 86_400_000
# The outage lasts for an hour, and ends this long before now.
_OUTAGE_AGO_MS = 90 * _MINUTE
_DAYS, _SESSIONS_A_DAY = 14, 3
# Each team's projects. The last agent shares no name, team or project.
_TEAMS = {"web": ("storefront", "billing", "docs-site"), "data": ("pipelines", "billing")}
# The model of a session, and that of its subagents.
_MODELS = {"anthropic": ("claude-sonnet-4-5", "claude-haiku-4-5"), "openai": ("gpt-5", "gpt-5-mini")}
_FIRST_CONTEXT_TOKENS, _BYTES_A_TOKEN = 14_000, 4
_HOSTS = {"anthropic": "claude-code", "openai": "codex"}
_PROVIDERS = tuple(_HOSTS)
# The share of failed calls that are tried again at once.
_RETRIED = 0.6
# Declared and never called, as is usual in a real set-up.
_UNUSED_SERVERS = ("notion", "sentry")

Wire = dict[str, Any]


class Kind(NamedTuple):
    target: str
    operation: str | None
    weight: float
    median_ms: float
    # Of the logarithm of the duration.
    sigma: float
    failure_rate: float
    error_code: str | None = None
    result_bytes: int = 600


_KINDS = (
    Kind("platform:fs-read", None, 20, 6, 0.6, 0.01, None, 4000),
    Kind("platform:fs-grep", None, 8, 45, 0.8, 0.005),
    Kind("platform:fs-edit", None, 10, 14, 0.5, 0.03),
    Kind("platform:bash", "git status", 6, 60, 0.9, 0.02, "exit_128"),
    Kind("platform:bash", "pytest", 3, 4200, 0.9, 0.22, "exit_1", 2500),
    Kind("platform:bash", "npm test", 3, 3000, 0.6, 0.1, "exit_1", 2500),
    Kind("platform:bash", "ruff", 2, 180, 0.5, 0.1, "exit_1"),
    Kind(OUTAGE_TARGET, "get_file_contents", 9, 320, 0.6, 0.015, "404", 9000),
    Kind(OUTAGE_TARGET, "search_code", 6, 950, 0.7, 0.02, "429"),
    Kind(OUTAGE_TARGET, "create_pull_request", 2, 1400, 0.5, 0.02, "422"),
    Kind(SLOW_TARGET, "embeddings", 7, 240, 0.6, 0.005, "429"),
    Kind(SLOW_TARGET, "responses", 7, 2100, 0.8, 0.015, "500"),
    Kind("mcp:postgres", "query", 6, 35, 1.2, 0.03, "42601"),
    Kind("mcp:slack", "post_message", 2, 410, 0.4, 0.01, "429"),
    Kind("mcp:jira", "get_issue", 1, 2600, 0.5, 0.2, "401"),
    Kind("skill:pdf", None, 2, 1800, 0.7, 0.02),
)
# Only the first two agents have it, so it stays under the floor.
_PRIVATE = Kind("mcp:team-wiki", "search", 4, 520, 0.6, 0.02, "503")
_SUBAGENT = Kind(DELEGATION_TARGET, "Explore", 0, 0, 0, 0)
# What a subagent calls, and how often the user is asked to approve a call.
_LOOKUPS = ("platform:fs-read", "platform:fs-grep", "get_file_contents", "search_code")
_APPROVED = {"npm test": 0.9, "create_pull_request": 0.3, "git status": 0.15, "platform:fs-edit": 0.1}


class Member(NamedTuple):
    provider_class: str
    team: str | None
    # In the order in which it had them.
    compositions: list[dict[str, list[Any]]]
    receipts: list[Wire]
    turns: list[Wire]


def generate_fleet(size: int, seed: int, now_ms: int) -> Iterator[Member]:
    """The first agent is the slow one."""
    for number in range(size):
        dice = random.Random(f"{seed}/{number}")
        kinds = (*_KINDS, _PRIVATE) if number < 2 else _KINDS
        speeds = {kind.target: dice.lognormvariate(0, 0.1) for kind in kinds}
        speeds[SLOW_TARGET] = SLOW_FACTOR if number == 0 else speeds[SLOW_TARGET]
        team = list(_TEAMS)[number // 2 % len(_TEAMS)] if number < size - 1 else None
        # Two agents have moved on to the skill's second version, and the last two have not.
        versions = (1, 2) if number in (1, 2) else (1,) if number >= size - 2 else (2,)
        compositions = [_composition(kinds, version) for version in versions]
        member = Member(_PROVIDERS[number % len(_PROVIDERS)], team, compositions, [], [])
        outage_end = now_ms - _OUTAGE_AGO_MS
        # Everybody is at work during the outage, and again after it.
        starts = [outage_end - dice.randrange(15 * _MINUTE, _HOUR), now_ms - 40 * _MINUTE]
        for day in range(_DAYS):
            hours = dice.sample(range(4, 24), _SESSIONS_A_DAY)
            starts += [now_ms - day * _DAY - hour * _HOUR + dice.randrange(20 * _MINUTE) for hour in hours]
        sessions = _Sessions(dice, member, kinds, speeds, now_ms)
        for start in starts:
            sessions.add(start)
        yield member


def _composition(kinds: tuple[Kind, ...], version: int) -> dict[str, list[Any]]:
    def named(prefix: str) -> list[str]:
        return sorted({kind.target.removeprefix(prefix) for kind in kinds if kind.target.startswith(prefix)})

    return {
        "mcps": [*named("mcp:"), *_UNUSED_SERVERS],
        "skill_components": [
            {"id": name, "hash": hashlib.sha256(f"{name} {version}".encode()).hexdigest()}
            for name in named("skill:")
        ],
        "api_components": [{"id": name} for name in named("api:")],
    }


@dataclass
class _Sessions:
    """Writes one agent's sessions into its `Member`. Each method gives the time at which it ended."""

    dice: random.Random
    member: Member
    kinds: tuple[Kind, ...]
    speeds: dict[str, float]
    now_ms: int
    # For each thread, the tokens that its model has cached, and those that have been added since.
    contexts: dict[str, tuple[int, int]] = field(default_factory=dict)

    def add(self, at: int) -> int:
        place = {
            "session_id": f"{LABEL}-{at}",
            "project": self.dice.choice(_TEAMS[team]) if (team := self.member.team) else None,
            "model": _MODELS[self.member.provider_class][0],
            "host": _HOSTS[self.member.provider_class],
            "label": LABEL,
        }
        at = self._work(place, self.kinds, at, self.dice.randint(15, 45))
        at = self._delegate(place, at)
        return self._work(place, self.kinds, at, self.dice.randint(25, 50))

    def _work(self, place: Wire, kinds: Sequence[Kind], at: int, turns: int) -> int:
        failed: list[Kind] = []
        for _ in range(turns):
            start = self._think(place, at)
            retried = [kind for kind in failed if self.dice.random() < _RETRIED]
            at_once = self.dice.choices((1, 2, 3), (16, 3, 1))[0]
            chosen = retried or self.dice.choices(kinds, [kind.weight for kind in kinds], k=at_once)
            failed = [kind for kind in chosen if self.dice.random() < self._failure_rate(kind, start)]
            at = max(self._call(place, kind, start, has_failed=kind in failed) for kind in chosen)
        return at

    def _delegate(self, place: Wire, at: int) -> int:
        start = self._think(place, at)
        lookups = [kind for kind in self.kinds if (kind.operation or kind.target) in _LOOKUPS]
        subagent = {"subagent_id": f"{LABEL}-{start}", "model": _MODELS[self.member.provider_class][1]}
        end = self._work({**place, **subagent}, lookups, start, self.dice.randint(6, 12))
        self._record(place, _SUBAGENT, start, end, status="success", category="delegation")
        return end

    def _think(self, place: Wire, at: int) -> int:
        end = at + round(self.dice.lognormvariate(math.log(3500), 0.7))
        times = {"request_timestamp_ms": at, "response_timestamp_ms": end}
        (cached, added), output = self._context(place), self._tokens() // 3
        self.contexts[_thread(place)] = cached + added, output
        # Only Anthropic bills the writing of its cache apart.
        new = "cache_write_tokens" if self.member.provider_class == "anthropic" else "input_tokens"
        tokens = {"input_tokens": 4, new: added, "cache_read_tokens": cached, "output_tokens": output}
        turn = {**place, **times, **tokens}
        if end < self.now_ms:
            self.member.turns.append(turn)
        return end

    def _call(self, place: Wire, kind: Kind, start: int, *, has_failed: bool) -> int:
        dice = self.dice
        duration = kind.median_ms * self.speeds[kind.target] * dice.lognormvariate(0, kind.sigma)
        if dice.random() < 0.02:
            duration *= min(2 * dice.paretovariate(1.5), 40)
        # Codex runs most commands in its sandbox, unasked.
        chance = _APPROVED.get(kind.operation or kind.target, 0) / (4 if place["host"] == "codex" else 1)
        is_asked = dice.random() < chance
        approval = dice.lognormvariate(math.log(12 * _SECOND), 0.8) if is_asked else 0
        end = start + math.ceil(duration + approval)
        error_code = "503" if self._is_down(kind, start) else kind.error_code
        outcome = {"status": "failure", "error_code": error_code} if has_failed else {"status": "success"}
        size, (cached, added) = round(kind.result_bytes * dice.lognormvariate(0, 0.6)), self._context(place)
        self.contexts[_thread(place)] = cached, added + size // _BYTES_A_TOKEN
        measures = {"duration_ms": round(duration, 1), "response_size_bytes": size, "is_prompted": is_asked}
        self._record(place, kind, start, end, **measures, **outcome)
        return end

    def _record(self, place: Wire, kind: Kind, start: int, end: int, **details: object) -> None:
        times = {"request_timestamp_ms": start, "response_timestamp_ms": end}
        interaction = {**times, **details, "decision_tokens": self._tokens()}
        target = {"system_id": kind.target, "operation": kind.operation}
        if end < self.now_ms:
            self.member.receipts.append({**place, "target": target, "interaction": interaction})

    def _failure_rate(self, kind: Kind, at: int) -> float:
        return OUTAGE_FAILURE_RATE if self._is_down(kind, at) else kind.failure_rate

    def _is_down(self, kind: Kind, at: int) -> bool:
        return kind.target == OUTAGE_TARGET and 0 < self.now_ms - _OUTAGE_AGO_MS - at <= _HOUR

    def _context(self, place: Wire) -> tuple[int, int]:
        return self.contexts.get(_thread(place), (0, _FIRST_CONTEXT_TOKENS))

    def _tokens(self) -> int:
        return round(self.dice.lognormvariate(math.log(900), 0.8))


def _thread(place: Wire) -> str:
    return str(place.get("subagent_id") or place["session_id"])
