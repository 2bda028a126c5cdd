import re
import shlex

from acr_cli import main as acr
from acr_hook import cli
from acr_hook.hosts.host import hooked_host, hooked_names, host_names
from tests.support.environment import ROOT

CAPTURE, HOSTS = ((ROOT / "docs" / name).read_text("utf-8") for name in ("capture.md", "hosts.md"))


def test_the_manuals_commands_parse():
    commands = [shlex.split(text) for text in re.findall(r"`(acr(?:-hook)? [^`]+)`", CAPTURE + HOSTS)]
    for program, name, *rest in commands:
        parser = cli.build_parser() if program == "acr-hook" else acr.build_parser([name])
        parser.parse_args([name, *rest])
    assert {"init", "remove", "pause", "exclude"} <= {name for _, name, *_ in commands}


def test_the_table_of_hosts_has_each_one_and_its_hooks():
    rows = dict(re.findall(r"^\| `(\w[\w-]*)` \|([^|]*)\|", HOSTS, re.MULTILINE))
    assert sorted(rows) == host_names()
    for host in map(hooked_host, hooked_names()):
        assert f"/{host.settings_name}`" in rows[host.name]
    assert len(HOSTS.replace("|", " ").split()) < 750
