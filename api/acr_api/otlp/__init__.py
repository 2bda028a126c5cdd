"""OpenTelemetry's protocol over HTTP: spans and events become receipts and turns.

Protobuf is slow to import, so these modules are loaded with the first export.
"""

PATHS = ("/v1/traces", "/v1/logs")
