"""Published skills, and every text that each has had."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from acr_sdk.contracts.targets import target_for
from acr_warehouse.catalog.database import RowId, metadata, upsert
from acr_warehouse.catalog.files import in_chunks
from acr_warehouse.catalog.registry.document import SKILL_NAME, SkillDocument

ACTIVE = "active"
REMOVED = "removed"

skills = sa.Table(
    "skills",
    metadata,
    sa.Column("skill_id", sa.String, primary_key=True),
    sa.Column("source", sa.String, nullable=False),
    sa.Column("location", sa.String, nullable=False),
    sa.Column("name", sa.String, nullable=False),
    sa.Column("target", sa.String, nullable=False, index=True),
    sa.Column("source_url", sa.String),
    sa.Column("current_hash", sa.String, nullable=False),
    sa.Column("previous_hash", sa.String),
    sa.Column("description", sa.String),
    sa.Column("version", sa.String),
    sa.Column("author", sa.String),
    sa.Column("category", sa.String),
    # ",a,b,", so that both databases find one tag with LIKE.
    sa.Column("tags", sa.String, nullable=False),
    sa.Column("requires", sa.JSON, nullable=False),
    sa.Column("snippet", sa.String, nullable=False),
    # Case-folded here, because SQLite folds only ASCII.
    sa.Column("search_text", sa.String, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("first_seen_at_ms", sa.BigInteger, nullable=False),
    sa.Column("last_crawled_at_ms", sa.BigInteger, nullable=False),
    sa.Column("content_changed_at_ms", sa.BigInteger, index=True),
    sa.Index(None, "source", "location"),
)
skill_versions = sa.Table(
    "skill_versions",
    metadata,
    sa.Column("id", RowId, primary_key=True),
    sa.Column("skill_id", sa.String, nullable=False, index=True),
    sa.Column("skill_hash", sa.String, nullable=False, index=True),
    sa.Column("version", sa.String),
    sa.Column("detected_at_ms", sa.BigInteger, nullable=False),
)
skill_texts = sa.Table(
    "skill_texts",
    metadata,
    sa.Column("skill_hash", sa.String, primary_key=True),
    sa.Column("text", sa.Text, nullable=False),
)


class Skill(NamedTuple):
    skill_id: str
    source: str
    # What a crawler fetches as one: an npm package, or a file in a repository.
    location: str
    name: str
    target: str
    source_url: str | None
    current_hash: str
    previous_hash: str | None
    description: str | None
    version: str | None
    author: str | None
    category: str | None
    tags: str
    requires: list[str]
    snippet: str
    search_text: str
    status: str
    first_seen_at_ms: int
    last_crawled_at_ms: int
    # None until its text changes for the first time.
    content_changed_at_ms: int | None

    @property
    def tag_list(self) -> list[str]:
        return [tag for tag in self.tags.split(",") if tag]


class Version(NamedTuple):
    id: int
    skill_id: str
    skill_hash: str
    version: str | None
    detected_at_ms: int


class Published(NamedTuple):
    """The skill that a hash is, or was, the text of."""

    skill: Skill
    version: str | None
    versions_behind: int

    @property
    def is_superseded(self) -> bool:
        """Its skill has a newer text, and no place publishes this one any more."""
        return self.versions_behind > 0 and self.skill.status == ACTIVE


def skill_id(source: str, location: str, name: str) -> str:
    return f"skl_{hashlib.sha256(f'{source}|{location}|{name}'.encode()).hexdigest()[:16]}"


def record_location(
    connection: sa.Connection,
    source: str,
    location: str,
    documents: Sequence[SkillDocument],
    now: int,
    source_url: str | None = None,
) -> Counter[str]:
    """Makes these the skills of a location. Counts the new, changed, unchanged and removed."""
    known = {
        row.name: Skill(*row) for row in connection.execute(skills.select().where(_at(source, location)))
    }
    counts: Counter[str] = Counter()
    for document in documents:
        before = known.pop(document.name, None)
        skill = _skill(document, source, location, source_url, now)
        is_same = before is not None and before.current_hash == document.hash
        if before:
            skill = skill._replace(
                first_seen_at_ms=before.first_seen_at_ms,
                # A package's next release does not make an unchanged text a new version.
                version=before.version if is_same else skill.version,
                previous_hash=before.previous_hash if is_same else before.current_hash,
                content_changed_at_ms=before.content_changed_at_ms if is_same else now,
            )
        row = skill._asdict()
        connection.execute(
            upsert(connection, skills)
            .values(row)
            .on_conflict_do_update(index_elements=["skill_id"], set_=row)
        )
        if not is_same:
            _add_version(connection, skill, document, now)
        counts["unchanged" if is_same else "changed" if before else "new"] += 1
    for gone in known.values():
        if gone.status == ACTIVE:
            connection.execute(
                skills.update().where(skills.c.skill_id == gone.skill_id).values(status=REMOVED)
            )
            counts["removed"] += 1
    return counts


def confirm_location(connection: sa.Connection, source: str, location: str, now: int) -> int:
    """Notes that a location has not changed, and counts its skills."""
    still_there = skills.update().where(_at(source, location), skills.c.status == ACTIVE)
    return connection.execute(still_there.values(last_crawled_at_ms=now)).rowcount


def skills_by_id(connection: sa.Connection, skill_ids: Collection[str]) -> dict[str, Skill]:
    return {
        row.skill_id: Skill(*row)
        for chunk in in_chunks(skill_ids)
        for row in connection.execute(skills.select().where(skills.c.skill_id.in_(chunk)))
    }


def version_history(connection: sa.Connection, skill_ids: Collection[str]) -> dict[str, list[Version]]:
    """Each skill's versions, newest first."""
    history: dict[str, list[Version]] = defaultdict(list)
    newest_first = skill_versions.select().order_by(skill_versions.c.id.desc())
    for chunk in in_chunks(skill_ids):
        for row in connection.execute(newest_first.where(skill_versions.c.skill_id.in_(chunk))):
            history[row.skill_id].append(Version(*row))
    return history


def text_of(connection: sa.Connection, skill_hash: str) -> str | None:
    text: str | None = connection.scalar(
        sa.select(skill_texts.c.text).where(skill_texts.c.skill_hash == skill_hash)
    )
    return text


def published_skills(connection: sa.Connection, hashes: Collection[str]) -> dict[str, Published]:
    """For each hash that the catalog knows, the skill that best explains it.

    Skills are copied. A place that still publishes the text comes first, so that editing a copy
    cannot make the original look out of date.
    """
    column, found = skill_versions.c, {}
    for chunk in in_chunks(hashes):
        place = sa.func.row_number().over(
            partition_by=column.skill_hash,
            order_by=[skills.c.status != ACTIVE, skills.c.current_hash != column.skill_hash, column.id],
        )
        ranked = (
            sa.select(column.skill_hash, column.skill_id, place.label("place"))
            .join(skills, skills.c.skill_id == column.skill_id)
            .where(column.skill_hash.in_(chunk))
            .subquery()
        )
        best = connection.execute(ranked.select().where(ranked.c.place == 1)).all()
        ids = {row.skill_id for row in best}
        entries, history = skills_by_id(connection, ids), version_history(connection, ids)
        for row in best:
            skill, versions = entries[row.skill_id], history[row.skill_id]
            behind = [version.skill_hash for version in versions].index(row.skill_hash)
            found[row.skill_hash] = Published(skill, versions[behind].version, behind)
    return found


def find_skill(connection: sa.Connection, reference: str) -> Skill | None:
    """By id, by any hash that it has had, or by name. Of several with one name, the first to be seen."""
    if found := skills_by_id(connection, [reference]):
        return found[reference]
    if published := published_skills(connection, [reference.lower()]):
        return published[reference.lower()].skill
    if not SKILL_NAME.fullmatch(reference.removeprefix("skill:")):
        return None
    named = skills.select().where(skills.c.target == target_for("skill", reference))
    order = (skills.c.status != ACTIVE, skills.c.first_seen_at_ms, skills.c.skill_id)
    row = connection.execute(named.order_by(*order).limit(1)).first()
    return Skill(*row) if row else None


def _at(source: str, location: str) -> sa.ColumnElement[bool]:
    return sa.and_(skills.c.source == source, skills.c.location == location)


def _skill(document: SkillDocument, source: str, location: str, source_url: str | None, now: int) -> Skill:
    words = (document.name, location, document.description, document.author, document.category)
    return Skill(
        skill_id=skill_id(source, location, document.name),
        source=source,
        location=location,
        name=document.name,
        target=target_for("skill", document.name),
        source_url=source_url,
        current_hash=document.hash,
        previous_hash=None,
        description=document.description,
        version=document.version,
        author=document.author,
        category=document.category,
        tags=f",{','.join(document.tags)},",
        requires=document.requires,
        snippet=document.snippet,
        # Every GitHub location ends in SKILL.md, which would make "skill" match them all.
        search_text=" ".join(w.removesuffix("SKILL.md") for w in (*words, *document.tags) if w).casefold(),
        status=ACTIVE,
        first_seen_at_ms=now,
        last_crawled_at_ms=now,
        content_changed_at_ms=None,
    )


def _add_version(connection: sa.Connection, skill: Skill, document: SkillDocument, now: int) -> None:
    text = upsert(connection, skill_texts).values(skill_hash=document.hash, text=document.text)
    connection.execute(text.on_conflict_do_nothing())
    connection.execute(
        skill_versions.insert().values(
            skill_id=skill.skill_id, skill_hash=document.hash, version=document.version, detected_at_ms=now
        )
    )
