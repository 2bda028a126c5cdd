"""The chats in Cursor's database. Its tokens are in `ItemTable` of the same file, which stays closed."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from acr_hook.hosts.database import open_database, tables_of
from acr_hook.hosts.editors import entries, workspace_folder
from acr_hook.hosts.reading import Reading, decode_leniently
from acr_hook.hosts.toolbox import count, may_read, object_in
from acr_hook.percall.lean import mapping, text
from acr_sdk.contracts.vocabulary import DAY_MS

_CHAT_KEY = "composerData:"
# A range uses the index, which LIKE does not.
_IN_RANGE = "FROM cursorDiskKV WHERE key >= ?1 || ':' AND key < ?1 || ';'"


class Bubble(Struct, rename="camel", gc=False):
    bubble_id: Any = None
    created_at: Any = None
    started_at_ms: Any = None
    completed_at_ms: Any = None
    model_info: Any = None
    tool_former_data: Any = None


class Chat(Struct, rename="camel", gc=False):
    composer_id: str = ""
    created_at: Any = None
    last_updated_at: Any = None
    workspace_identifier: Any = None
    subagent_info: Any = None
    created_from_background_agent: Any = None
    # The oldest hold their own bubbles.
    conversation: list[Raw] | None = None


_CHAT, _BUBBLE = msgspec.json.Decoder(Chat), msgspec.json.Decoder(Bubble)


def chats_in(reading: Reading) -> Iterator[tuple[Chat, str, list[Bubble]]]:
    """Each one that is new or has changed, with its folder. An original comes before its copy."""
    with open_database(reading.path, ("cursorDiskKV", "composerHeaders")) as db:
        chats, sizes = {}, {}
        for key, content in db.execute(f"SELECT key, CAST(value AS BLOB) {_IN_RANGE}", ("composerData",)):
            if chat := _decoded(reading, _CHAT, content):
                chat.composer_id = key.removeprefix(_CHAT_KEY)
                chats[chat.composer_id], sizes[chat.composer_id] = chat, len(content)
        folders = _Folders(reading.path.parent.parent / "workspaceStorage", db, chats)
        for chat in sorted(chats.values(), key=lambda chat: count(chat.created_at)):
            # That is the time of the last prompt. A cloud agent's chat only shows what ran elsewhere.
            is_old = 0 < count(chat.last_updated_at) < reading.since - DAY_MS
            if is_old or chat.created_from_background_agent:
                continue
            its = (f"bubbleId:{chat.composer_id}",)
            rows = db.execute(f"SELECT count(*), max(rowid) {_IN_RANGE}", its).fetchone()
            if not (rows[0] or chat.conversation) or not may_read(reading, folder := folders.of(chat)):
                continue
            if reading.is_new(chat.composer_id, rows, sizes[chat.composer_id], chat.last_updated_at):
                stored = (row[0] for row in db.execute(f"SELECT CAST(value AS BLOB) {_IN_RANGE}", its))
                contents = stored if rows[0] else map(bytes, chat.conversation or ())
                yield chat, folder, [one for raw in contents if (one := _decoded(reading, _BUBBLE, raw))]


def _decoded(reading: Reading, decoder: "msgspec.json.Decoder[Any]", content: bytes | None) -> Any:
    if not content or content == b"null":  # It was deleted.
        return None
    record = decode_leniently(decoder, content)
    reading.skipped_lines += record is None
    return record


class _Folders:
    """A chat names its folder, or its header names its workspace, or a workspace lists it."""

    def __init__(self, storage: Path, db: sqlite3.Connection, chats: dict[str, Chat]) -> None:
        self.storage, self.db, self.chats = storage, db, chats

    def of(self, chat: Chat) -> str:
        parent = self.chats.get(text(mapping(chat.subagent_info).get("parentComposerId")), chat)
        for one in (chat, parent):
            if folder := text(mapping(mapping(one.workspace_identifier).get("uri")).get("fsPath")):
                return folder
        storage = self.workspaces.get(chat.composer_id) or self.workspaces.get(parent.composer_id)
        return workspace_folder(storage) if storage else ""

    @cached_property
    def workspaces(self) -> dict[str, Path]:
        found = {}
        for storage in map(Path, entries(str(self.storage))):
            with suppress(OSError), open_database(storage / "state.vscdb", ("ItemTable",)) as db:
                query = "SELECT CAST(value AS TEXT) FROM ItemTable WHERE key = 'composer.composerData'"
                for (listing,) in db.execute(query):
                    for header in map(mapping, object_in(listing).get("allComposers") or ()):
                        found[text(header.get("composerId"))] = storage
        if "composerHeaders" in tables_of(self.db):
            headers = self.db.execute("SELECT composerId, workspaceId FROM composerHeaders")
            found.update({key: self.storage / str(workspace) for key, workspace in headers if workspace})
        return found
