"""Encodings, partial success, errors and retry codes, as the OTLP specification has them."""

import codecs
import copy
import gzip
import json
import random

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from acr_api.errors import ApiError
from acr_api.otlp import encoding, exports
from acr_warehouse.errors import StorageError
from tests.otlp.support import T0, claude_event, export, logs, mcp_span, stored, tool_span, traces
from tests.support.receipts import DAY, now

PROTOBUF, JSON = "application/x-protobuf", "application/json"


def post(server, agent, content, content_type, **headers):
    headers = {**(agent.headers if agent else {}), "Content-Type": content_type, **headers}
    return server.http.post("/v1/traces", content=content, headers=headers)


def as_protobuf(body):
    return encoding.decode(json.dumps(body).encode(), JSON, ExportTraceServiceRequest()).SerializeToString()


def status_message(response, content_type):
    assert response.headers["content-type"] == content_type
    if content_type == JSON:
        return response.json()["message"]
    return Status.FromString(response.content).message


def test_json_as_senders_really_write_it(server, agent):
    one = tool_span("half an emoji \ud83d", futureField={"x": [1]}, parentSpanId="", status=None)
    one["startTimeUnixNano"] = T0 * 10**6
    content = codecs.BOM_UTF8 + json.dumps(traces(one), indent=1).replace("\n", "\r\n").encode()
    response = post(
        server, agent, gzip.compress(content), f"{JSON}; charset=utf-8", **{"Content-Encoding": "gzip"}
    )

    assert (response.status_code, response.json()) == (200, {})
    assert stored(server, agent, "request_timestamp_ms", "duration_ms") == [(T0, 100)]


@pytest.mark.parametrize(("content", "content_type"), [(b"", PROTOBUF), (b"{}", JSON)])
def test_an_empty_request_succeeds(server, agent, content, content_type):
    response = post(server, agent, content, content_type)
    assert (response.status_code, response.content) == (200, content)
    assert response.headers["content-type"] == content_type


def test_unusable_spans_are_counted_and_the_rest_stored(server, agent):
    unusable = [
        tool_span(None),
        tool_span(at=0),
        tool_span(at=now() + 500 * DAY),
        tool_span(duration_ms=-5),
        tool_span(spanId="00" * 8),
        tool_span(attributes={"acr.target": "https://a.example/secret"}),
    ]
    body = traces(tool_span(), *unusable)

    partial = export(agent, body)["partialSuccess"]
    assert partial["rejectedSpans"] == "6"
    assert "2 rejected: the time is missing" in partial["errorMessage"]
    assert "1 rejected: gen_ai.tool.name is missing" in partial["errorMessage"]
    reply = ExportTraceServiceResponse.FromString(post(server, agent, as_protobuf(body), PROTOBUF).content)
    assert reply.partial_success.rejected_spans == 6
    assert stored(server, agent, "target_system_id") == ["platform:get_weather"]


def test_an_event_without_a_call_id_is_rejected_with_the_remedy(server, agent):
    partial = export(agent, logs(claude_event(None), claude_event("t1")))["partialSuccess"]
    assert partial["rejectedLogRecords"] == "1"
    assert "2.1.119" in partial["errorMessage"]
    assert len(stored(server, agent, "receipt_id")) == 1


@pytest.mark.parametrize("content_type", [PROTOBUF, JSON])
def test_errors_are_a_status_in_the_requests_encoding(server, agent, content_type):
    zipped = {"Content-Encoding": "gzip"}
    cases = [
        (post(server, None, b"", content_type), 401, "API key"),
        (post(server, agent, b"\xff\xff[", content_type), 400, "not a valid ExportTraceServiceRequest"),
        (post(server, agent, b"not zipped", content_type, **zipped), 400, "gzip"),
        (post(server, agent, gzip.compress(bytes(17 << 20), 1), content_type, **zipped), 413, "16 MiB"),
    ]
    for response, code, cause in cases:
        assert response.status_code == code
        assert cause in status_message(response, content_type)


def test_other_encodings_are_refused_by_name(server, agent):
    wrong_type = post(server, agent, b"", "application/grpc")
    assert (wrong_type.status_code, PROTOBUF in status_message(wrong_type, JSON)) == (415, True)
    base64_id = post(server, agent, json.dumps(traces(tool_span(spanId="7uGbfsPBsXQ="))), JSON)
    assert base64_id.status_code == 400
    assert "spanId must be hexadecimal" in status_message(base64_id, JSON)


def test_what_could_not_be_stored_is_to_be_retried(server, agent, monkeypatch):
    def full(*_):
        raise StorageError("The disk is full.")

    content = as_protobuf(traces(tool_span()))
    with monkeypatch.context() as patch:
        patch.setattr(server.warehouse.lake, "put", full)
        response = post(server, agent, content, PROTOBUF)
    assert response.status_code == 503
    assert int(response.headers["retry-after"]) > 0
    assert "The disk is full." in status_message(response, PROTOBUF)

    assert post(server, agent, content, PROTOBUF).status_code == 200
    assert len(stored(server, agent, "receipt_id")) == 1


ODD_VALUES = [
    None,
    True,
    -1,
    2**64,
    1e999,
    0.5,
    "",
    "x" * 5000,
    "\0",
    "\ud800",
    "NaN",
    "1e400",
    "ff",
    [],
    {},
    [[]],
    [None],
]


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def outcomes_of(read, bodies, content_type):
    """Any exception but a 400 fails the test."""
    seen = set()
    for body in bodies:
        try:
            seen.add("stored" if read(body, content_type, "acr_fuzz").found.rows else "nothing")
        except ApiError as error:
            seen.add(error.status)
    return seen


SPANS = traces(
    tool_span(attributes={"error.type": "x", "gen_ai.tool.call.id": "c", "acr.target": "api:a.example"}),
    resource={"service.name": "s", "acr.label": "l", "session.id": "s"},
)
MCP = traces(mcp_span(attributes={"server.address": "a.example", "peer.service": "p"}, parentSpanId="ab" * 8))
EVENTS = logs(
    claude_event(
        "t",
        tool_name="mcp_tool",
        tool_parameters='{"mcp_server_name": "s"}',
        tool_result_size_bytes=5,
        **{"event.timestamp": "2025-06-02T10:00:00Z"},
    )
)


@pytest.mark.parametrize(
    ("read", "sample"),
    [(exports.read_traces, SPANS), (exports.read_traces, MCP), (exports.read_logs, EVENTS)],
)
def test_any_value_anywhere_in_json_is_stored_dropped_or_refused(read, sample):
    sample = json.loads(json.dumps(sample))

    def bodies():
        for index in range(len(list(places(sample)))):
            for value in ODD_VALUES:
                node, key = list(places(body := copy.deepcopy(sample)))[index]
                node[key] = value
                yield json.dumps(body).encode()
        yield b'{"resourceSpans":' + b"[" * 100_000

    assert outcomes_of(read, bodies(), JSON) == {"stored", "nothing", 400}


def test_damaged_protobuf_is_stored_dropped_or_refused():
    chance, samples = random.Random(7), [as_protobuf(SPANS), as_protobuf(MCP)]

    def bodies():
        for _ in range(3000):
            body = bytearray(chance.choice(samples))
            for _ in range(chance.randint(1, 3)):
                body[chance.randrange(len(body))] = chance.randrange(256)
            yield bytes(body)

    assert outcomes_of(exports.read_traces, bodies(), PROTOBUF) == {"stored", "nothing", 400}
