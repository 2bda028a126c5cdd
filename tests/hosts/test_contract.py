"""What holds for every host that has transcripts. All tests share one home and one server."""

import codecs
import json
from dataclasses import replace

import pytest

from acr_hook.card.session_card import load_card
from acr_hook.hosts.host import Host, all_hosts, host_named
from acr_hook.install.diagnosis import findings
from acr_hook.ledger.database import open_ledger
from acr_hook.ledger.settings import edit_settings, folder_keys
from acr_sdk.contracts import ids
from acr_sdk.delivery.connection import Connection
from tests.hook.support import SECRET, files_holding, friction, operations, outcomes, run_import, write
from tests.hosts.contract import (
    INPUT_TOKENS,
    MODEL,
    NAMES,
    OUTPUT_TOKENS,
    VERSION,
    Session,
    builder,
    hosts_with,
    lacks,
    read,
    two_steps,
)
from tests.lenses.support import check_card, check_sums
from tests.support.environment import isolated_environment
from tests.support.server import running_server

every_host = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    with isolated_environment(tmp_path_factory.mktemp("machine")) as path, running_server():
        yield path


def imported(name, session, **options):
    """How many calls were new."""
    result = run_import(builder(name).save(session), **options)
    assert result.skipped_lines == 0
    return result.new_calls


def test_every_host_with_a_reader_has_a_builder():
    assert [host.name for host in all_hosts() if type(host).read is not Host.read] == NAMES


@every_host
def test_a_session_counts_once_adds_up_and_leaves_no_content(home, name):
    session = two_steps()
    assert [imported(name, session, again=again) for again in (False, False, True)] == [2, 0, 0]
    body = friction(session=ids.session_id(session.id), host=name)
    assert [(program, row["interaction_count"]) for program, row in operations(body).items()] == [
        ("pytest", 2)
    ]
    if not lacks(name, "exit codes"):
        assert outcomes(body) == {"success": 1, "failure": 1}
        assert [row["error_code"] for row in body["by_error_code"]] == ["exit_2"]
    if not lacks(name, "times"):
        assert (body["time_split"]["tools_ms"], body["time_split"]["model_ms"]) == (10_000, 4000)
    if not lacks(name, "tokens"):
        assert body["summary"]["total_tokens_used"] == 2 * (INPUT_TOKENS + OUTPUT_TOKENS)
        assert {call.model for call in read(host_named(name), builder(name).save(session)).calls} == {MODEL}
    check_sums(body)
    with open_ledger(home) as db:
        check_card(load_card(db, ids.session_id(session.id)).time, body)
    assert files_holding(home) == []


@every_host
def test_a_growing_session_is_found_in_the_hosts_own_folder(name):
    run_import()
    session = two_steps()
    builder(name).save(session)
    assert run_import().new_calls == 2
    builder(name).save(session.then())
    assert run_import().new_calls == 1
    summary = friction(session=ids.session_id(session.id))["summary"]
    assert summary["total_interactions"] == 3
    assert lacks(name, "tokens") or summary["total_tokens_used"] == 3 * (INPUT_TOKENS + OUTPUT_TOKENS)


@pytest.mark.parametrize("name", hosts_with("forks"))
def test_a_fork_adds_only_its_own_calls(name):
    parent = two_steps()
    fork = Session(parent.steps, parent=parent).then()
    assert (imported(name, parent), imported(name, fork)) == (2, 1)
    summary = friction(session=ids.session_id(fork.id))["summary"]
    assert summary["total_interactions"] == 1
    assert lacks(name, "tokens") or summary["total_tokens_used"] == INPUT_TOKENS + OUTPUT_TOKENS


@pytest.mark.parametrize("name", hosts_with("folders"))
def test_an_excluded_folder_gives_nothing(home, name, tmp_path):
    with edit_settings(home) as settings:
        settings.excluded = sorted(folder_keys(tmp_path))
    assert imported(name, two_steps(cwd=str(tmp_path))) == 0


@every_host
def test_ordinary_variants_of_a_file_read_alike(name):
    host, path = host_named(name), builder(name).save(two_steps())
    expected, content = read(host, path), path.read_bytes()
    if ".json" not in path.suffix:  # A database has no variants, and holds the other tests' sessions too.
        assert len(expected.calls) >= 2
        return
    assert len(expected.calls) == 2
    is_lines = path.suffix == ".jsonl"
    values = [json.loads(line) for line in content.splitlines()] if is_lines else [json.loads(content)]
    added = [{**value, "aNewField": [SECRET]} if isinstance(value, dict) else value for value in values]
    variants = [
        codecs.BOM_UTF8 + content,
        content.replace(b"\n", b"\r\n"),
        content.decode().encode("utf-16"),
        content.rstrip(b"\n"),
        content.replace(b"\n", b"\n\n") + b'{"half": "a li' * is_lines,
        "\n".join(json.dumps(value, sort_keys=True, ensure_ascii=False) for value in added).encode(),
    ]
    for variant in variants:
        found = read(host, write(path, variant))
        assert (found.calls, found.turns, found.skipped_lines) == (expected.calls, expected.turns, 0)
        assert run_import(path).calls == 2


@pytest.mark.parametrize("name", hosts_with("formats"))
def test_a_tool_record_of_unknown_form_is_counted_and_costs_no_other(home, name):
    def complaints():
        return [one.detail for one in findings(home) if one.name == f"{host_named(name).title} format"]

    def coverage():
        rows = Connection().agent_request("GET", "coverage")["unknown_records"]
        return [(row["host_version"] or VERSION, row["count"]) for row in rows if row["host"] == name]

    session = two_steps().then(is_strange=True)
    assert imported(name, session) >= 2
    assert imported(name, session.then()) == 1
    (said,) = complaints()
    assert "1 tool record of" in said and SECRET not in said
    assert coverage() == [(VERSION, 1)]
    imported(name, replace(session, steps=(*session.steps[:2], replace(session.steps[2], is_strange=False))))
    assert complaints() == coverage() == []
