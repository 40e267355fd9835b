"""A spec's tables, as the checker and the policy take them."""

from .... import ir
from ....runtime.db import schema
from ....sql.catalog import Catalog
from ....sql.compiling import Compiler
from ...context import SpecContext


def dialects_of(spec: SpecContext) -> tuple[str, ...]:
    """The databases that the spec serves. Its statements are written for the first."""
    database = spec.source.spec.database
    return (database.dialect,) if database else schema.PORTABLE


def dialect_of(spec: SpecContext) -> str:
    return dialects_of(spec)[0]


def catalog_of(spec: SpecContext, *, all_rows: bool | None) -> Catalog:
    """For the checker."""

    def build() -> Catalog:
        return Catalog(
            dialect_of(spec), spec.tables.values(), is_portable=len(dialects_of(spec)) > 1, all_rows=all_rows
        )

    return spec.once((catalog_of, all_rows), build)


def confining_of(spec: SpecContext, *, all_rows: bool) -> dict[str, schema.Catalog[ir.Table]]:
    """For `confine`, by dialect. Empty where no table has a rule, so that a statement may call any function."""

    def build() -> dict[str, schema.Catalog[ir.Table]]:
        database, tables = spec.source.spec.database, spec.tables.values()
        catalog = schema.Catalog(tables, functions=database.functions if database else ())
        is_open = all(table.is_open for table in tables) and not (database and database.row_security)
        return {} if is_open else {each: catalog.on(each) for each in dialects_of(spec)}

    return {} if all_rows else spec.once(confining_of, build)


def compiler_of(spec: SpecContext, *, all_rows: bool) -> Compiler:
    catalog, confining = catalog_of(spec, all_rows=all_rows), confining_of(spec, all_rows=all_rows)
    return Compiler(catalog, spec.source.spec.is_external, confining)
