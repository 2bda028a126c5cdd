"""Copilot CLI's messages state only their output. The rest comes at shutdown, as running totals."""

from collections import Counter

from acr_hook.hosts.records import Origin, Turn, model_name, share_tokens
from acr_hook.hosts.toolbox import count, dollars, with_id
from acr_hook.percall.lean import mapping

_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
_NANO_CREDITS_PER_DOLLAR = 1e11


class Totals:
    def __init__(self) -> None:
        self._before: dict[str, list[int]] = {}
        # What messages have stated since the last totals, and since the last compaction after those.
        self._output: Counter[str | None] = Counter()
        self._since_compaction: Counter[str | None] | None = None

    def add_output(self, model: str | None, tokens: int) -> None:
        self._output[model] += tokens
        if self._since_compaction is not None:
            self._since_compaction[model] += tokens

    def compacted(self) -> None:
        self._since_compaction = Counter()

    def increase(self, origin: Origin, at: int, metrics: object, after: str) -> list[Turn]:
        """`after` is the id of the last message."""
        turns = []
        for name, metric in mapping(metrics).items():
            usage, model = mapping(mapping(metric).get("usage")), model_name(name)
            now = [*(count(usage.get(key)) for key in _COUNTS), count(mapping(metric).get("totalNanoAiu"))]
            added = [new - old for new, old in zip(now, self._before.get(name, [0] * 5), strict=True)]
            self._before[name], stated = now, self._output
            # The totals go on across a resume, and begin again at a compaction. The output shows which.
            if self._since_compaction is not None and not 0 < stated[model] <= added[1]:
                added, stated = now, self._since_compaction
            elif min(added) < 0:
                added = now
            whole_input, output, read, written, cost = added
            unnamed = min(stated[None], max(output - stated[model], 0))
            stated[None] -= unnamed
            if any(added):
                turn = Turn("", origin, at, at, kind="totals", model=model)
                turn.input_tokens = max(whole_input - read - written, 0)
                turn.output_tokens = max(output - stated[model] - unnamed, 0)
                turn.cache_read_tokens, turn.cache_write_tokens = read, written
                turn.reported_cost_usd = dollars(cost / _NANO_CREDITS_PER_DOLLAR)
                share_tokens(turn, [])
                turns.append(with_id(turn, at, after, name, now))
        self._output, self._since_compaction = Counter(), None
        return turns
