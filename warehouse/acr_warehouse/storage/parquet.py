"""How frames are laid out as Parquet."""

import io

import polars as pl
import pyarrow.parquet as pq

# Files are sorted by agent, so with small row groups a read of one agent skips nearly all the rest.
_ROW_GROUP = 4096
# Hashes gain nothing from a dictionary, and sorted times shrink best as differences.
_ENCODINGS = {
    "receipt_id": "DELTA_BYTE_ARRAY",
    "request_timestamp_ms": "DELTA_BINARY_PACKED",
    "response_timestamp_ms": "DELTA_BINARY_PACKED",
    "received_at_ms": "DELTA_BINARY_PACKED",
}


def encode_compactly(frame: pl.DataFrame) -> bytes:
    """For files that stay."""
    output = io.BytesIO()
    encodings = {name: encoding for name, encoding in _ENCODINGS.items() if name in frame.columns}
    pq.write_table(
        frame.to_arrow(),
        output,
        compression="zstd",
        row_group_size=_ROW_GROUP,
        use_dictionary=[name for name in frame.columns if name not in encodings],
        column_encoding=encodings,
        write_statistics=[name for name in ("agent_id", "request_timestamp_ms") if name in frame.columns],
        store_schema=False,
    )
    return output.getvalue()


def encode_quickly(frame: pl.DataFrame) -> bytes:
    """For files that the next run replaces. Readers fill in the empty columns left out here."""
    output = io.BytesIO()
    filled = frame[[column.name for column in frame if column.null_count() < frame.height]]
    filled.write_parquet(output, compression="lz4", row_group_size=_ROW_GROUP)
    return output.getvalue()
