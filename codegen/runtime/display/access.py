"""Each table's access rules, and what they come to for one caller."""

from ..auth.principal import Principal
from ..db.policy.review import HEADINGS, review_rows
from ..db.reach import reach
from ..errors import SetupError
from ..toolset import Toolset
from .markup import View, join, table, tag


def access_view(toolset: Toolset, caller: Principal | str | None = None) -> View:
    """With a caller, it reads the database."""
    if not toolset.has_tables:
        raise SetupError(f"{toolset.name} has no tables, and so no access rules")
    rows, lines = [], []
    for each, (name, *texts) in zip(toolset.catalog, review_rows(toolset.catalog), strict=True):
        counts = {} if caller is None else reach(toolset, toolset.principal(caller), each)
        cells = [tag("td", tag("span.name", name))]
        lines.append(name)
        for key, text in zip(map(str.lower, HEADINGS[1:]), texts, strict=True):
            count = counts.get(key)
            cells.append(tag("td", tag("div", tag("span.badge", count)) if count else None, tag("span.code", text)))
            lines += [f"  {key:<11} {text}{f'  [{count}]' if count else ''}"] if text else []
        rows.append(tag("tr", *cells))
    lifting = toolset.module("catalog").ALL_ROWS
    note = f"These have all_rows, which lifts the rules: {', '.join(lifting)}" if lifting else None
    html = join(table(list(HEADINGS), rows), tag("div.note", note) if note else None)
    return View(html, "\n".join([*lines, *filter(None, [note])]))
