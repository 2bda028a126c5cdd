"""An id that is used again merges nothing, and a copy always merges."""

import random

import pytest

from acr_hook.ledger.database import open_ledger, prune
from tests.hook.ledgers import calls_of, read_all
from tests.hook.support import T0, event, hook_saw, line, result, transcript, use
from tests.support.receipts import DAY, HOUR, now

RANDOM = "01XFDUDYJgAACzvnptvVoYEL"
IDS = {
    "unique": lambda name: (f"toolu_{RANDOM}{name}", f"msg_{RANDOM}{name}"),
    "counted calls": lambda name: ("Bash:0", f"msg_{RANDOM}{name}"),
    "no call ids": lambda name: ("", f"msg_{RANDOM}{name}"),
    "one call id": lambda name: (f"toolu_{RANDOM}", f"msg_{RANDOM}{name}"),
    "one message id": lambda name: (f"toolu_{RANDOM}{name}", "chatcmpl"),
    "one random message id": lambda name: (f"toolu_{RANDOM}{name}", f"msg_{RANDOM}"),
    "one of each": lambda name: ("call_0", "msg_0"),
}


def rounds(kind, session, at, count):
    """Each a prompt, a message of 1000 + n tokens, and a call that fails if n is odd."""
    lines = []
    for n in range(at // 10_000 % 1000, at // 10_000 % 1000 + count):
        call_id, message_id = IDS[kind](f"{session}-{n}")
        size = 1000 if kind == "one of each" else 1000 + n
        message = {"id": message_id, "usage": {"input_tokens": size, "output_tokens": 1000 + n - size}}
        lines += [
            line("user", at, "go", session),
            use(call_id, at + 1000, session=session, message=message),
            result(call_id, at + 3000, is_error=n % 2 == 1, session=session),
        ]
        at += 10_000
    return lines


def figures(home, **options):
    calls, turns = read_all(home, **options)
    failures = sum(call.status == "failure" for call in calls)
    return len(calls), failures, sum(call.end - call.start for call in calls), len(turns)


@pytest.mark.parametrize("kind", IDS)
def test_namesakes_stay_apart_and_their_copies_merge(home, kind):
    first = rounds(kind, "s1", T0, 4)
    for length in (2, 5, 6, 12):  # As it grows.
        transcript(first[:length])
        read_all(home)
    transcript(rounds(kind, "s2", T0 + HOUR, 2), "s2.jsonl")
    expected = (6, 3, 6 * 2000, 6)
    assert figures(home) == expected
    tokens = [1000 + at // 10_000 % 1000 + n for at, count in ((T0, 4), (T0 + HOUR, 2)) for n in range(count)]
    assert [turn.tokens_used for turn in read_all(home)[1]] == tokens

    later = rounds(kind, "s1", T0 + 3 * DAY, 4)
    fork = [{**item, "sessionId": "fork", "uuid": f"new-{item['uuid']}"} for item in first]
    restamped = [
        {**item, "sessionId": "again", "timestamp": new["timestamp"]}
        for item, new in zip(first, later, strict=True)
    ]
    transcript(fork, "fork.jsonl")
    transcript(restamped, "again.jsonl")
    transcript(first, "../moved/s1.jsonl")
    assert figures(home) == figures(home, again=True) == expected

    with open_ledger(home) as db:
        prune(db, now() + 40 * DAY)
    transcript([{**item, "sessionId": "late"} for item in restamped], "late.jsonl")
    assert figures(home) == (0, 0, 0, 0)


def test_two_calls_of_one_message_with_one_id(home):
    asked = [use("Bash:0", T0, given={"command": name}, message={"id": "m"}) for name in ("make", "pytest")]
    transcript([*asked, result("Bash:0", T0 + 1000), result("Bash:0", T0 + 3000, is_error=True)])
    assert [(call.tool.operation, call.status) for call in calls_of(home)] == [
        ("make", "success"),
        ("pytest", "failure"),
    ]


def test_two_sessions_that_use_one_id_at_one_moment(home):
    for session in ("s1", "s2"):
        transcript(rounds("counted calls", session, T0, 2), f"{session}.jsonl")
    assert figures(home) == (4, 2, 8000, 4)


def test_results_between_the_lines_of_a_message_do_not_split_it(home):
    message = {"id": "m", "stop_reason": None, "usage": {"input_tokens": 100, "output_tokens": 10}}
    first, second = use("a", T0, message=message), use("b", T0 + 900, message=message)
    transcript([first, result("a", T0 + 100), second, result("b", T0 + 1000)])
    assert [turn.tokens_used for turn in read_all(home)[1]] == [110]


@pytest.mark.parametrize("seed", range(12))
def test_hooks_with_one_id_meet_their_transcripts_calls(home, seed):
    """Hooks may begin late, fire twice, and be collected at any moment."""
    chance, expected = random.Random(seed), []
    for session, start in (("s1", T0), ("s2", T0 + HOUR)):
        lines, unhooked = rounds("counted calls", session, start, 5), chance.randrange(3)
        for n in range(5):
            at, duration = start + n * 10_000 + 1050, 1000 + n
            expected.append(duration if n >= unhooked else None)
            steps = [("PreToolUse", at, {}), ("PostToolUse", at + 1900, {"duration_ms": duration})]
            for index, (name, moment, fields) in enumerate(steps if n >= unhooked else ()):
                for echo in range(chance.randint(1, 2)):
                    hook_saw(home, event(name, "Bash:0", session=session, **fields), moment + echo)
                if chance.random() < 0.4:
                    transcript(lines[: 3 * n + chance.randint(1, 2) + index], f"{session}.jsonl")
                    read_all(home)
        transcript(lines, f"{session}.jsonl")
    assert [call.duration for call in calls_of(home)] == expected
    assert [call.duration for call in read_all(home, again=True)[0]] == expected
