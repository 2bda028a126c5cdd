"""Advice on results that are large again and again, and so are paid for on every later turn."""

from acr_sdk.contracts.formatting import counted, money, percent, tokens
from acr_sdk.contracts.prices import NO_MESSAGES
from acr_sdk.contracts.tools import call_name
from acr_sdk.contracts.vocabulary import DELEGATION_TARGET, QUESTION_TARGETS
from acr_warehouse.lenses.advice.item import LEAST_TIMES, LEAST_USD, Findings, Item, NotChecked, Seen
from acr_warehouse.lenses.shared.money import has_messages, total_usd, usd

_LEAST_TOKENS, _LEAST_SHARE = 2500, 0.02
# A subagent's report, a plan and a skill's text are as long as they are meant to be.
_MEANT = (DELEGATION_TARGET, *QUESTION_TARGETS, "platform:skill")
_INSTRUCTIONS = {"claude-code": "CLAUDE.md", "gemini-cli": "GEMINI.md"}
_LINES = {
    "platform:fs-read": "Search a long file first, and read only the lines that you need.",
    "platform:bash": "Keep the output of {name} short: filter it, or use its quiet or summary options.",
}
_ELSE = "Ask {name} for less at a time: use its filters, fields and page size."


def oversized_results(seen: Seen) -> Findings:
    rows, hosts = seen.evidence.rows, {row["host"] for row in seen.evidence.rows["usage_days"]}
    if not (whole_usd := total_usd(rows["session_costs"], "cost_usd")):
        yield NotChecked("No model turn has a price.")
        return
    if not has_messages(rows["session_costs"]):
        yield NotChecked(NO_MESSAGES)
        return
    files = " or ".join(sorted({_INSTRUCTIONS.get(host, "AGENTS.md") for host in hosts}))
    for row in rows["context_tools"]:
        target, operation, results = row["target_system_id"], row["operation"], row["result_count"]
        if row["is_target"] or results < LEAST_TIMES or target in _MEANT or target.startswith("skill:"):
            continue
        usual = (row["result_tokens"] - row["largest_tokens"]) / (results - 1)
        if usual < _LEAST_TOKENS or (carry_usd := row["carry_usd"] or 0) < _LEAST_SHARE * whole_usd:
            continue
        # The largest counts as a usual one.
        if (saved_usd := carry_usd * min(1, usual * results / row["result_tokens"]) / 2) < LEAST_USD:
            continue
        name = call_name(target, operation)
        line = _LINES.get(target, _ELSE).format(name="commands" if operation == "other" else name)
        yield Item(
            title=f"{name} gives large results",
            evidence=f"{counted(results, 'result')} of about {tokens(usual)} tokens each were sent again "
            f"with every later turn, for {money(carry_usd)} ({percent(carry_usd / whole_usd)} of all cost). "
            "The saving is that of halving them.",
            action=f'Add to {files}: "{line}"',
            figures={"result_count": results, "usual_tokens": round(usual), "carry_cost_usd": usd(carry_usd)},
            target=target,
            operation=operation,
            cost_saved_usd=usd(saved_usd),
        )
