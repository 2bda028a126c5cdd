"""A history small enough to count by hand, and the accidents that can befall it."""

import os
import shutil
import subprocess
from pathlib import Path

from acr_sdk.delivery import signing
from tests.support.fleet import BUCKET, S3, Postgres, postgres_program, shared
from tests.support.receipts import DAY, HOUR, at_utc, now, receipt
from tests.support.server import Agent

OLD = at_utc("2025-03-01T12:00")
RECENT = (now() // DAY - 3) * DAY + 12 * HOUR


def calls(name, count, at):
    return [receipt(at=at + number, receipt_id=f"{name}-{number}") for number in range(count)]


def total(agent, **query):
    return agent.get("friction", **(query or {"scope": "all"}))["summary"]["total_interactions"]


def lacking(agent, **query):
    return agent.get("friction", **(query or {"scope": "all"}))["missing"]


def resend(agent, *receipts):
    """As a client does."""
    epoch = agent.get("storage")["epoch"]
    agent.send(*receipts)
    agent.post("storage/resent", {"epoch": epoch})


def archive(server):
    server.run_steps("staged", "receipts", "daily_summaries", "archival", now=now() + 8 * DAY)


def sweep(server):
    server.run_steps("sweep", now=now() + 9 * DAY)


def register_again(server, agent):
    body = {**signing.signed_registration(*agent.key_pair), "provider_class": "anthropic"}
    response = server.http.post("/api/v1/register", json=body)
    if not response.is_success:
        return response.status_code
    again = Agent(server.http, agent.id, response.json()["api_key"])
    again.key_pair = agent.key_pair
    return again


class Lake:
    """The stored objects, reached as an operator would and not through ACR."""

    def __init__(self, home):
        self.home = home
        url = os.environ.get("ACR_LAKE_URL")
        self.prefix = url and url.removeprefix(f"s3://{BUCKET}/") + "/"
        self.s3 = url and shared(S3).client()

    def names(self, dataset=""):
        if self.s3:
            found = self.s3.list_objects_v2(Bucket=BUCKET, Prefix=self.prefix).get("Contents", ())
            names = [item["Key"].removeprefix(self.prefix) for item in found]
        else:
            names = [p.relative_to(self.home / "lake").as_posix() for p in (self.home / "lake").glob("*/*")]
        return sorted(name for name in names if name.startswith(dataset))

    def get(self, name):
        if self.s3:
            return self.s3.get_object(Bucket=BUCKET, Key=self.prefix + name)["Body"].read()
        return (self.home / "lake" / name).read_bytes()

    def put(self, name, content):
        """None deletes it."""
        path = self.home / "lake" / name
        if not self.s3:
            return path.unlink() if content is None else path.write_bytes(content)
        for copy in self.home.glob("lake-cache/*/copies/*"):
            copy.unlink()
        if content is None:
            return self.s3.delete_object(Bucket=BUCKET, Key=self.prefix + name)
        return self.s3.put_object(Bucket=BUCKET, Key=self.prefix + name, Body=content)


def dump_catalog(home, path):
    if url := os.environ.get("ACR_DATABASE_URL"):
        subprocess.run([postgres_program("pg_dump"), "--format=custom", f"--file={path}", url], check=True)
    else:
        shutil.copy(home / "catalog.db", path)


def replace_catalog(home, dump=None):
    """With nothing, or with a dump."""
    if url := os.environ.get("ACR_DATABASE_URL"):
        shared(Postgres).execute(f"drop database {Path(url).name} with (force)")
        shared(Postgres).execute(f"create database {Path(url).name}")
        if dump:
            subprocess.run([postgres_program("pg_restore"), f"--dbname={url}", dump], check=True)
    else:
        for path in home.glob("catalog.db*"):
            path.unlink()
        if dump:
            shutil.copy(dump, home / "catalog.db")
