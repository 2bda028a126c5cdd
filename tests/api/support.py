"""What the tests of the ingestion path share."""

import http.client
import json
from urllib.parse import urlsplit

from acr_warehouse.queries.analyst import run_sql

RECEIPTS = "/api/v1/receipts"


def stored(server, columns="*"):
    """The merged receipts, oldest first."""
    query = f"select {columns} from receipts order by request_timestamp_ms, receipt_id"
    return run_sql(server.warehouse, query).to_dicts()


def post_bytes(agent, content, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return agent.http.post(RECEIPTS, content=content, headers={**agent.headers, **headers})


def error_of(response, status):
    assert response.status_code == status, response.text
    return response.json()["error"]


def begin_post(url, headers):
    """A request whose headers are sent, and whose body is the caller's to send or hold back."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)
    connection.putrequest("POST", RECEIPTS)
    for name, value in headers.items():
        connection.putheader(name, value)
    connection.endheaders()
    return connection


def finish(connection):
    response = connection.getresponse()
    body = json.load(response)
    connection.close()
    return response.status, body
