"""The model's responses in a rollout: how long each took, what it cost, and which calls it made."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct, field

from acr_hook.hosts.codex.steps import Step
from acr_hook.hosts.records import Origin, Turn, failed_request, identify, model_name
from acr_hook.percall.lean import mapping, text

# Some versions log a response's calls and outputs in turns, all at one moment.
_SAME_MOMENT_MS = 250
_ERROR_CODES = {"usage_limit_exceeded": "usage_limit", "server_overloaded": "overloaded"}


class Usage(Struct, gc=False):
    input_tokens: int
    output_tokens: int
    # Both are parts of the input.
    cached_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None


class Response(Struct):
    turn: Turn
    is_replayed: bool
    steps: list[Step] = field(default_factory=list)
    # The call that gives the response its id, since a fork's copy has that too.
    named_by: Step | None = None
    # Its id and usage in a `token_usage_record`.
    record: str | None = None
    answered_at: int | None = None


class Responses:
    def __init__(self) -> None:
        self.done: list[Response] = []
        self.open: Response | None = None
        self.answering_since: int | None = None
        self.last_total: Any = None
        self.records: set[str] = set()
        self.model: str | None = None
        self.is_fast = False

    def configured(self, settings: dict[str, Any]) -> None:
        self.model = model_name(settings.get("model")) or self.model
        if settings.get("service_tier"):
            self.is_fast = settings["service_tier"] in ("priority", "fast")

    def prompted(self, at: int | None) -> None:
        """A new prompt or task. An answer that is still open was cut short."""
        self.close()
        self.answering_since = at

    def tool_answered(self, at: int | None) -> None:
        self.answering_since = at
        if self.open:
            self.open.answered_at = at

    def model_wrote(self, origin: Origin, at: int, is_replayed: bool) -> Response:
        if (last := self.open) and (last.record or at > (last.answered_at or at) + _SAME_MOMENT_MS):
            self.close()  # No count came between two responses.
        if self.open is None:
            start = min(self.answering_since or at, at)
            turn = Turn("", origin, start, at, model=self.model, is_fast=self.is_fast)
            self.open = Response(turn, is_replayed)
        self.open.turn.end = max(self.open.turn.end, at)
        return self.open

    def recorded(self, response_id: str, usage: Any, origin: Origin, at: int, is_replayed: bool) -> None:
        """Newer versions record each request's usage. A compaction's is nowhere else."""
        if (record := f"{response_id}{usage}") in self.records:
            return
        self.records.add(record)
        is_alone = self.open is None or self.open.record is not None
        response = self.model_wrote(origin, at, is_replayed) if is_alone or not self.open else self.open
        response.record = record
        _count(response.turn, usage)
        if is_alone:
            self.close()

    def counted(self, info: dict[str, Any], lineage: str) -> None:
        """Each response is followed by a count. Counts are also repeated, with the same total."""
        total = info.get("total_token_usage")
        if self.open is None or not total or total == self.last_total:
            return
        if self.open.record is None:
            _count(self.open.turn, info.get("last_token_usage"))
        self.last_total = total
        self.close(f"{lineage}{total}")

    def compacted(self, origin: Origin, at: int, lineage: str, is_replayed: bool) -> None:
        """The request that wrote the summary, if it was logged, came just before."""
        self.close()
        last = self.done[-1] if self.done else None
        if last and last.turn.id and not last.steps and 0 <= at - last.turn.end <= _SAME_MOMENT_MS:
            last.turn.kind = "compaction"
        else:
            self.model_wrote(origin, at, is_replayed).turn.kind = "compaction"
            self.close(f"compaction {lineage}{self.last_total}")

    def failed(self, error: dict[str, Any], origin: Origin, at: int, name: str) -> None:
        """Codex logs only the error on which it gave up, and not its retries."""
        kind = error.get("codex_error_info")
        detail = mapping(next(iter(mapping(kind).values()), None))
        turn = failed_request(origin, at, detail.get("http_status_code"), _ERROR_CODES.get(text(kind)))
        turn.model, turn.operation = self.model, "gave_up"
        identify(turn, f"error {name}")
        turn.is_id_loose = False
        self.done.append(Response(turn, False))

    def end(self) -> None:
        # Without a call, the count that is about to be written will give it its id.
        if self.open and (self.open.named_by or self.last_total is None):
            self.close()

    def close(self, name: str | None = None) -> None:
        if (response := self.open) is None:
            return
        self.open, turn = None, response.turn
        if first := response.named_by:
            identify(turn, first.call.id)
            turn.mark, turn.is_id_loose = first.call.mark, first.call.is_id_loose
        elif name := name or response.record:
            identify(turn, name)
            turn.is_id_loose = False
        self.answering_since = max(self.answering_since or 0, turn.end)
        self.done.append(response)


def _count(turn: Turn, usage: Any) -> None:
    with suppress(msgspec.ValidationError):  # Counts that cannot be read are unknown, not zero.
        used = msgspec.convert(usage, Usage, strict=False)
        turn.cache_read_tokens = used.cached_input_tokens or 0
        turn.cache_write_tokens, turn.output_tokens = used.cache_write_input_tokens or 0, used.output_tokens
        turn.input_tokens = max(used.input_tokens - turn.cache_read_tokens - turn.cache_write_tokens, 0)
