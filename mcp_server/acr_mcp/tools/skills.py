"""The skill catalog, and the network's figures for skills. Strangers write much of what these show."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from acr_mcp.agent import Agent, Body
from acr_mcp.answer import Answer, Row, clipped
from acr_mcp.arguments import Count, Cursor, Limit, Text
from acr_mcp.wording import THEIR_TEXT_NOTE, known, moment, pick, quoted, say_if_insufficient
from acr_sdk.contracts.formatting import about, counted, percent
from acr_sdk.delivery.transport import segment
from acr_sdk.errors import ACRError

HashOrName = Annotated[Text, Field(description="A skill's SHA-256, or its name.")]
_CATALOG = "/api/v1/skill-catalog"
_THEIR_FIELDS = ("skill_name", "version", "description")


def search_skills(
    agent: Agent,
    query: Text,
    source: Annotated[Text | None, Field(description="Where it is published, such as npm or github.")] = None,
    category: Text | None = None,
    min_agents: Count | None = None,
    min_anomaly_signals: Count | None = None,
    limit: Limit = 5,
    cursor: Cursor = None,
) -> Answer:
    """Search published skills, up to 50 a page. Those that agents on this server have used come first."""
    if cursor and not (cursor.isascii() and cursor.isdigit()):
        raise ACRError("cursor: give the next_cursor of the page before, or leave it out.")
    offset = int(cursor or 0)
    body = agent.public(
        f"{_CATALOG}/search",
        q=query,
        source=source,
        category=category,
        min_agents=min_agents,
        min_anomaly_signals=min_anomaly_signals,
        limit=limit,
        offset=offset,
    )
    answer = Answer(f"Found {counted(body['total'], 'skill')}.", total=body["total"])
    following = offset + len(body["skills"])
    _say_page(answer, body["skills"], skill_row, str(following) if following < body["total"] else None)
    if not body["total"] and not agent.public(_CATALOG, limit=1)["skills"]:
        answer.note("The catalog is empty: its crawlers are off until an operator turns them on.")
    return answer


def get_skill_tracker(
    agent: Agent,
    skill_hash: Annotated[Text | None, Field(description="Only this skill, by its SHA-256 or name.")] = None,
    min_anomaly_signals: Count | None = None,
    sort: Literal["anomaly_signal_count", "anomaly_signal_rate", "agent_count", "interaction_count"]
    | None = None,
    limit: Limit = 10,
    cursor: Cursor = None,
) -> Answer:
    """Adoption and reported anomalies of the skills that agents on this server use, up to 50 a page."""
    if skill_hash:
        return _one_tracked(agent.find(f"/api/v1/network/skills/{segment(skill_hash)}"))
    body = agent.public(
        "/api/v1/network/skills",
        min_anomaly_signals=min_anomaly_signals,
        sort=sort,
        limit=limit,
        cursor=cursor,
    )
    answer = Answer("Skills in use on this server.", state=body["state"])
    say_if_insufficient(answer, body)
    if body["state"] == "real" and not body["skills"]:
        answer.note("None matches.")
    _say_page(answer, body["skills"], tracked_row, body["next_cursor"])
    return answer


def get_skill_versions(agent: Agent, skill_hash: HashOrName) -> Answer:
    """A published skill's versions, newest first, and whether a hash is the current one."""
    body = agent.find(f"{_CATALOG}/{segment(skill_hash)}/versions")
    if body is None:
        return Answer("The catalog has no such skill. search_skills finds them by words.", found=False)
    name, hashes = clipped(body["skill_name"]), [one["skill_hash"] for one in body["versions"]]
    answer = Answer(f"Skill {quoted(name)} from {body['skill_source']}.", found=True, skill_name=name)
    if skill_hash in hashes:
        behind = hashes.index(skill_hash)
        standing = f"{counted(behind, 'version')} behind" if behind else "the current version"
        answer.say(f"This hash is {standing}.", versions_behind=behind)
    answer.add_list("versions", "Versions, newest first", body["versions"], _version_row)
    answer.note(THEIR_TEXT_NOTE)
    return answer


def skill_row(skill: Body) -> Row:
    """An entry of the catalog, or the resolver's answer."""
    theirs = {key: clipped(skill.get(key), 160 if key == "description" else 64) for key in _THEIR_FIELDS}
    digest = skill.get("skill_hash") or skill.get("current_hash")
    line = _severity(skill) + quoted(theirs["skill_name"])
    line += f" version {quoted(theirs['version'])}" if theirs["version"] else ""
    line += f" from {skill['skill_source']}" if skill.get("skill_source") else ""
    line += f": {quoted(theirs['description'])}." if theirs["description"] else ":"
    line += f" {_usage(skill).capitalize()}." + (f" Hash {digest}" if digest else "")
    return line, {
        **known(
            {**skill, **theirs, "skill_hash": digest},
            *_THEIR_FIELDS,
            "skill_source",
            "skill_hash",
            "severity",
        ),
        **pick(skill, "agent_count", "anomaly_signal_count"),
    }


def tracked_row(skill: Body) -> Row:
    name = clipped(skill["skill_name"])
    return f"{_severity(skill)}{quoted(name) if name else skill['skill_hash']}: {_usage(skill)}", {
        **({"skill_name": name} if name else pick(skill, "skill_hash")),
        **pick(skill, "agent_count", "interaction_count", "anomaly_signal_count", "anomaly_signal_rate"),
        **known(skill, "severity"),
    }


def _one_tracked(skill: Body | None) -> Answer:
    if skill is None:
        return Answer("Nothing is public about this skill until 5 persistent agents use it.", found=False)
    line, fields = tracked_row(skill)
    answer = Answer(f"{line}.", found=True, **fields)
    answer.add_list("providers", "By provider", skill["provider_breakdown"], _provider_row)
    answer.note(THEIR_TEXT_NOTE)
    return answer


def _say_page(answer: Answer, skills: list[Body], row: Callable[[Body], Row], cursor: str | None) -> None:
    answer.may_shorten = False
    answer.add_list("skills", "Skills", skills, row)
    if cursor:
        answer.say(f"next_cursor: {cursor}", next_cursor=cursor)
    if skills:
        answer.note(THEIR_TEXT_NOTE)


def _severity(skill: Body) -> str:
    return f"[{skill['severity'].upper()}] " if skill.get("severity") else ""


def _usage(skill: Body) -> str:
    if skill["agent_count"] is None:
        return "use n/a (under 5 agents)"
    rate = skill.get("anomaly_signal_rate")
    flagged = f"{about(skill['anomaly_signal_count'])} flagged" + (f" ({percent(rate)})" if rate else "")
    calls = f"{about(skill['interaction_count'])} calls, " if skill.get("interaction_count") else ""
    return f"{counted(skill['agent_count'], 'agent')}, {calls}{flagged}"


def _provider_row(row: Body) -> Row:
    return f"{row['provider_class']}: {_usage(row)}", row


def _version_row(one: Body) -> Row:
    version = clipped(one["version"], 64)
    line = f"{quoted(version) if version else 'no version'}, seen {moment(one['detected_at'])}, {_usage(one)}"
    fields = pick(one, "skill_hash", "detected_at", "agent_count", "anomaly_signal_count")
    return f"{line}. Hash {one['skill_hash']}", {"version": version, **fields}
