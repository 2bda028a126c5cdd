import json
import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from acr_cli.main import main as acr_main
from acr_hook import cli
from acr_hook.history.transcripts import read_transcripts
from acr_hook.install.hooks import install
from acr_hook.ledger.database import OUTAGES_NOTE, UNREAD_NOTE, open_ledger, write_note
from acr_hook.percall.files import now_ms
from acr_hook.shipping import background
from acr_sdk.contracts import ids
from acr_sdk.delivery.connection import Connection
from tests.hook.support import (
    SECRET,
    T0,
    call,
    event,
    files_holding,
    fire,
    friction,
    hook_saw,
    hooked_call,
    installed_command,
    line,
    result,
    shell,
    transcript,
    use,
)
from tests.support.environment import SCRIPTS, acr
from tests.support.receipts import MINUTE, SECOND

pytestmark = pytest.mark.usefixtures("installed")

# Tools cover 0-40 s (GitHub shares 12 s of them) and 100-101 s: 41 s. The user takes 50-80 s and 90-100 s.
# The session lasts 240 s, so 200 s are active.
CARD = f"""\
── ACR session card ──
  6 tool calls | 20.5% of active time waiting
  Top sinks: platform:bash 34s (pytest 25s) · mcp:github 6.0s (get_issue 6.0s) · platform:fs-edit 1.0s
  1 visible failure: platform:bash 1
  Waiting on you: 40s (questions and approvals)
  Full report: acr report --session {ids.session_id("s1")}
"""


def work(home):
    hooked_call(home, "tests", T0, 31 * SECOND)
    hooked_call(home, "issue", T0 + 5 * SECOND, 12 * SECOND, "mcp__github__get_issue")
    failed = event("PostToolUseFailure", "push", tool_input={"command": "git push"}, error="Exit code 1")
    hook_saw(home, {**failed, "duration_ms": 9 * SECOND}, T0 + 40 * SECOND)
    hooked_call(home, "ask", T0 + 50 * SECOND, 30 * SECOND, "AskUserQuestion")
    hook_saw(home, event("PreToolUse", "edit", "Edit"), T0 + 90 * SECOND)
    hook_saw(home, event("PostToolUse", "edit", "Edit", duration_ms=SECOND), T0 + 101 * SECOND)
    hook_saw(home, event("PreToolUse", "unfinished", "Read"), T0 + 4 * MINUTE)


def printed(capsys, *arguments):
    assert acr_main(["card", *arguments]) == 0
    return capsys.readouterr().out


def said(done):
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def test_the_card_is_of_that_session_alone_and_needs_no_server(home, offline):
    work(home)
    hooked_call(home, "elsewhere", T0 + 5 * MINUTE, MINUTE, session="s2")
    assert said(fire(event("SessionEnd"))) == (2, "", f"\n{CARD}")
    assert acr("card", "s1").stdout == CARD


def test_on_demand_as_a_list_and_as_a_status_line(home, capsys):
    assert "No session has been recorded" in printed(capsys)
    assert printed(capsys, "--line") == "ACR: no tool calls yet\n"
    work(home)
    hooked_call(home, "later", T0 + 5 * MINUTE, 6 * SECOND, "Grep", session="s2")
    assert "1 tool call | 6.0s of 6.0s active waiting" in printed(capsys)
    listed = [row.split()[0] for row in printed(capsys, "--list").splitlines()]
    assert listed == ["Session", ids.session_id("s2"), ids.session_id("s1")]
    assert printed(capsys, listed[2][4:12]) == CARD
    assert acr("card", "--line", "-", input='{"session_id": "s1"}').stdout == (
        "ACR: 6 tool calls | now platform:bash 34s (pytest 25s) | 1 visible failure\n"
    )
    hooked_call(home, "much later", T0 + 30 * MINUTE, 2 * SECOND, "Grep")
    given = {"session_id": "s1", "cost": {"total_cost_usd": 1.5}, "context_window": {"used_percentage": 61.2}}
    assert acr("card", "--line", "-", input=json.dumps(given)).stdout == (
        "ACR: ~$1.50 | context 61% | 7 tool calls | now platform:fs-grep 2.0s | 1 visible failure\n"
    )


def test_the_status_line_tells_of_an_outage_only_while_it_lasts(home, capsys):
    now = now_ms()
    for number in range(3):
        assert "!" not in printed(capsys, "--line")
        failed = event("PostToolUseFailure", f"issue{number}", "mcp__github__get_issue", error="503")
        hook_saw(home, failed, now - 9000 + number)
    assert printed(capsys, "--line").startswith("ACR: ! mcp:github is failing | 3 tool calls")
    hooked_call(home, "works", now - 5000, 1, "mcp__github__get_issue")
    for seen, told in ((now - 40 * MINUTE, False), (now - MINUTE, True)):
        with open_ledger(home) as db:
            episodes = [["mcp:unused", "failures", now], ["mcp:github", "latency", seen]]
            write_note(db, OUTAGES_NOTE, json.dumps(episodes))
        shown = printed(capsys, "--line")
        assert ("!" in shown, "! mcp:github is slow across the network" in shown) == (told, told)


def test_a_session_without_a_call_has_a_card_with_its_price_and_what_held_it_up(home, capsys):
    def answer(at, model):
        usage = {"input_tokens": 100_000, "output_tokens": 2000}
        return line("assistant", at, [], message={"id": f"msg-{at}", "model": model, "usage": usage})

    error = {"type": "system", "subtype": "api_error", "error": {"status": 429}, "retryInMs": 6000}
    lines = [line("user", T0, SECRET), line("", T0 + 1000, "") | error, answer(T0 + 9000, "claude-opus-4-6")]
    with open_ledger(home) as db:
        read_transcripts(home, db, [transcript(lines)])
    assert printed(capsys).splitlines()[1:3] == [
        "  0 tool calls | 9.0s active | ~$0.55",
        "  Held up by: 1 API error (6.0s of back-off)",
    ]
    with open_ledger(home) as db:
        read_transcripts(home, db, [transcript([*lines, answer(T0 + 9500, "unheard-of")])])
    assert printed(capsys, "--line") == "ACR: ≥$0.55 | context 100.0k | no tool calls yet\n"


@pytest.mark.parametrize(("wanted", "cause"), [("nope", "Nothing of session 'nope'"), ("ses_", "fits 2")])
def test_a_session_that_is_unknown_or_ambiguous_is_named(home, capsys, wanted, cause):
    hooked_call(home, "a", T0, 1)
    hooked_call(home, "b", T0, 1, session="s2")
    assert acr_main(["card", wanted]) == 1
    assert cause in capsys.readouterr().err


def test_gaps_are_bounds_and_nothing_timed_is_not_zero(home, capsys):
    hook_saw(home, event("PreToolUse", "a", tool_input={"command": SECRET}), T0)
    assert "1 tool call | time waiting n/a" in printed(capsys)
    hook_saw(home, event("PostToolUse", "a", tool_input={"command": SECRET}), T0 + 15 * SECOND)
    assert "Top sinks: platform:bash ≤15s\n" in printed(capsys)
    hook_saw(home, event("PreToolUse", "b"), T0 + 100 * SECOND)
    assert "2 tool calls | ≤15.0% of active time waiting" in printed(capsys)


def test_empty_and_headless_sessions_are_silent(home, offline):
    assert said(fire(event("SessionEnd"))) == (0, "", "")
    assert said(shell(installed_command("SessionEnd"), b"")) == (0, "", "")
    work(home)
    assert said(fire(event("SessionEnd"), CLAUDE_CODE_ENTRYPOINT="sdk-cli")) == (0, "", "")
    path = transcript(call("b", T0, session="s2", entrypoint="sdk-py"), "s2.jsonl")
    assert said(fire(event("SessionEnd", session="s2", transcript_path=str(path)))) == (0, "", "")


def test_the_card_can_move_to_the_next_start_or_be_off(home, offline):
    cli.main(["card", "start"])
    work(home)
    assert said(fire(event("SessionEnd"))) == (0, "", "")
    code, out, _ = said(fire(event("SessionStart", session="s2")))
    assert (code, json.loads(out)) == (0, {"systemMessage": f"Your last session:\n{CARD.strip()}"})
    assert said(fire(event("SessionStart", session="s3"))) == (0, "", "")

    cli.main(["card", "off"])
    hooked_call(home, "b", T0, 1, session="s3")
    assert said(fire(event("SessionEnd", session="s3"))) == (0, "", "")


def test_a_plugins_hook_beside_the_installed_one_shows_one_card(home, offline):
    work(home)
    commands = [installed_command("SessionEnd"), f"{SCRIPTS / 'acr-hook'} event"]
    with ThreadPoolExecutor() as pool:
        ends = list(pool.map(lambda command: said(shell(command, event("SessionEnd"))), commands))
    assert sorted(ends) == [(0, "", ""), (2, "", f"\n{CARD}")]
    hooked_call(home, "after resuming", T0 + 5 * MINUTE, 1)
    assert "7 tool calls" in said(fire(event("SessionEnd")))[2]


def test_the_end_settles_from_the_transcript_what_no_hook_reported(home, server):
    hook_saw(home, event("PreToolUse", "refused", "Edit"), T0)
    lines = [
        use("refused", T0, "Edit"),
        result("refused", T0 + 20 * SECOND, "The user doesn't want to", True),
    ]
    lines += [use("invalid", T0 + MINUTE), result("invalid", T0 + MINUTE, "<tool_use_error>Input", True)]
    shown = said(fire(event("SessionEnd", transcript_path=str(transcript(lines)))))[2]
    assert "2 tool calls" in shown and "Waiting on you: 20s" in shown and "1 visible failure" in shown
    counts = friction()["summary"]["outcomes"]
    assert (counts["refused"], counts["failure"], counts["unknown"]) == (1, 1, 0)


def test_the_link_never_holds_the_key_and_names_the_way_back(home, server, capsys):
    work(home)
    key = Connection().api_key()
    shown = printed(capsys)
    link = re.search(r"Full report: (\S+) \(or: acr open\)", shown)[1]
    assert link.startswith(server.url) and key not in shown
    assert server.http.get(link, follow_redirects=True).status_code == 200


def test_unread_notifications_get_a_line_until_the_server_counts_none(home, server, capsys):
    work(home)
    with open_ledger(home) as db:
        write_note(db, UNREAD_NOTE, 2)
    assert "  2 unread notifications: acr report notifications\n" in printed(capsys)
    background.ship(home)
    assert "unread" not in printed(capsys)
    assert not (home / "capture-faults.log").exists()


def test_residue_adds_its_line_and_nothing_to_the_receipts(home, server, tmp_path):
    install(home, residue=True)
    session = {"cwd": str(tmp_path)}
    fire(event("SessionStart", **session))
    (tmp_path / f"{SECRET}.log").touch()
    hooked_call(home, "a", T0, SECOND, **session)
    assert "\n  Left behind: 1 file\n  Full report" in said(fire(event("SessionEnd", **session)))[2]
    assert friction()["summary"]["total_interactions"] == 1
    assert [path for path in files_holding(home) if "residue" not in path.relative_to(home).parts[0]] == []


def test_without_the_option_residue_is_not_asked(home, offline, tmp_path):
    fire(event("SessionStart", cwd=str(tmp_path)))
    (tmp_path / "debug.log").touch()
    work(home)
    assert said(fire(event("SessionEnd")))[2] == f"\n{CARD}"
    assert not list(home.glob("residue*"))


def test_a_damaged_ledger_costs_the_card_and_nothing_else(home, offline):
    work(home)
    (home / "ledger.db").write_text("not a database" * 100)
    assert said(fire(event("SessionEnd"))) == (0, "", "")
    done = shell(f"{shlex.quote(sys.executable)} -m acr_cli card", b"")
    assert done.returncode == 1 and b"Move it away" in done.stderr
    (home / "ledger.db").unlink()
    assert acr("card").stdout == CARD
