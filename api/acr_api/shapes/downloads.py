"""An export, as the agent's route and the operator's both take and send it."""

import tempfile
from collections.abc import Iterator, Sequence
from typing import IO

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from acr_api.errors import ApiError
from acr_warehouse.catalog.agents import Agent
from acr_warehouse.clock import now_ms
from acr_warehouse.errors import StorageError
from acr_warehouse.lenses.query import COMMON_PARAMETERS, calendar_window, parse_query
from acr_warehouse.queries import export
from acr_warehouse.storage.warehouse import Warehouse

_IN_MEMORY_BYTES, _CHUNK_BYTES = 64 * 2**20, 2**20


class Export(BaseModel):
    table: str = Field("receipts", description=f"One of {', '.join(export.TABLES)}.")
    format: str = Field("parquet", description=f"One of {', '.join(export.MEDIA_TYPES)}.")
    since: str = Field("", description=COMMON_PARAMETERS["since"])
    until: str = Field("", description=COMMON_PARAMETERS["until"])
    tz: str = Field("", description=COMMON_PARAMETERS["tz"])


def download(warehouse: Warehouse, agents: Sequence[Agent], asked: Export) -> Response:
    """The file is whole before its first byte is sent, so a failure is never a shorter file."""
    window = calendar_window(parse_query(asked.model_dump(include={"since", "until", "tz"})), "all", now_ms())
    file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(warehouse.settings.home))  # noqa: SIM115
    try:
        export.export(warehouse, agents, asked.table, asked.format, window.start_ms, window.end_ms, file)
    except BaseException as error:
        file.close()
        if isinstance(error, StorageError):
            # No Retry-After: a damaged file stays damaged, and a client would wait out its whole timeout.
            raise ApiError(503, "UNAVAILABLE", str(error)) from error
        raise
    headers = {
        "Content-Disposition": f'attachment; filename="{asked.table}.{asked.format}"',
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(_chunks(file), media_type=export.MEDIA_TYPES[asked.format], headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(_CHUNK_BYTES), b"")
