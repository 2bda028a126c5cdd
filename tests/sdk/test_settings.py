import pytest

from acr_sdk import settings as client
from acr_sdk.errors import ACRError
from acr_warehouse import settings as server


@pytest.mark.parametrize(
    ("env", "variable", "value"),
    [
        (server.env, "ACR_SHARDS", "0"),
        (server.env, "ACR_GRACE_MINUTES", "1.5"),
        (server.env, "ACR_REQUESTS_PER_MINUTE", "-1"),
        (client.env, "ACR_ADVANCED", "maybe"),
        (client.env, "ACR_API_KEY", "sécret"),
    ],
)
def test_a_bad_value_is_refused_by_name_and_a_secret_is_not_repeated(monkeypatch, env, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ACRError, match=f"^{variable} ") as refusal:
        env.check()
    assert "sécret" not in str(refusal.value)


def test_a_value_is_read_at_each_use_and_a_blank_one_is_unset(monkeypatch):
    for value, expected in ((" 7\n", 7), ("  ", 60), ("0", 0)):
        monkeypatch.setenv("ACR_WEBHOOK_COOLDOWN_MINUTES", value)
        assert server.env.webhook_cooldown_minutes == expected
