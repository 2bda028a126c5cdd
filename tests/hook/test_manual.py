import re
import shlex

from acr_cli import main as acr
from acr_hook import cli
from acr_hook.card import session_card as card
from acr_hook.hosts.host import hooked_names
from acr_hook.percall.record import events_module
from acr_sdk.contracts.tools import describe_tool
from tests.hook.support import event
from tests.support.environment import ROOT

CAPTURE, HOSTS = ((ROOT / "docs" / name).read_text("utf-8") for name in ("capture.md", "hosts.md"))


def test_the_manuals_commands_parse_and_cover_acr_hook():
    commands = [shlex.split(text) for text in re.findall(r"`(acr(?:-hook)? [^`]+)`", CAPTURE + HOSTS)]
    for program, name, *rest in commands:
        parser = cli.build_parser() if program == "acr-hook" else acr.build_parser([name])
        parser.parse_args([name, *rest])
    offered = set(re.findall(r"^    (\w+) ", cli.build_parser().format_help(), re.MULTILINE))
    assert offered - {name for program, name, *_ in commands if program == "acr-hook"} == {"ship", "proxy"}


def test_the_manuals_card_is_the_one_that_init_previews():
    assert card.example().rpartition("\n")[0] in CAPTURE


def test_the_table_of_tools_is_what_each_adapter_gives():
    hosts = re.findall(r"`([\w-]+)`", re.search(r"Name in `--host` \|(.*)", HOSTS)[1])
    rows = re.findall(r"^\| `(\w+:[\w-]+)` \|(.*)\|$", HOSTS, re.MULTILINE)
    assert sorted(hosts) == hooked_names() and len(rows) == 10
    for target, cells in rows:
        for host, cell in zip(hosts, cells.split("|"), strict=True):
            for tool in re.findall(r"`(\w+)`", cell):
                payload = event("AfterTool" if host == "gemini-cli" else "PostToolUse", "a", tool)
                assert describe_tool(events_module(host).reduce(payload, ())["tool"]).target == target
