"""`--database`: a cell's tools on a database that exists."""

from collections.abc import Sequence

from ..importing.database.importer import tables_text
from ..problems import ProjectError
from ..spec.reading import read_text


def with_tables(
    cell: str, shown_as: str, url: str, owners: Sequence[str], shared: Sequence[str] = ()
) -> tuple[str, list[str]]:
    """What to add to a cell's spec, and what the person should review. A cell that has `tables` needs nothing."""
    data = read_text(cell, shown_as)[0].data()
    written = data if isinstance(data, dict) else {}
    if written.keys() & {"tables", "database"}:
        if owners or shared:
            raise ProjectError(
                "--owner and --shared are for a cell that has no `tables` and no `database`, which are then read for it"
            )
        return "", []
    text, notes = tables_text(url, owners, written, shared)
    return f"\n{text}", notes
