"""Work out how many times over a query may copy a value, for a database that has no limit on a statement's memory.

The unit is one value of a table, of the query's text, or of an aggregate. The estimate errs upwards: a column stands
for the largest that its query can see.
"""

import math
import re
from typing import NamedTuple

from sqlglot import exp

from ..policy.parsing import position, source_name
from ..policy.refusal import Refused
from ..policy.statement import Span, Statement

MAX_COPIES = 5000
# The longest computed text that may be put in at each match, or between all items.
INSERTED_LENGTH = 100

# By the place of that text among the arguments.
INSERTING = {"replace": 2, "regexp_replace": 2, "array_to_string": 1}
# These join their arguments, and may escape them, which doubles a text at worst.
_JOINING = re.compile(r"array|code$|concat|convert|format|json|normalize|overlay|quote|regexp|to_char|ts(query|vector)")
# One call of these may make far more of its arguments.
_WIDENING = re.compile(r"array_replace|jsonb_pretty|ts_headline|jsonb_path_query")
_COLLECTING = re.compile(r"_agg(_strict)?$")


class _Columns(NamedTuple):
    largest: int = 1
    together: int = 1


def collects(function: str) -> bool:
    """Whether it is an aggregate that keeps all that it is given."""
    return bool(_COLLECTING.search(function))


def copies(statement: Statement, tree: exp.Expr) -> int:
    """Those of all its expressions together, for one row. Raises Refused if they are too many."""
    growth = _Growth(statement)
    growth.query(tree, {})
    return growth.total


class _Growth:
    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._ctes: dict[str | None, _Columns] = {}
        self.total = 0

    def query(self, node: exp.Expr, outer: dict[str | None, _Columns]) -> _Columns:
        for cte in node.args["with_"].expressions if node.args.get("with_") else ():
            # Each use of a recursive one is checked as it runs, and so counts as a table.
            name, found = source_name(self._statement, cte), self.query(cte.this, outer)
            self._ctes[name] = _larger(found, self._ctes.get(name, found))
        scope, results, parts = dict(outer), list[int](), list[_Columns]()
        sources = [each for each in node.iter_expressions() if each.arg_key in ("from_", "joins")]
        for source in sources:
            self._add_source(source, scope)
        for child in (each for each in node.iter_expressions() if each.arg_key not in ("with_", "from_", "joins")):
            if isinstance(node, exp.SetOperation | exp.Subquery) and child.arg_key in ("this", "expression"):
                parts.append(self.query(child, outer))
            elif child.is_star and child.arg_key == "expressions":
                parts.append(_Columns(_largest(scope), sum(each.together for each in scope.values())))
            elif (size := self._size(child, scope)) and child.arg_key == "expressions":
                results.append(size)
        together = max if isinstance(node, exp.SetOperation) else sum
        largest = max([1, *results, *(each.largest for each in parts)])
        return _Columns(largest, together([1, *results, *(each.together for each in parts)]))

    def _add_source(self, node: exp.Expr, scope: dict[str | None, _Columns]) -> None:
        item = node.this if isinstance(node, exp.From | exp.Join) else node
        inner = item.this if isinstance(item, exp.Lateral | exp.Subquery | exp.Table) else item
        if isinstance(inner, exp.Identifier):
            found = self._ctes.get(self._statement.name(position(self._statement, inner)), _Columns())
        elif isinstance(inner, exp.Table) or (isinstance(inner, exp.Subquery) and inner.args.get("joins")):
            self._add_source(inner, scope)
            found = _Columns()
        elif isinstance(inner, exp.Query):
            found = self.query(inner, scope)
        else:
            found = _Columns(size := self._size(inner, scope), size)
        name = source_name(self._statement, item)
        scope[name] = _larger(found, scope.get(name, found))
        for join in item.args.get("joins") or ():
            self._add_source(join, scope)
        if node.args.get("on"):
            self._size(node.args["on"], scope)

    def _size(self, node: exp.Expr, scope: dict[str | None, _Columns]) -> int:
        statement = self._statement
        if isinstance(node, exp.Query):
            return self.query(node, scope).largest
        if isinstance(node, exp.Column):
            whole = node.args.get("table") if node.is_star else None if node.args.get("table") else node.this
            name = statement.name(position(statement, whole)) if whole and "start" in whole.meta else ""
            return max(self._counted(2 * scope[name].together) if name in scope else 1, _largest(scope))
        sizes = [self._size(each, scope) for each in node.iter_expressions()] or [1]
        if isinstance(node, exp.DPipe):
            return self._counted(sum(sizes))
        if isinstance(node, exp.Array | exp.Tuple | exp.Overlay) and not isinstance(node.parent, exp.In | exp.Values):
            return self._counted(2 * sum(sizes))
        if not (isinstance(node, exp.Anonymous) and "start" in node.meta):
            return max(sizes)
        index = position(statement, node)
        name, arguments = statement[index].key, statement.split(statement.inside(index + 1))
        if collects(name):
            self._counted(2 * sum(sizes))
            return 1
        if name in INSERTING or name == "repeat":
            return self._counted(sizes[0] * self._factor(name, arguments))
        if name in ("concat_ws", "format"):
            return self._counted(2 * max(sizes) * max(len(arguments), statement.text(arguments[0]).count("%")))
        if _WIDENING.match(name):
            return self._counted(INSERTED_LENGTH * sum(sizes))
        is_joining = _JOINING.search(name) or name == "row"
        return self._counted(2 * sum(sizes)) if is_joining else max(sizes)

    def _factor(self, name: str, arguments: list[Span]) -> int:
        """Vetting has seen to it that the count of `repeat` is a small number."""
        texts = [self._statement[each.start].text if len(each) == 1 else "" for each in (*arguments, Span(0), Span(0))]
        if name == "repeat":
            return max(int(texts[1]), 1)
        inserted, matched = texts[INSERTING[name]], texts[1] if name == "replace" else ""
        if not inserted.endswith("'"):
            return INSERTED_LENGTH
        is_plain = matched.startswith("'") and "'" not in matched[1:-1]
        length = len(inserted) - 2
        return max(math.ceil(length / max(len(matched) - 2, 1)), 1) if is_plain else 1 + length

    def _counted(self, size: int) -> int:
        self.total += size
        if self.total > MAX_COPIES:
            raise Refused(
                "The query may build too large a value; join, repeat or replace less, or ask in several steps"
            )
        return size


def _largest(scope: dict[str | None, _Columns]) -> int:
    return max((each.largest for each in scope.values()), default=1)


def _larger(one: _Columns, other: _Columns) -> _Columns:
    return _Columns(*map(max, one, other))
