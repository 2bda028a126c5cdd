"""The published `tethral-acr` 0.4.0, unchanged. Its default server is a public host: always give it ours."""

import hashlib
import inspect
from importlib.metadata import version
from urllib.parse import urlsplit

import pytest
import tethral_acr

import acr_sdk
from tests.sdk.support import keyless_server, raise_signal
from tests.support.receipts import HOUR, SECOND, now
from tests.support.server import Agent, running_server
from tests.support.skills import publish_skill


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


class Watched:
    """The client, noting which of its methods were used."""

    def __init__(self, url, used):
        assert urlsplit(url).hostname == "127.0.0.1"
        self._client, self._used = tethral_acr.ACRClient(api_url=url, resolver_url=url), used

    def __getattr__(self, name):
        self._used.add(name)
        return getattr(self._client, name)


def their_receipt(agent_id, target="mcp:github", **interaction):
    return {
        "emitter": {"agent_id": agent_id, "provider_class": "anthropic", "composition_hash": "abc"},
        "target": {"system_id": target, "system_type": "mcp_server"},
        "interaction": {
            "category": "tool_call",
            "status": "success",
            "request_timestamp_ms": now() - SECOND,
            "duration_ms": 100,
            **interaction,
        },
        "anomaly": {"flagged": False},
    }


@pytest.mark.parametrize("access", ["keyless", "basic"])
def test_every_method_works(access):
    assert version("tethral-acr") == "0.4.0"
    used = set()
    with keyless_server() if access == "keyless" else running_server() as server:
        old = publish_skill(server, "pdf", "The old way.", at=now() - HOUR)
        skill = publish_skill(server, "pdf", category="documents")
        acr = Watched(server.url, used)
        key_pair, first = acr.register_new_agent(
            "anthropic", skill_hashes=["b", "a"], operational_domain="billing"
        )
        me = first["agent_id"]
        assert first["composition_hash"] == hashlib.sha256(b"a:b").hexdigest()
        assert isinstance(first["credential"], str) and first["environment_briefing"]["skill_signals"] == []
        if access == "basic":
            with pytest.raises(tethral_acr.ACRError) as raised:
                acr.submit_receipt(their_receipt(me))
            assert (raised.value.status_code, raised.value.code) == (401, "UNAUTHORIZED")
            acr.close()
            acr = Watched(server.url.replace("//", f"//agent:{first['api_key']}@"), used)

        assert acr.update_composition(me, skills=["pdf"])["composition_hash"] != first["composition_hash"]
        acr.update_composition(me, skill_hashes=[skill.hash])
        (subscription,) = [row for row in acr.get_subscriptions(me)["subscriptions"] if row["active"]]
        assert (subscription["skill_hash"], subscription["notify_on"]) == (skill.hash, "anomaly_signal")

        assert acr.submit_receipt(their_receipt(me, status="failure", duration_ms=None))["accepted"] == 1
        assert len(set(acr.submit_receipts([their_receipt(me)] * 2)["receipt_ids"])) == 2
        acr.submit_receipt_with_chain(their_receipt(me, "mcp:slack"), "c", 0)
        acr.submit_receipt_with_chain(their_receipt(me), "c", 1, "mcp:slack")
        acr.submit_receipt_with_categories(their_receipt(me), activity_class="math", mood="calm")
        report = acr.get_friction_report(me, scope="week")
        assert (report["summary"]["total_interactions"], report["summary"]["total_failures"]) == (6, 1)
        sinks = [(row["target_system_id"], row["total_duration_ms"]) for row in report["top_targets"]]
        assert sinks == [("mcp:github", 400), ("mcp:slack", 100)]
        assert report["chain_analysis"]["chain_count"] == 1
        assert [row["activity_class"] for row in report["by_activity_class"]] == ["math"]
        assert acr.get_friction_report(me)["scope"] == "day"

        raise_signal(server, "skill:pdf")
        server.run_steps()
        assert acr.health()["database"] == "connected"
        assert acr.check_agent(me)["provider_class"] == "anthropic"
        assert acr.check_skill("0" * 64) == {"found": False, "skill_hash": "0" * 64}
        assert acr.check_skill(old.hash)["current_hash"] == skill.hash
        assert acr.get_system_health("skill:pdf")["anomaly_rate"] == 0.3
        assert [row["anomaly_signal_count"] for row in acr.get_active_signals()] == [20]  # 15, rounded.
        assert acr.search_skills("pdf", source="npm", category="documents")["total"] == 1
        assert acr.get_skill_catalog(skill.id)["skill_name"] == "pdf"
        assert {row["skill_hash"] for row in acr.get_skill_versions(skill.id)["versions"]} == {
            old.hash,
            skill.hash,
        }
        assert (
            acr.get_skill_changes()["count"]
            == acr.get_skill_changes("2020-01-01T00:00:00+02:00")["count"]
            == 1
        )
        assert "npm" in [row["source_id"] for row in acr.get_crawl_sources()["sources"]]
        with pytest.raises(tethral_acr.ACRError) as raised:
            acr.check_agent("acr_000000000000")
        assert raised.value.code == "AGENT_NOT_FOUND"

        again = acr.register(key_pair, "anthropic")
        assert (again["agent_id"], again["reregistered"]) == (me, True)
        assert again["environment_briefing"]["connected_systems"][0]["name"] == "skill:pdf"
        assert Agent(server.http, me, again["api_key"]).get("notifications")["unread_count"] == 1
        acr.close()
    methods = {name for name, _ in inspect.getmembers(tethral_acr.ACRClient, callable) if name[0] != "_"}
    assert used == methods


def test_its_key_pair_is_the_same_agent_in_our_sdk(server):
    pair = tethral_acr.generate_agent_keypair()
    acr = acr_sdk.ACRClient()
    reply = acr.register(public_key=pair.public_key, private_key=pair.private_key, provider_class="anthropic")
    assert reply["agent_id"] == acr.agent_id
