"""Orders rows by group and time. One number sorts several times faster than a few columns do."""

import polars as pl


def numbered(groups: pl.Series) -> pl.Series:
    """Small numbers in place of the values, in the same order."""
    values = groups.unique().sort()
    # The cast is for an empty series, which keeps its type.
    return groups.replace_strict(values, pl.int_range(values.len(), eager=True)).cast(pl.Int64)


def order_of(numbers: pl.Series, moments: pl.Series, ties: pl.Series) -> pl.Series:
    """The rows' places, by their group's small number, then by a whole number, and only then by `ties`."""
    if moments.is_empty():
        return moments.arg_sort()
    first, last = moments[moments.arg_min() or 0], moments[moments.arg_max() or 0]
    width = last - first + 1
    kind = pl.Int64 if (numbers[numbers.arg_max() or 0] + 1) * width < 2**63 else pl.Int128
    keys = pl.select(pl.lit(numbers).cast(kind) * width + (moments - first).cast(kind)).to_series()
    order = keys.arg_sort()
    keys = keys.gather(order)
    is_repeat = keys.eq_missing(keys.shift())
    if not is_repeat.any():
        return order
    tied = (is_repeat | is_repeat.shift(-1, fill_value=False)).arg_true()
    rows = pl.DataFrame({"key": keys.gather(tied), "tie": ties.gather(order.gather(tied))})
    return order.scatter(
        tied, order.gather(tied.gather(rows.select(pl.arg_sort_by("key", "tie")).to_series()))
    )


def places_of(order: pl.Series, count: int) -> pl.Series:
    """For each of `count` rows, its place in `order`, or null if it is not there."""
    places = pl.repeat(None, count, dtype=pl.UInt32, eager=True)
    return places.scatter(order, pl.int_range(order.len(), dtype=pl.UInt32, eager=True))
