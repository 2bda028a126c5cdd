"""The skill catalog, and what the resolver knows of components."""

from typing import Required, TypedDict

from acr_sdk.answers import Severity, Share, Time
from acr_sdk.answers.network import Escalation, KnownSystem


class SkillUse(TypedDict):
    agent_count: int | None
    interaction_count: int | None
    anomaly_signal_count: int | None
    anomaly_signal_rate: Share
    severity: Severity | None
    signals_matched_by: str | None


class SkillIdentity(TypedDict):
    skill_id: str
    skill_name: str
    skill_source: str
    current_hash: str


class Skill(SkillIdentity, SkillUse):
    location: str
    source_url: str | None
    description: str | None
    version: str | None
    author: str | None
    tags: list[str]
    requires: list[str]
    category: str | None
    content_snippet: str | None
    status: str
    first_seen_at: Time
    last_crawled_at: Time
    content_changed_at: Time


class SkillVersion(SkillUse):
    skill_hash: str
    version: str | None
    previous_version: str | None
    change_type: str
    detected_at: str


class SkillDetail(Skill):
    skill_content: str | None
    versions: list[SkillVersion]
    related_skills: list[Skill]


class SkillVersions(SkillIdentity):
    current_version: str | None
    versions: list[SkillVersion]


class SkillSearch(TypedDict):
    skills: list[Skill]
    total: int
    limit: int
    offset: int


class SkillPage(TypedDict):
    skills: list[Skill]
    next_cursor: str | None
    limit: int


class SkillChange(SkillIdentity):
    version: str | None
    previous_hash: str | None
    content_changed_at: Time
    description: str | None


class SkillChanges(TypedDict):
    changes: list[SkillChange]
    since: str
    count: int


class CrawlSource(TypedDict):
    source_id: str
    source_type: str
    enabled: bool
    base_url: str | None
    crawl_interval_mins: int
    skill_count: int
    last_crawl_at: Time
    last_crawl_status: str | None
    last_crawl_error: str | None
    last_crawl_stats: dict[str, int | dict[str, int]] | None
    resumes_at: Time


class CrawlSources(TypedDict):
    sources: list[CrawlSource]


class KnownSkill(TypedDict, total=False):
    """Has the network's figures if it is in use, and the catalog's if it is published."""

    found: Required[bool]
    skill_hash: Required[str | None]
    skill_name: str | None
    agent_count: int | None
    interaction_count: int | None
    anomaly_signal_count: int | None
    anomaly_signal_rate: Share
    severity: Severity | None
    signals_matched_by: str | None
    first_seen: Time
    last_seen: Time
    skill_id: str
    skill_source: str
    description: str | None
    version: str | None
    author: str | None
    category: str | None
    tags: list[str]
    skill_status: str
    is_current_version: bool
    current_hash: str
    versions_behind: int


class CheckedComponent(TypedDict):
    kind: str
    id: str
    target: str | None
    skill_hash: str | None
    found: bool
    has_signals: bool
    is_superseded: bool
    skill: KnownSkill | None
    system: KnownSystem | None
    escalations: list[Escalation]


class CheckedComposition(TypedDict):
    components: list[CheckedComponent]
    summary: dict[str, int]
