"""Commands run in this process, which spares each the start of an interpreter."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout

import pytest

from acr_cli.main import main

# 100,000 tokens of output are a dollar.
PRICES = "[big]\ninput = 2\noutput = 10\n"
_FIGURES = ("interaction_count", "failure_count", "wall_ms", "waiting_on_you_ms", "cost_usd")


def command(*arguments, code=0):
    """What it printed, on either stream."""
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        assert main(list(map(str, arguments))) == code, output.getvalue()
    return output.getvalue()


def answer(*arguments):
    return json.loads(command(*arguments, "--json"))


def member(server, team=None):
    agent = server.new_agent()
    agent.post("introduction", {"team": team})
    return agent


def totals_of(figures):
    return [figures[name] or 0 for name in _FIGURES]


def added_up(reports):
    """Pairs of a friction report and a cost report, in the order of `totals_of`."""
    rows = [
        (
            *(friction["summary"][name] for name in ("total_interactions", "total_failures")),
            *(friction["time_split"][name] for name in ("tools_ms", "waiting_on_you_ms")),
            cost["totals"]["cost_usd"],
        )
        for friction, cost in reports
    ]
    return pytest.approx([sum(filter(None, column)) for column in zip(*rows, strict=True)], abs=0.01)


def own_totals(agents, **window):
    return added_up((agent.get("friction", **window), agent.get("cost", **window)) for agent in agents)
