import pytest


@pytest.fixture(autouse=True)
def two_shards(home, monkeypatch):
    """Each shard in use costs a run of every step."""
    monkeypatch.setenv("ACR_SHARDS", "2")
