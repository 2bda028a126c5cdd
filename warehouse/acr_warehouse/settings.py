"""The server's settings, read from the environment when asked for and never at import."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from acr_sdk.delivery.home import acr_home
from acr_sdk.errors import ACRError
from acr_sdk.settings import Declared, text, token, whole


class ServerSettings(Declared):
    lake_url = text(
        "`s3://bucket/prefix`, or a directory. Credentials and region come from AWS's usual variables, "
        "files or role. For another S3 store, set `AWS_ENDPOINT_URL_S3`",
        "`lake` in `ACR_HOME`",
    )
    database_url = text(
        "`postgresql://user:password@host/name`, with any libpq options. Up to 20 connections a process",
        "SQLite in `ACR_HOME`",
    )
    dagster_database_url = text("Another database, as `postgresql+psycopg2://…`, for `deploy/dagster.yaml`")
    celery_broker_url = text("`redis://host/0`, for the daemon and workers. Without it the daemon runs steps")
    shards = whole(16, "Groups that agents are stored in. An agent keeps its shard, so set it before rollout")
    cache_megabytes = whole(4096, "Local copies of S3 files. Files that a running query holds come on top")
    retention_days = whole(90, "Days before receipts are folded into daily summaries")
    grace_minutes = whole(30, "How long a replaced file stays. Longer than your slowest query or backup")

    enrolment_token = token("The shared token. A new agent must send it, or a member's")
    operator_key = text("At least 16 random ASCII characters, the same on every replica. Opens `/operator`")
    allowed_hosts = text("More names for the `Host` header, comma-separated, as a proxy on loopback needs")
    requests_per_minute = whole(None, "For each agent. 0 is no limit", "6000 if shared", least=0)
    registrations_per_minute = whole(None, "For each client address. 0 is no limit", "300 if shared", least=0)
    max_targets = whole(2000, "Of each kind, for each agent. Each further replica can admit a twentieth more")
    max_waiting_receipts = whole(200_000, "Receipts that may queue for the lake in one replica")
    idle_seconds = whole(1800, "How long an on-demand server waits for a request before it exits")

    pipeline_check_seconds = whole(
        None, "How often the server looks for due steps. 0 leaves it to Dagster", "60; 0 in a fleet", least=0
    )
    pipeline_threads = whole(min(2, os.cpu_count() or 1), "Shards worked on at once. Each takes memory", "2")
    pipeline_parts = whole(4, "How many workers can share a step. The same on the daemon and every worker")
    runs_kept = whole(None, "Dagster runs whose records are kept", "50; 500 in a fleet")

    persistent_days = whole(1, "UTC days of the last week on which a persistent agent was active. At most 7")
    webhook_url = text("Where to post network signals")
    digest_url = text("A Slack webhook that gets the [weekly digest](fleet.md#watches-and-the-digest)")
    webhook_origins = text(
        "Where members' own webhooks may point, comma-separated", "`https://hooks.slack.com`"
    )
    webhook_cooldown_minutes = whole(60, "Between messages on one target, unless severity rises", least=0)

    skills_npm_url = text("The registry's base URL. Turns its crawl on")
    skills_npm_query = text("Searches, separated by `;`", "Skill keywords")
    skills_npm_token = text("Sent only to that URL, over https or loopback")
    skills_npm_download_urls = text("Other permitted hosts, as comma-separated URLs")
    skills_github_url = text("The REST API's base URL. Turns its crawl on")
    skills_github_query = text("Qualifiers, such as `org:acme`")
    skills_github_token = text("Required. Sent only to that URL, over https or loopback")
    skills_github_download_urls = text("Other permitted hosts, as comma-separated URLs")
    skills_crawl_seconds = whole(300, "The time of one crawl")


env = ServerSettings()


@dataclass(frozen=True)
class Settings:
    """Where one warehouse lives, fixed for as long as it is open."""

    home: Path
    # None is the embedded default: a directory and a SQLite file under `home`.
    lake_url: str | None = None
    database_url: str | None = field(default=None, repr=False)
    shards: int = field(default_factory=lambda: env.shards)
    retention_days: int = field(default_factory=lambda: env.retention_days)
    cache_megabytes: int = field(default_factory=lambda: env.cache_megabytes)

    @classmethod
    def from_environment(cls) -> "Settings":
        return cls(acr_home(), env.lake_url or None, env.database_url or None)


@contextmanager
def needs_fleet_extra(what: str) -> Iterator[None]:
    """Around an import that only a fleet's settings ask for."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ACRError(f"{what} needs {error.name}. Install ACR with its `fleet` extra.") from error
