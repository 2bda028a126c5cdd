import json
import re
import shlex
import shutil
import subprocess

import pytest

from acr_cli.main import build_parser, command_names
from acr_hook.card import session_card as card
from acr_hook.hosts.host import host_named, host_names
from acr_sdk import __version__
from acr_sdk import settings as client
from acr_warehouse import settings as warehouse
from scripts import reference
from tests.support.environment import ROOT, acr
from tests.support.receipts import HOUR, now, receipt
from tests.support.server import running_server

PAGES = {path: path.read_text("utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
README, QUERYING = PAGES[ROOT / "README.md"], PAGES[ROOT / "docs/query.md"]
MANUAL = "\n".join(PAGES.values())
PAGES_AND_CHANGELOG = {**PAGES, ROOT / "CHANGELOG.md": (ROOT / "CHANGELOG.md").read_text("utf-8")}


def source():
    listed = subprocess.run(["git", "ls-files"], cwd=ROOT, capture_output=True, text=True, check=True)
    names = listed.stdout.splitlines()
    wanted = (
        name for name in names if re.search(r"\.(py|ts|ya?ml)$", name) and not name.startswith("tests/")
    )
    return "\n".join((ROOT / name).read_text("utf-8") for name in wanted)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", PAGES_AND_CHANGELOG[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_the_generated_pages_are_current():
    stale = [page.name for page, content in reference.pages().items() if PAGES.get(page) != content]
    assert not stale, "Run `python -m scripts.reference`."


def test_the_written_manual_is_short():
    written = {
        page.name: len(reference.BLOCK.sub("", text).split())
        for page, text in PAGES.items()
        if page not in reference.MAKERS
    }
    assert sum(written.values()) < 15_000, written


def test_the_changelog_begins_with_this_version():
    assert re.search(r"^## (.*)", PAGES_AND_CHANGELOG[ROOT / "CHANGELOG.md"], re.MULTILINE)[1] == __version__
    assert "(CHANGELOG.md)" in README


def test_the_readmes_name_every_host():
    for page in (README, (ROOT / "hook/README.md").read_text("utf-8")):
        assert [name for name in host_names() if host_named(name).title not in " ".join(page.split())] == []


def test_every_link_leads_somewhere():
    broken = []
    for page, text in PAGES_AND_CHANGELOG.items():
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page_and_shows_the_card():
    assert {ROOT / name for name in re.findall(r"\((docs/[\w-]+\.md)\)", README)} == {*PAGES} - {
        ROOT / "README.md"
    }
    assert card.example() in README


def test_the_settings_in_the_manual_are_those_in_the_source():
    text = source()
    read = set(re.findall(r'"(ACR_[A-Z_]+[A-Z])"', text))
    documented = set(re.findall(r"\bACR_[A-Z_]+[A-Z]\b", MANUAL))
    assert read - documented == set()
    declared = {setting.variable for env in (client.env, warehouse.env) for setting in env.declared()}
    assert {name for name in documented - declared if name not in text} <= {
        "ACR_SAMPLES",
        "ACR_TEST_NO_SKIPS",
    }


def test_every_module_and_folder_that_the_manual_names_exists():
    paths = [
        name.replace(".", "/") + ".py" for name in re.findall(r"-m ((?:scripts|benchmarks)\.\w+)", MANUAL)
    ]
    paths += re.findall(r"`((?:api|cli|hook|pipelines|sdk|warehouse|deploy|tests)/[\w./-]+)`", MANUAL)
    assert [path for path in paths if not (ROOT / path).exists()] in ([], ["deploy/.env"])


@pytest.mark.parametrize("page", [page.name for page in PAGES_AND_CHANGELOG if page.name != "commands.md"])
def test_every_acr_command_parses(page):
    text = next(text for path, text in PAGES_AND_CHANGELOG.items() if path.name == page)
    parser = build_parser(command_names())
    refused = []
    for inline, line in re.findall(r"`acr ([^`\n]+)`|^acr ([^=].*)$", text, re.MULTILINE):
        words = shlex.split(re.split(r" [|>&] ", inline or line)[0], comments=True)
        try:
            # A command's bare name is a mention, and need not have its arguments.
            assert words[0] in command_names() if len(words) == 1 else parser.parse_args(words)
        except (SystemExit, AssertionError):
            refused.append(inline or line)
    assert not refused


def test_the_analysts_examples_run(server, tmp_path):
    at = now() - HOUR
    calls = [receipt("platform:bash", at=at, operation="pytest", duration_ms=ms) for ms in (1500, 2500)]
    server.home_agent().send(*calls, receipt(at=at))
    server.run_steps()
    block, program = re.findall(r"```\w+\n(.*?)```", QUERYING, re.DOTALL)
    exec(program, {})
    tables, sinks, days, export = (
        acr(*shlex.split(line)[1:], cwd=tmp_path).stdout for line in block.splitlines()
    )
    assert {"receipts", "daily_summaries", "lens_friction"} <= set(tables.split())
    dictionary = PAGES[ROOT / "docs/data-dictionary.md"]
    assert [name for name in tables.splitlines()[1:-1] if f"| `{name.strip()}` |" not in dictionary] == []
    assert sinks.splitlines()[1].split() == ["pytest", "2", "4.0"]
    assert re.fullmatch(r"day,calls\n[\d-]{10},3\n", days)
    assert len((tmp_path / export.splitlines()[0]).read_text().splitlines()) == 1 + 3


def test_the_embedded_backup_and_recovery_work_as_written(home, tmp_path, monkeypatch):
    def friction():
        return json.loads(acr("report", "--scope", "all", "--json").stdout)

    with running_server() as server:
        server.home_agent().send(receipt(), receipt())
        server.run_steps()
    restored = shutil.copytree(home, tmp_path / "restored")
    monkeypatch.setenv("ACR_HOME", str(restored))
    with running_server():
        assert friction()["summary"]["total_interactions"] == 2
        for file in [
            file for folder in ("landing", "staged", "receipts") for file in restored.glob(f"lake/{folder}/*")
        ]:
            file.unlink()
        acr("report", "receipts", "--json")
        notice = json.dumps(friction()["missing"])
        name = re.search(r"receipts/\S+\.parquet", notice)[0]
        shutil.copy(home / "lake" / name, restored / "lake" / name)
        after = friction()
        assert (after["summary"]["total_interactions"], after.get("missing")) == (2, None)
