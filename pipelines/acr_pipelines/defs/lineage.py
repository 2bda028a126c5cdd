"""Reads from a table's SQL which upstream columns each of its own is made of."""

from collections.abc import Iterable, Mapping
from functools import cache

import dagster as dg
import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError

from acr_pipelines.defs.tables import LANDED
from acr_pipelines.steps import STEPS
from acr_sdk.contracts import timing
from acr_warehouse.lenses.compute import words_behind
from acr_warehouse.lenses.registry import LENSES
from acr_warehouse.lenses.views import VIEWS
from acr_warehouse.receipts.columns import TIMES
from acr_warehouse.rollups.tables import CELL
from acr_warehouse.storage.engine import sql_text
from acr_warehouse.storage.step import Table

# For each column of a relation, in order, the (table, column) pairs that it is made of.
Relation = dict[str, set[tuple[str, str]]]


def with_column_lineage(spec: dg.AssetSpec) -> dg.AssetSpec:
    tables = _tables()
    table, after = tables[spec.key.to_user_string()], [dep.asset_key.to_user_string() for dep in spec.deps]
    found = {
        name: [dg.TableColumnDep(dg.AssetKey(upstream), column) for upstream, column in sorted(sources)]
        for name, sources in column_lineage(table, [tables[name] for name in after]).items()
        if sources
    }
    return spec.merge_attributes(
        metadata={"dagster/column_lineage": dg.TableColumnLineage(found)} if found else {}
    )


@cache
def _tables() -> dict[str, Table]:
    # A lens's answer is made of every column that its queries name.
    answers = {
        lens.table: dict.fromkeys(("state", "body"), frozenset[str]().union(*map(words_behind, lens.queries)))
        for lens in LENSES.values()
    }
    views = (Table(name, "", view.columns, computed=answers.get(name, {})) for name, view in VIEWS.items())
    return {table.name: table for table in (LANDED, *views, *(t for step in STEPS for t in step.tables))}


def column_lineage(table: Table, upstream: Iterable[Table]) -> Relation:
    read = {each.name: {c.name: {(each.name, c.name)} for c in each.columns} for each in upstream}
    # What Python hands to the SQL: each name from the first table that has it, and what it computes.
    given: Relation = {name: its for columns in reversed(read.values()) for name, its in columns.items()}
    times = {column.name: timing.FACTS for column in TIMES if column.name not in given}
    for name, inputs in {**times, **table.computed}.items():
        places = [given, *read.values()] if name in table.computed else [given]
        given[name] = set().union(*(place.get(each, ()) for place in places for each in inputs))
    own = _Reader(given).file(table.sql or table.name, read) or {}
    return {column.name: own.get(column.name, given.get(column.name, set())) for column in table.columns}


class _Reader:
    """Resolves names itself, since sqlglot's lineage needs the schema of all that Python supplies."""

    def __init__(self, given: Relation) -> None:
        self.given = given

    def file(self, name: str, known: Mapping[str, Relation]) -> Relation | None:
        try:
            parsed = sqlglot.parse_one(sql_text(name).replace("$cell", ", ".join(CELL)), dialect="duckdb")
        except (ValueError, ParseError):
            # No such file, or syntax that is newer than sqlglot, which must not keep Dagster from loading.
            return None
        return self.query(parsed, {name: self.given, **known})

    def query(self, node: exp.Expr, known: Mapping[str, Relation]) -> Relation:
        for cte in node.ctes if isinstance(node, exp.Query) else ():
            known = {**known, cte.alias: self.query(cte.this, known)}
        if isinstance(node, exp.Subquery):
            return self.query(node.this, known)
        if isinstance(node, exp.Table):
            return known[node.name] if node.name in known else self.file(node.name, known) or self.given
        if isinstance(node, exp.SetOperation):
            left, right = self.query(node.left, known), self.query(node.right, known)
            if not node.args.get("by_name"):
                right = dict(zip(left, right.values(), strict=False))
            return {name: left.get(name, set()) | right.get(name, set()) for name in {**left, **right}}
        return self._select(node, known) if isinstance(node, exp.Select) else {}

    def _select(self, node: exp.Select, known: Mapping[str, Relation]) -> Relation:
        sources: dict[str, Relation] = {}
        result: Relation = {}

        def made_of(expression: exp.Expr) -> set[tuple[str, str]]:
            found: set[tuple[str, str]] = set()
            for column in expression.find_all(exp.Column):
                # A qualifier that names no source is a struct. DuckDB also allows earlier aliases.
                places = [sources[column.table]] if column.table in sources else [*sources.values(), result]
                name = column.name if column.table in sources else column.table or column.name
                found |= next((place[name] for place in places if name in place), set())
            if any(not count.find(exp.Column) for count in expression.find_all(exp.Count)):
                # `count(*)` is made of what tells the rows apart.
                rows: Relation = next(iter(sources.values()), {})
                found |= rows.get("receipt_id") or rows.get("agent_id", set())
            return found

        for clause in node.iter_expressions():
            if isinstance(clause, exp.From | exp.Join):
                source = clause.this
                if isinstance(source, exp.Unnest | exp.Lateral):
                    sources[source.alias] = dict.fromkeys(source.alias_column_names, made_of(source))
                else:
                    sources[source.alias_or_name] = self.query(source, known)
        for item in node.expressions:
            star = item.this if isinstance(item, exp.Column) else item
            if not isinstance(star, exp.Star):
                result[item.alias_or_name or item.sql()] = made_of(item)
                continue
            left_out = {column.name for column in star.args.get("except_") or ()}
            for alias, columns in sources.items():
                if item is star or item.text("table") == alias:
                    result |= {n: its for n, its in columns.items() if n not in left_out and n not in result}
            result |= {each.alias: made_of(each) for each in star.args.get("replace") or ()}
        return result
