"""From a checked statement to the text that each database is sent: confined, capped, and with numbered parameters.

The edits are made to the statement's own tokens, so what the author wrote reaches the database as it was written.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from ..problems import nearest
from ..runtime.db import types
from ..runtime.db.policy import catalog as isolation
from ..runtime.db.policy.confining import confine
from ..runtime.db.policy.functions import FUNCTIONS as BUILT_IN_FUNCTIONS
from ..runtime.db.policy.lexer import Token, tokenize
from ..runtime.db.policy.refusal import Refused
from ..runtime.db.types import Dialect, SqlType
from .catalog import Catalog, Value
from .checking import Checked, Parameter, bound_values
from .functions import FUNCTIONS
from .own_tables import completed
from .parameters import Parameters
from .parsing import parse
from .portability import for_sqlite_too
from .queries import EXPANSION
from .writes import check_statement

# The parameters that the generator adds. Isolation reserves their prefix.
NOW, CAP = "toolspec__now", "toolspec__cap"


@dataclass(frozen=True)
class Binding:
    """A value that a statement is sent: a parameter as it is named after its colon, `NOW` or `CAP`."""

    name: str
    type: SqlType


@dataclass
class Compiled:
    texts: dict[Dialect, str] = field(default_factory=dict)
    bindings: list[Binding] = field(default_factory=list)
    """What `$1`, `$2` and so on stand for."""


@dataclass(frozen=True)
class Compiler:
    catalog: Catalog
    is_external: bool
    confining: Mapping[Dialect, isolation.Catalog]
    """Empty if statements are not confined."""
    owners: Mapping[isolation.TableName, Binding]
    """The caller's value that each table's owner column holds."""

    def compile(self, checked: Checked, parameters: Mapping[str, Parameter], *, is_capped: bool) -> Compiled:
        """Raises SqlError or Refused, with an offset into the statement as it was written."""
        try:
            return self._compile(checked, parameters, is_capped)
        except Refused as error:
            raise _with_advice(error, checked, self.catalog.dialect) from None

    def _compile(self, checked: Checked, parameters: Mapping[str, Parameter], is_capped: bool) -> Compiled:
        compiled = Compiled()
        known = {**bound_values(parameters), NOW: Value(types.TIMESTAMPTZ, False)}
        for dialect, text in self._texts(checked.text, known).items():
            bindings = {name: Binding(name, each.type) for name, each in parameters.items()}
            bindings |= {NOW: Binding(NOW, types.TIMESTAMPTZ), CAP: Binding(CAP, types.BIGINT)}
            if self.confining:
                try:
                    confined = confine(text, self.confining[dialect])
                except Refused as error:
                    raise error if text == checked.text else Refused(error.reason) from None
                text = confined.sql
                bindings |= {name: self.owners[table] for name, table in confined.owners.items()}
            if isinstance(checked.tree, exp.Query):
                text = _capped(tokenize(text, dialect), checked, dialect, is_capped)
            compiled.texts[dialect] = _numbered(
                tokenize(text, dialect), dialect, parameters, bindings, compiled.bindings
            )
        return compiled

    def _texts(self, written: str, known: Mapping[str, Value]) -> dict[Dialect, str]:
        def checked(text: str) -> exp.Expr:
            tree = parse(text, self.catalog.dialect)
            check_statement(tree, self.catalog, Parameters(known))
            return tree

        dialect: Dialect = "sqlite" if self.catalog.dialect == "sqlite" else "postgresql"
        text = _without_stars(written, checked(written))
        text = text if self.is_external else completed(checked(text), dialect) or text
        # The text as it was written is tried first, so that a refusal points into it.
        if self.confining and text != written:
            confine(written, self.confining[dialect])
        if not self.catalog.is_portable:
            return {dialect: text}
        for_sqlite = for_sqlite_too(checked(written))
        return {"postgresql": text, "sqlite": for_sqlite if text == written else for_sqlite_too(checked(text))}


def _with_advice(error: Refused, checked: Checked, dialect: str) -> Refused:
    """Say what a spec can do about a function that isolation doesn't know."""
    calls = (each for each in checked.tree.find_all(exp.Anonymous) if each.meta.get("start") == error.offset)
    if (call := next(calls, None)) is None or call.name.lower() in BUILT_IN_FUNCTIONS:
        return error
    near = None if call.name.lower() in FUNCTIONS[dialect] else nearest(call.name.lower(), FUNCTIONS[dialect])
    advice = "if it reads no owned table, list it under `database.functions`, or else give the tool `all_rows: true`"
    return Refused(f"{error.reason}; {f'did you mean `{near}`? Otherwise, ' if near else ''}{advice}", error.offset)


def _without_stars(text: str, tree: exp.Expr) -> str:
    """The text with the spec's columns in place of each `*`, except under EXISTS, where they make no difference."""
    # sqlglot puts a `SELECT *` of its own around some VALUES, which has no place in the text.
    stars = (star for star in tree.find_all(exp.Star) if star.meta.get(EXPANSION) and star.meta.get("start"))
    for star in sorted(stars, key=lambda star: -star.meta["start"]):
        if not isinstance(getattr(star.parent_select, "parent", None), exp.Exists):
            before, after = text[: star.meta["start"]], text[star.meta["start"] + 1 :]
            text = (
                f"{before}{'' if before[-1] in '. ' else ' '}{star.meta[EXPANSION]}{' ' * after[:1].isalnum()}{after}"
            )
    return text


def _joined(tokens: list[Token]) -> str:
    """The tokens as text, without comments, a closing semicolon, or the blanks that they leave."""
    parts = []
    for token in tokens:
        _, newline, indent = token.space.rpartition("\n")
        parts.append("" if token.key == ";" else (newline + indent if newline else token.space[:1]) + token.text)
    return "".join(parts).strip()


def _capped(tokens: list[Token], checked: Checked, dialect: Dialect, is_capped: bool) -> str:
    """The query with a LIMIT, so that the database stops after the last row that is wanted."""
    depth, clauses = 0, {}
    for index, token in enumerate(tokens):
        depth += (token.key == "(") - (token.key == ")")
        if depth == 0 and token.key in ("limit", "offset"):
            clauses[token.key] = index
    text, tree = _joined(tokens), checked.tree
    has_limit = "limit" in clauses or bool(tree.args.get("limit")) or isinstance(tree, exp.Subquery)
    limit = f"LIMIT :{CAP}" if is_capped else "LIMIT -1"
    if not has_limit and tree.args.get("offset") and (is_capped or dialect == "sqlite"):
        return f"{_joined(tokens[: clauses['offset']])}\n{limit} {_joined(tokens[clauses['offset'] :])}"
    if not is_capped:
        return text
    if not has_limit:
        return f"{text}\n{limit}"
    # A write in a WITH clause must stand at the top. Its rows are all made in any case.
    return text if checked.writes else f"SELECT * FROM (\n{text}\n) AS capped {limit}"


def _numbered(
    tokens: list[Token],
    dialect: Dialect,
    parameters: Mapping[str, Parameter],
    bindings: Mapping[str, Binding],
    numbered: list[Binding],
) -> str:
    """The text with each `:name` as its number. A parameter that is new is added to `numbered`."""
    tokens = list(tokens)

    def rewrite(index: int, text: str) -> None:
        tokens[index] = tokens[index]._replace(text=text)

    for index, token in enumerate(tokens):
        if token.kind != "parameter" or token.text[1:].isdecimal():  # The second is a slice, as in `tags[:2]`.
            continue
        binding = bindings[token.text[1:]]
        if binding not in numbered:
            numbered.append(binding)
        number = numbered.index(binding) + 1
        before = [each.key for each in tokens[max(index - 3, 0) : index]]
        is_list = binding.type.kind == "array" and before[-2:] == ["in", "("] and tokens[index + 1].key == ")"
        if dialect == "sqlite":
            may_be_null = binding.name in parameters and parameters[binding.name].nullable
            # PostgreSQL takes NULL for no limit and no offset. SQLite refuses it, and takes -1 for both.
            plain = f"coalesce(?{number}, -1)" if may_be_null and before[-1] in ("limit", "offset") else f"?{number}"
            rewrite(index, f"SELECT value FROM json_each(?{number})" if is_list else plain)
            continue
        # The cast lets PostgreSQL type a parameter that is NULL, or that first stands in `:x IS NULL`.
        rewrite(index, f"CAST(${number} AS {binding.type.name})")
        if is_list:
            rewrite(index - 2, "<> ALL" if before[0] == "not" else "= ANY")
            if before[0] == "not":
                tokens[index - 3] = tokens[index - 3]._replace(text="", space="")
    return _joined(tokens)
