"""Seeded, generated requests to every route of the OpenAPI spec, with a valid key: none may get a 5xx.

For a longer run, set ACR_TEST_FUZZ_EXAMPLES and ACR_TEST_FUZZ_SEED.
"""

import os

import hypothesis
import schemathesis
from schemathesis import GenerationMode

from acr_sdk.delivery.signing import new_key_pair
from tests.sdk.support import raise_signal, signed_at
from tests.support.receipts import MINUTE, now, receipt
from tests.support.skills import publish_skill

EXAMPLES = int(os.environ.get("ACR_TEST_FUZZ_EXAMPLES", "8"))
SEED = int(os.environ.get("ACR_TEST_FUZZ_SEED", "1"))
OPERATOR_KEY = "an-operator-key-for-tests"
# These go first, so that the pipeline and the lenses read what they stored.
WRITES = {"POST /api/v1/receipts", "POST /api/v1/composition/update", "POST /v1/traces", "POST /v1/logs"}
# These end the key that they are called with.
FINAL = {
    "DELETE /api/v1/agent/{agent_id}",
    "POST /api/v1/agent/{agent_id}/keys/rotate",
    "POST /api/v1/operator/agents/{agent_id}/eviction",
}


def test_no_generated_request_gets_a_server_error(server, agent, monkeypatch):
    monkeypatch.setenv("ACR_OPERATOR_KEY", OPERATOR_KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    agent.send(receipt(session_id="s"), receipt(status="failure", session_id="s"))
    publish_skill(server, "pdf")
    raise_signal(server, "skill:pdf")
    spec = server.get("/openapi.json")
    statuses, errors = {}, {}

    def send(case):
        label = case.operation.label
        caller = server.new_agent() if label in FINAL else agent
        if "security" in spec["paths"][case.path][case.method.lower()] and "{agent_id}" in case.path:
            case.path_parameters["agent_id"] = caller.id
        key = OPERATOR_KEY if "/operator/" in label else caller.key
        headers = {"Authorization": f"Bearer {key}"}
        response = case.call(base_url=server.url, headers=headers, allow_redirects=False, timeout=120)
        statuses.setdefault(label, set()).add(response.status_code)
        if response.status_code >= 500:
            errors.setdefault(label, (response.request.url, response.request.body))
        return response.status_code

    def send_and_mend(case):
        if send(case) in (400, 403, 404):
            known = beyond_the_spec(agent)
            for part in ("path_parameters", "query", "body"):
                setattr(case, part, with_values(getattr(case, part), known))
            send(case)

    config = schemathesis.Config.from_dict({"generation": {"with-security-parameters": False}})
    operations = [
        found.ok() for found in schemathesis.openapi.from_dict(spec, config=config).get_all_operations()
    ]
    for number, operation in enumerate(sorted(operations, key=lambda one: one.label not in WRITES)):
        if number == len(WRITES):
            server.run_steps()
        fuzz(operation, GenerationMode.POSITIVE, EXAMPLES, send_and_mend)
        # Invalid cases take ten times as long to generate.
        if has_types_to_break(operation.definition.raw):
            fuzz(operation, GenerationMode.NEGATIVE, max(1, EXAMPLES // 3), send)

    assert errors == {}
    assert len(statuses) == sum(map(len, spec["paths"].values()))
    # A run that only met the key check and the validation would prove little.
    assert [label for label, seen in statuses.items() if seen <= {400, 401, 403}] == []


def beyond_the_spec(agent):
    """What the server asks and a schema cannot say, so that the other fields reach storage."""
    return {
        **signed_at(new_key_pair(), now()),
        **dict.fromkeys(["system_id", "target_system_id"], "skill:pdf"),
        **dict.fromkeys(["skill", "skill_id"], "pdf"),
        "agent_id": agent.id,
        "request_timestamp_ms": now() - MINUTE,
        "lens": "friction",
        "metric": "failure_rate",
        "condition": "above",
        "threshold": 0.5,
        "pattern_type": "retry_burst",
    }


def with_values(generated, known):
    if isinstance(generated, dict):
        return {name: known.get(name) or with_values(value, known) for name, value in generated.items()}
    return [with_values(item, known) for item in generated] if isinstance(generated, list) else generated


def has_types_to_break(route):
    queries = [one["schema"] for one in route.get("parameters", []) if one["in"] == "query"]
    return "requestBody" in route or any(schema != {"type": "string"} for schema in queries)


def fuzz(operation, mode, examples, send):
    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy(generation_mode=mode))
    def run(case):
        send(case)

    try:
        run()
    except (hypothesis.errors.Unsatisfiable, schemathesis.core.control.SkipTest):
        return  # A parameter that takes any text has no invalid value.
