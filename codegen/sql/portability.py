"""A statement on a spec's own tables is written for one database, and each of the others translates it."""

import re

from sqlglot import exp

from ..runtime.db import engines
from ..runtime.db.engines.base.translating import Untranslatable
from ..runtime.db.nodes import call_name
from ..runtime.db.schema import PORTABLE
from .parsing import SqlError, print_statement

_WRITTEN_FOR, *TRANSLATED_FOR = PORTABLE


def translated(tree: exp.Expr, engine: str) -> str:
    """The text of a checked statement, for one of `TRANSLATED_FOR`. The tree is used up. Raises SqlError."""
    try:
        engines.part(engine, "translating").translate(tree)
    except Untranslatable as error:
        ours, theirs = (engines.querying(each).title for each in (_WRITTEN_FOR, engine))
        advice = f"to use {ours} alone, give the spec `database: {{dialect: {_WRITTEN_FOR}}}`"
        message = f"{error.construct or _shown(error.node)} can't run the same on {theirs} and {ours}; {advice}"
        raise SqlError(error.invalid or message, error.node) from None
    return print_statement(tree, engine)


def _shown(node: exp.Expr) -> str:
    """A construct, as a message names it."""
    dialect = engines.dialect(_WRITTEN_FOR).sqlglot
    if name := call_name(node):
        return f"`{name}()`"
    if isinstance(node, exp.Cast):
        return f"this cast to {node.to.sql(dialect).lower()}"
    text = " ".join(re.sub(r"%\(([\w.]+)\)s", r":\1", node.sql(dialect)).split())
    return f"`{text}`" if len(text) <= 60 else f"`{text[:59]}…`"
