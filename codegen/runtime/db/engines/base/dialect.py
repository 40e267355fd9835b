"""What the compiler and the policy need to know about a database's SQL."""

import re
import string
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from ...types import SqlType

# Parts of the patterns of tokens.
LETTER = r"A-Za-z_\x80-\U0010ffff"
SPACE = r"[ \t\n\r\f]+"
NUMBER = rf"(?>0[xXoObB][0-9a-fA-F_]+|(?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?![{LETTER}])"
WORD = rf"[{LETTER}][{LETTER}0-9$]*"
NAMED_PARAMETER = r":\w+(?:\.\w+)*"

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*")


def ascii_lower(name: str) -> str:
    """Databases ignore the case of ASCII letters only."""
    return name.translate(_ASCII_LOWER)


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Conversions(Protocol):
    """The types of results, in a database that converts between text, numbers and booleans as it needs to."""

    def wider(self, left: SqlType, right: SqlType) -> SqlType | None: ...

    def arithmetic(self, operator: str, left: SqlType, right: SqlType) -> SqlType | None: ...

    def interval(self, unit: str) -> SqlType: ...


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """Each default is what standard SQL does."""

    name: str
    sqlglot: str
    """sqlglot's name for it."""

    # Tokens and names.
    tokens: Mapping[str, str]
    """The pattern of each `lexer.Kind`, and of `space`, `comment` and `unknown`, in the order of trial."""
    unreadable: Mapping[str, str] = field(default_factory=dict)
    """What to say of text that is no token, by a pattern for its start."""
    keywords: frozenset[str]
    """The words that need quotes in order to be names."""
    name_quote: str = '"'
    ignores_case: bool = False
    """Even in quotes, a name's case doesn't count."""
    parse_type: Callable[[str], SqlType | None]
    """The type that a column's definition or a cast names."""
    tables_keep_case: bool = False
    """But that of a table's name may."""
    default_schema: str
    reserved_prefix: str = ""
    """How the names of its own tables start."""
    row_ids: frozenset[str] = frozenset()
    """Names that may stand for a table's key."""

    built_in_names: Mapping[str, SqlType | None]
    """The columns that a table has unasked, and the keywords that sqlglot takes for columns."""
    match_names: Mapping[str, SqlType] | None = None
    """In a query with MATCH, a full-text table has these columns too, and one of its own name."""

    # Grammar.
    has_own_operators: bool = False
    """Any run of signs may be an operator, such as one of an extension."""
    has_row_values: bool = False
    """A table's name may stand for its whole row."""
    aliases_are_everywhere: bool = False
    """WHERE and HAVING may name a column of the result, and the ORDER BY of a UNION a column of any of its queries."""
    joins_left_to_right: bool = False
    """A comma binds as tightly as JOIN, and a column of USING stays in its place."""
    clause_words: frozenset[str] = frozenset()
    """The words that start a clause after WHERE here, and may be names elsewhere."""
    source_prefixes: frozenset[str] = frozenset()
    """The words that may stand before an item of FROM."""
    has_in_table: bool = False
    """`x IN name` reads a table."""
    has_conflict_resolutions: bool = False
    """A write may say `OR REPLACE`, and a table's definition may say so for it."""
    repeats_aliases: bool = False
    """Two items of one FROM clause may have the same name."""
    returning_sees_alias: bool = True
    """Otherwise RETURNING knows the written table only by its own name."""
    returns_before_limit: bool = False
    """A write's RETURNING stands before its ORDER BY and LIMIT."""
    bounds: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """For a word in the name of an integer type: the JSON Schema bounds that it implies."""
    ctes_see_later_ones: bool = False
    """Without RECURSIVE."""
    allows_bare_columns: bool = False
    """A query with GROUP BY or an aggregate may select any column."""
    syntax_words: frozenset[str] = frozenset()
    """Its own operators, types and functions with a grammar of their own, which a bracket may follow."""
    functions: frozenset[str] | None = None
    """Its functions that read no table, in place of those that the policy knows."""
    volatile_functions: frozenset[str] = frozenset()
    vet: Callable[[Any, Any], None] | None = None
    """Given a `policy.Statement` and its catalog, refuses the forms that the policy would misread."""
    correlates_from: bool = True
    """A subquery in FROM, or in WITH, may name the columns of an outer query."""

    # Behaviour.
    has_returning: bool = True
    """Otherwise the engine reads the rows back after the write, when the tables have changed."""
    caps_rows: bool = False
    """The engine adds a query's LIMIT itself."""
    equates_texts: bool = False
    """Two texts that differ may be equal, as in case: in a foreign key, and in an order."""
    sort_keys: Mapping[str, str] = field(default_factory=dict)
    """By the name of a type whose values, sent back, don't compare as they sort: an expression of `{}` that does."""
    conversions: Conversions | None = None
    """With these, a literal keeps the type that it is written in, and a parameter needs no cast."""
    has_row_locks: bool = True
    """SELECT may say FOR UPDATE."""
    is_loosely_typed: bool = False
    """A column takes a value of any type and any length, and a literal keeps the type that it is written in."""
    usual_types: Mapping[str, str] = field(default_factory=dict)
    """For a spec's types and formats that the database lacks: the type in which an application holds them."""
    sees_own_changes: bool = False
    """A subquery of a write may see the rows that the write has changed so far."""

    # SQL that the policy adds.
    failing_check: str
    """True if `{condition}` holds. Otherwise the statement fails, with an error that quotes the text `{marker}`."""
    in_list: str
    """What follows a value to say that it is among the items of the parameter `{}`."""
    not_in_list: str
    no_join: str = ""
    """What ends the query of an EXISTS so that the planner doesn't try it as a join."""

    # What SQLAlchemy sends to the driver.
    placeholders: Literal["percent", "question mark"]
    max_parameters: int

    @cached_property
    def lexer(self) -> re.Pattern[str]:
        return re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in self.tokens.items()), re.DOTALL)

    def fold(self, name: str) -> str:
        """A form in which two names are equal if the database takes them for the same."""
        return ascii_lower(name) if self.ignores_case else name

    def quote(self, *parts: str | None) -> str:
        """A name, with quotes only where it needs them. Several parts are joined by dots."""
        mark = self.name_quote
        return ".".join(
            part
            if _PLAIN_NAME.fullmatch(part) and part not in self.keywords
            else mark + part.replace(mark, mark * 2) + mark
            for part in parts
            if part is not None
        )
