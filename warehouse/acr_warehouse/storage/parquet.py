"""How frames are laid out as Parquet."""

import io

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

# Files are sorted by agent, so with small row groups a read of one agent skips nearly all the rest. Smaller
# ones than these cost more in their footer than they save.
_ROW_GROUP = 16_384
_QUICK_ROW_GROUP = 4096
# These have few distinct values, for which a dictionary is best.
_REPEATED = ("tool_start_ms", "wait_start_ms", "wait_ms", "timeout_ms")


def _encoding(name: str, dtype: pl.DataType) -> str | None:
    """Hashes and measurements gain nothing from a dictionary."""
    if name == "receipt_id":
        return "DELTA_BYTE_ARRAY"
    if name in _REPEATED or not name.endswith(("_ms", "_tokens", "_mean")):
        return None
    return "BYTE_STREAM_SPLIT" if dtype.is_float() else "DELTA_BINARY_PACKED" if dtype.is_integer() else None


def encode_compactly(frame: pl.DataFrame) -> bytes:
    """For files that stay."""
    output = io.BytesIO()
    encodings = {name: way for name, dtype in frame.schema.items() if (way := _encoding(name, dtype))}
    pq.write_table(
        frame.to_arrow(),
        output,
        compression="zstd",
        row_group_size=_ROW_GROUP,
        use_dictionary=[
            f"{name}.list.element" if dtype.is_nested() else name
            for name, dtype in frame.schema.items()
            if name not in encodings
        ],
        column_encoding=encodings,
        write_statistics=[name for name in ("agent_id", "request_timestamp_ms") if name in frame.columns],
        store_schema=False,
    )
    return output.getvalue()


def encode_quickly(frame: pl.DataFrame | pa.Table) -> bytes:
    """For files that the next run replaces. Readers fill in the empty columns left out here."""
    is_large = len(frame) > _QUICK_ROW_GROUP
    if isinstance(frame, pl.DataFrame):
        frame = frame[[column.name for column in frame if column.null_count() < frame.height]]
        if is_large:
            frame.write_parquet(large := io.BytesIO(), compression="lz4", row_group_size=_QUICK_ROW_GROUP)
            return large.getvalue()
        frame = frame.to_arrow()
    # A request's rows gain little from threads or dictionaries. Python's own buffer would need the GIL.
    pq.write_table(
        frame,
        output := pa.BufferOutputStream(),
        compression="lz4",
        row_group_size=_QUICK_ROW_GROUP,
        use_dictionary=False,
        write_statistics=is_large and ["agent_id", "request_timestamp_ms"],
        store_schema=False,
    )
    return bytes(output.getvalue())
