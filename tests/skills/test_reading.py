"""Reading a SKILL.md and a tarball, whatever they hold."""

import codecs
import gzip
import hashlib
import io
import random
import tarfile

import pytest

from acr_pipelines.skills import archive
from acr_pipelines.skills.fetch import RefusedError
from acr_warehouse.catalog.registry.document import MOST_BYTES, RejectedSkillError, read_skill
from tests.skills.services import tarball

TEXT = """---
name: pdf-tools
description: >
  Fills in forms
  and merges PDFs.
metadata:
  version: 1.10
  author: Café Acme
  category: Documents
tags: [PDF, "forms, pdf"]
requires: python
---
# PDF

Read the form.
---
Then fill it in."""


def test_the_fields_of_a_skill():
    assert read_skill(TEXT.encode())._asdict() == {
        "name": "pdf-tools",
        "hash": hashlib.sha256(TEXT.encode()).hexdigest(),
        "text": TEXT,
        "description": "Fills in forms and merges PDFs.",
        "version": "1.10",
        "author": "Café Acme",
        "category": "documents",
        "tags": ["pdf", "forms"],
        "requires": ["python"],
        "snippet": "# PDF Read the form. --- Then fill it in.",
    }


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode(),
        f"\n\n{TEXT}\n\n".encode(),
        TEXT.encode("utf-16"),
    ],
    ids=["bom", "crlf", "blank-lines", "utf-16"],
)
def test_it_is_the_same_skill_however_it_was_saved(saved):
    assert read_skill(saved) == read_skill(TEXT.encode())


def test_an_unquoted_colon_is_read_as_its_author_meant():
    skill = read_skill(b"---\nname: a\ndescription: Use when: it's a PDF\n---")
    assert skill.description == "Use when: it's a PDF"


def test_a_description_keeps_the_joiners_of_its_words_and_emoji():
    description = "می\u200cخواند 👩\u200d💻"
    assert read_skill(f"---\nname: a\ndescription: {description}\n---\n".encode()).description == description


def test_fields_hold_no_control_characters_and_tags_run_no_code():
    skill = read_skill(
        b'---\nname: a\ndescription: "x\\e[2J\\0\\ud800y"\nauthor: !!python/name:os.getcwd b\n---'
    )
    assert (skill.description, skill.author) == ("x[2Jy", "b")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "no_front_matter"),
        (b"---\nname: a\n", "no_front_matter"),
        (b"---\n---\n", "no_name"),
        (b"---\n- name\n---\n", "malformed_front_matter"),
        (b"---\nname: " + b"[" * 9000 + b"\n---\n", "malformed_front_matter"),
        (b"---\nname: [a]\n---\n", "unusable_name"),
        (b"---\nname: <your-skill-name>\n---\n", "unusable_name"),
        (b"---\nname: " + b"a" * 65 + b"\n---\n", "unusable_name"),
        (b"---\nname: a\n---\n\xff", "not_text"),
        (b"---\nname: a\n---\n\0", "not_text"),
        (b"---\nname: a\n---\n" + b"x" * MOST_BYTES, "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_has_no_identity_is_rejected(content, reason):
    with pytest.raises(RejectedSkillError) as raised:
        read_skill(content)
    assert raised.value.reason == reason


def test_brackets_nest_sixteen_deep():
    def nested(depth):
        return f"---\nname: a\nextra: {'[' * depth}{']' * depth}\n---\n".encode()

    assert read_skill(nested(16)).name == "a"
    with pytest.raises(RejectedSkillError, match="malformed front matter"):
        read_skill(nested(17))


def test_nested_aliases_are_not_expanded():
    levels = "".join(f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]\n" for n in range(1, 30))
    assert read_skill(f"---\nname: a\nl0: &l0 [x]\n{levels}tags: *l29\n---".encode()).tags == []


def damaged(chance, content, pieces):
    content = bytearray(content)
    for _ in range(chance.randint(1, 4)):
        place = chance.randrange(len(content))
        content[place : place + chance.randint(0, 2)] = chance.choice(pieces)
    return bytes(content)


def test_a_damaged_file_is_read_or_rejected():
    chance, outcomes = random.Random(3), set()
    pieces = [
        *(bytes([c]) for c in b"\n\t\r :-[]{}&*!|>'\"%@#?\\\0\xff"),
        b'"\\U99999999"',
        b"---\n",
        b"? [a]\n",
        b"",
    ]
    for _ in range(1500):
        try:
            skill = read_skill(damaged(chance, TEXT.encode(), pieces))
        except RejectedSkillError as error:
            outcomes.add(error.reason)
        else:
            outcomes.add("read")
            assert "".join([skill.name, skill.description or "", skill.snippet, *skill.tags]).isprintable()
    assert {"read", "malformed_front_matter", "unusable_name", "not_text"} <= outcomes


def tar_of(*members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for fields in members:
            member = tarfile.TarInfo()
            for name, value in fields.items():
                setattr(member, name, value)
            tar.addfile(member)
    return content.getvalue()


def test_links_and_folders_are_not_files():
    link = {"name": "package/SKILL.md", "type": tarfile.SYMTYPE, "linkname": "../other"}
    assert archive.skill_files(tar_of(link, {"name": "package/a/SKILL.md", "type": tarfile.DIRTYPE})) == []


def test_a_file_is_found_behind_large_ones_and_cut_at_the_limit():
    files = {"big.bin": bytes(3_000_000), f"{'deep/' * 40}SKILL.md": bytes(MOST_BYTES * 2), "SKILL.md": "top"}
    assert [len(file) for file in archive.skill_files(tarball(files))] == [3, MOST_BYTES + 1]


@pytest.mark.parametrize(
    ("limit", "value"), [("MOST_UNPACKED_BYTES", 5000), ("MOST_MEMBERS", 2), ("MOST_SKILLS", 2)]
)
def test_an_archive_is_bounded(monkeypatch, limit, value):
    content = tarball({f"{index}/SKILL.md": bytes(2000) for index in range(3)})
    assert len(archive.skill_files(content)) == 3
    monkeypatch.setattr(archive, limit, value)
    with pytest.raises(RefusedError, match="too large"):
        archive.skill_files(content)


def test_a_header_is_bounded():
    with pytest.raises(RefusedError, match="too large"):
        archive.skill_files(tar_of({"name": "a", "pax_headers": {"comment": "x" * 1_000_000}}))


def test_a_damaged_archive_is_read_or_refused():
    chance, outcomes = random.Random(5), set()
    zipped = tarball({"SKILL.md": TEXT, f"{'é/' * 60}SKILL.md": TEXT})
    plain, pieces = gzip.decompress(zipped)[:3072], [b"", b"\0", b"\xff", b"7", b"-", b"x", b"S", b"L", b"g"]

    def with_checksums(content):
        """Or nearly every damaged header would be refused for its checksum alone."""
        content = bytearray(content.ljust(4096, b"\0"))
        for start in (0, 1024, 2048):
            content[start + 148 : start + 156] = b" " * 8
            content[start + 148 : start + 155] = b"%06o\0" % sum(content[start : start + 512])
        return gzip.compress(content, 1)

    for _ in range(1000):
        for content in (damaged(chance, zipped, pieces), with_checksums(damaged(chance, plain, pieces))):
            try:
                outcomes.add(len(archive.skill_files(content)))
            except RefusedError as error:
                outcomes.add(error.reason)
    assert {2, "bad_archive"} <= outcomes
