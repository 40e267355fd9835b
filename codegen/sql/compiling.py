"""From a checked statement to the text that a generated package holds: completed, confined and capped.

The edits are made to the statement's own tokens, so what the author wrote reaches the database as it was written.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from sqlglot import exp

from ..ir import Table
from ..naming import Namespace
from ..problems import nearest
from ..runtime.db import schema, types
from ..runtime.db.policy.confining import confine
from ..runtime.db.policy.functions import FUNCTIONS as BUILT_IN_FUNCTIONS
from ..runtime.db.policy.lexer import Token, tokenize
from ..runtime.db.policy.refusal import Refused
from ..runtime.db.schema import CallerParameter
from ..runtime.db.statement import CALLER
from .catalog import Catalog, Value
from .checking import Checked, Parameter, bound_values
from .functions import FUNCTIONS
from .layout import joined, laid_out
from .nodes import value_of
from .own_tables import completed
from .parameters import Parameters
from .parsing import parse
from .portability import TRANSLATED_FOR, translated
from .queries import EXPANSION
from .writes import check_statement

# The parameters that the generator adds. The policy reserves their prefix.
NOW, CAP = "toolspec__now", "toolspec__cap"
# After the name of a parameter where it is an argument of the database's own function.
LITERAL = ".as_literal"


@dataclass
class Compiled:
    texts: dict[str, str] = field(default_factory=dict)
    """For each engine that the statement serves."""
    parameters: dict[str, str | CallerParameter] = field(default_factory=dict)
    """What each `:name` stands for: a parameter as it was written, `NOW`, `CAP` or a value of the caller."""


@dataclass(frozen=True)
class Compiler:
    catalog: Catalog
    is_external: bool
    confining: Mapping[str, schema.Catalog[Table]]
    """By engine. Empty if statements are not confined."""

    def compile(
        self, checked: Checked, parameters: Mapping[str, Parameter], *, cap: int | str | None, is_generated: bool
    ) -> Compiled:
        """`cap` is the most rows for a query to fetch, or `CAP`. Raises SqlError or Refused."""
        known = {**bound_values(parameters), NOW: Value(types.TIMESTAMPTZ, False)}
        known |= {name + LITERAL: value for name, value in known.items()}
        compiled, names = Compiled(), _Names(parameters)
        try:
            for engine, (text, is_reprinted) in self._texts(checked.text, known, is_generated).items():
                callers: Mapping[str, CallerParameter] = {}
                if self.confining:
                    try:
                        confined = confine(text, self.confining[engine], checks_enums=not is_generated)
                    except Refused as error:
                        raise error if text == checked.text else Refused(error.reason) from None
                    text, callers = confined.sql, confined.callers
                elif checked.writes and not (self.is_external or is_generated):
                    named = {table.name: schema.without_rules(table) for table, _ in checked.tables}
                    with suppress(Refused):
                        text = confine(text, schema.Catalog(named.values(), dialect=engine), checks_enums=True).sql
                if cap is not None and isinstance(checked.tree, exp.Query) and not self.catalog.syntax.caps_rows:
                    text = _capped(tokenize(text, engine), checked, f"LIMIT {f':{cap}' if cap == CAP else cap}")
                tokens = [names.final(each, callers, compiled.parameters) for each in tokenize(text, engine)]
                compiled.texts[engine] = laid_out(tokens) if is_generated or is_reprinted else joined(tokens)
        except Refused as error:
            raise _with_advice(error, checked, self.catalog.dialect) from None
        return compiled

    def _texts(self, written: str, known: Mapping[str, Value], is_generated: bool) -> dict[str, tuple[str, bool]]:
        """The text for each engine, and whether the author's layout is gone from it."""

        def checked(text: str) -> exp.Expr:
            """A tree that the caller may use up."""
            if (tree := unused.pop(text, None)) is None:
                check_statement(tree := parse(text, dialect), self.catalog, Parameters(known))
            return tree

        dialect, unused = self.catalog.dialect, dict[str, exp.Expr]()
        unused[written] = tree = checked(written)
        text = edited = _edited(written, tree)
        if not self.is_external and tree.find(exp.Insert, exp.Update):
            text = completed(checked(edited), dialect)
        others = TRANSLATED_FOR if self.catalog.is_portable else ()
        if text != written and not is_generated:
            # The text as it was written is tried first, so that a refusal points into it.
            if self.confining:
                confine(written, self.confining[dialect])
            for engine in others:
                translated(checked(written), engine)
        return {dialect: (text, text != edited)} | {each: (translated(checked(text), each), True) for each in others}


class _Names:
    """Gives the parameters that the generator and the policy add names that a reader understands."""

    def __init__(self, written: Mapping[str, Parameter]) -> None:
        self._written = written
        self._taken = Namespace((name for name in written if not name.startswith(CALLER)), separator=".")
        self._given: dict[str | CallerParameter, str] = {}

    def final(
        self, token: Token, callers: Mapping[str, CallerParameter], used: dict[str, str | CallerParameter]
    ) -> Token:
        if token.kind != "parameter" or (name := token.text[1:]).isdecimal():  # A number is a slice, as in `tags[:2]`.
            return token
        meaning: str | CallerParameter = callers.get(name, name)
        if name.startswith(CALLER) and name in self._written:
            meaning = CallerParameter(name.split(".")[1], self._written[name].type)
        if meaning not in self._given:
            wanted = CALLER + meaning.name if isinstance(meaning, CallerParameter) else _READABLE.get(name, name)
            self._given[meaning] = name if meaning in self._written else self._taken.claim(wanted)
        used[self._given[meaning]] = meaning
        return token._replace(text=f":{self._given[meaning]}")


_READABLE = {NOW: "now", CAP: "rows_to_fetch"}


def own_calls(tree: exp.Expr) -> list[exp.Anonymous]:
    """The calls of functions that are not built in."""
    return [each for each in tree.find_all(exp.Anonymous) if each.name.lower() not in BUILT_IN_FUNCTIONS]


def _with_advice(error: Refused, checked: Checked, dialect: str) -> Refused:
    """Say what a spec can do about a function that the policy doesn't know."""
    calls = (each for each in own_calls(checked.tree) if each.meta.get("start") == error.offset)
    if (call := next(calls, None)) is None:
        return error
    near = None if call.name.lower() in FUNCTIONS[dialect] else nearest(call.name.lower(), FUNCTIONS[dialect])
    advice = "if it reads no owned table, list it under `database.functions`, or else give the tool `all_rows: true`"
    return Refused(f"{error.reason}; {f'did you mean `{near}`? Otherwise, ' if near else ''}{advice}", error.offset)


def _edited(text: str, tree: exp.Expr) -> str:
    """The text with the spec's columns in place of each `*`, and a mark on each argument of the database's functions.

    Such an argument can't be cast to the widest type of its kind, for which the function may not exist.
    """
    edits: dict[int, tuple[int, str]] = {}
    # sqlglot puts a `SELECT *` of its own around some VALUES, which has no place in the text.
    for star in (star for star in tree.find_all(exp.Star) if star.meta.get(EXPANSION) and star.meta.get("start")):
        if not isinstance(getattr(star.parent_select, "parent", None), exp.Exists):
            start = star.meta["start"]
            spaced = " " * (text[start - 1] not in ". "), " " * text[start + 1 : start + 2].isalnum()
            edits[start] = (1, star.meta[EXPANSION].join(spaced))
    for argument in (each for call in own_calls(tree) for each in call.expressions):
        value = argument.expression if isinstance(argument, exp.Kwarg) else argument
        if isinstance(value, exp.Placeholder) and value_of(value).type in (types.TEXT, types.BIGINT):
            edits[value.meta["start"] + len(value.name) + 1] = (0, LITERAL)
    for start, (length, new) in sorted(edits.items(), reverse=True):
        text = text[:start] + new + text[start + length :]
    return text


def _capped(tokens: list[Token], checked: Checked, limit: str) -> str:
    """The query with a LIMIT, so that the database stops after the last row that is wanted."""
    depth, clauses = 0, {}
    for index, token in enumerate(tokens):
        depth += (token.key == "(") - (token.key == ")")
        if depth == 0 and token.key in ("limit", "offset"):
            clauses[token.key] = index
    text, tree = joined(tokens), checked.tree
    if "limit" in clauses or tree.args.get("limit") or isinstance(tree, exp.Subquery):
        # A write in a WITH clause must stand at the top. Its rows are all made in any case.
        return text if checked.writes else f"SELECT * FROM (\n{text}\n) AS capped {limit}"
    if tree.args.get("offset"):
        return f"{joined(tokens[: clauses['offset']])}\n{limit} {joined(tokens[clauses['offset'] :])}"
    return f"{text}\n{limit}"
