"""Query the tables by their asset names, in DuckDB's SQL.

example:
  acr sql "select operation, count(*) as calls from receipts group by all order by calls desc"
"""

import argparse
import csv
import json
import sys
from decimal import Decimal

from acr_cli.terminal import table
from acr_sdk.contracts.formatting import counted, spreadsheet_cell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", help="a statement; `show tables` lists what there is")
    parser.add_argument("--format", choices=("table", "csv", "json"), default="table", help="default: table")


def run(arguments: argparse.Namespace) -> int:
    from acr_cli.lake_access import open_warehouse
    from acr_warehouse.queries.analyst import run_sql
    from acr_warehouse.recovery.gaps import missing_for_anyone

    warehouse = open_warehouse()
    result = run_sql(warehouse, arguments.query)
    if lacking := missing_for_anyone(warehouse):
        print(f"acr: {lacking}", file=sys.stderr)
    if arguments.format == "json":
        # JSON has no NaN or infinity, at any depth: they become null.
        rows_as_json = json.dumps(result.to_dicts(), default=_as_json)
        print(json.dumps(json.loads(rows_as_json, parse_constant=lambda _: None), indent=2))
    elif arguments.format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows(map(spreadsheet_cell, row) for row in (result.columns, *result.iter_rows()))
    else:
        rows = [["NULL" if cell is None else cell for cell in row] for row in result.iter_rows()]
        align = "".join("r" if dtype.is_numeric() else "l" for dtype in result.dtypes)
        print("\n".join(table(rows, align, result.columns, indent="")))
        print(f"({counted(result.height, 'row')})", file=sys.stderr)
    return 0


def _as_json(value: object) -> object:
    # DuckDB's sums of integers are 128 bits wide, and arrive as decimals.
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    return str(value)
