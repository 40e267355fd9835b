"""Find the views that show every caller what the rules of their tables keep back."""

import re
from collections.abc import Iterator, Mapping

from ..schema import Catalog, Table


def leaks(catalog: Catalog[Table], definitions: Mapping[str, str]) -> Iterator[tuple[Table, str]]:
    """Each such view of the catalog, with what it shows. `definitions` has the SQL of every view, by its name."""
    for view in (each for each in catalog if each.sql_name in definitions and each.shows_all_rows):
        views = [view.sql_name]
        for name in views:
            views += [other for other in definitions if other not in views and _names(definitions[name], other)]
        text = " ".join(definitions[name] for name in views)
        for table in (each for each in catalog if each is not view and _names(text, each.sql_name)):
            shown = {column.name for column in view.columns.values() if not column.hidden}
            hidden = [name for name, column in table.columns.items() if column.hidden]
            if not (table.is_closed or table.shows_all_rows):
                yield view, f"the rows of {table.name}"
            elif named := [
                name for name in hidden if name in shown or (name not in view.columns and _names(text, name))
            ]:
                yield view, f"the hidden column {table.name}.{named[0]}"


def _names(definition: str, name: str) -> bool:
    """Whether the name stands in a list, or after FROM, JOIN, SELECT or a dot. That is more than a view may read."""
    before = r"(?:\b(?:from|join|only|select)\b|[,(.])\s*[\"`\[']?"
    return re.search(rf"{before}{re.escape(name)}(?!\w)", definition, re.IGNORECASE) is not None
