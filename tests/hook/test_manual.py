import re
import shlex

from acr_cli import main as acr
from acr_hook import cli
from acr_hook.card import session_card as card
from acr_hook.hosts.host import hooked_host, hooked_names, host_names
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


def test_the_table_of_hosts_has_each_one_and_its_hooks():
    rows = dict(re.findall(r"^\| `(\w[\w-]*)` \|([^|]*)\|", HOSTS, re.MULTILINE))
    assert sorted(rows) == host_names()
    for host in map(hooked_host, hooked_names()):
        assert f"/{host.settings_name}`" in rows[host.name]
    assert len(HOSTS.replace("|", " ").split()) < 750
