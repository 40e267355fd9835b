"""Guess from their names which columns hold a password, a token or the like."""

import re
from collections.abc import Iterable

from ...json_schema.keywords import JsonObject
from ...naming import snake
from ...runtime.db import engines
from ...runtime.db.engines.base.reflection import LiveColumn, LiveTable

_NUMBER = r"(card|cc)_?num|(?<![a-z])(ssn|cvv|cvc|t?otp|pin)(?![a-z])"
_SECRET = re.compile(
    r"passw(or)?d|passphrase|secret(?!ar)|token|credential|ciphertext|^encrypted_|_encrypted$"
    r"|(api|private|access|auth|encryption|session|signing|license|client)_?key"
    r"|(recovery|backup|access|invite|invitation|verification|confirmation|reset|auth)_?code|(custom|auth|extra)_?headers"
    rf"|(?<![a-z])(pass|pwd|pw|salt|hash|digest|jwt)(?![a-z])|{_NUMBER}"
)
# Facts about a secret, such as when it was changed, give nothing away.
_ABOUT_A_SECRET = re.compile(r"_(id|uid|count|type|name|tokens)$")
# In a table of secrets, the column that holds them needs no telling name.
_OF_SECRETS = re.compile(r"(token|secret|credential|password|(api|access)_?key)s?$")
_PLAIN_NAMES = ("key", "value", "code")
_NEVER_SECRET = ("boolean", "date", "date-time", "local-date-time", "time", "duration")


def looks_secret(table: str, column: str, sql_type: str, dialect: str) -> bool:
    words, stored = snake(column, "column"), engines.dialect(dialect).parse_type(sql_type)
    if (stored and stored.kind in _NEVER_SECRET) or _ABOUT_A_SECRET.search(words):
        return False
    if stored and stored.is_numeric:
        return re.search(_NUMBER, words) is not None
    return bool(_SECRET.search(words) or (words in _PLAIN_NAMES and _OF_SECRETS.search(snake(table, "table"))))


def to_hide(table: LiveTable, earlier: JsonObject, gone: Iterable[JsonObject], dialect: str) -> list[str]:
    """The table's hidden columns. One that the spec has already stays as it is, since a tool may name it.

    A new column may be a hidden one that was renamed, and a new table one of those that are `gone`.
    """
    known = earlier.get("columns", {})
    has_lost_one = any(each.get("hidden") and name not in table.columns for name, each in known.items())
    former = (each.get("columns", {}) for each in gone if not known)
    moved = {name for columns in former for name, each in columns.items() if each.get("hidden")}

    def is_secret(name: str, column: LiveColumn) -> bool:
        if name in known:
            return bool(known[name].get("hidden"))
        if (has_lost_one or name in moved) and name not in table.key:
            return True
        return not column.labels and looks_secret(table.name[1], name, column.sql_type, dialect)

    return [name for name, column in table.columns.items() if is_secret(name, column)]


def unsettled(name: str, table: JsonObject, dialect: str) -> list[str]:
    """The columns of a spec's table that look like secrets, and say neither `hidden: true` nor `hidden: false`."""
    return [
        column
        for column, each in table.get("columns", {}).items()
        if not each.keys() & {"hidden", "enum"}
        and looks_secret(table.get("name", name), column, each.get("sql_type", "text"), dialect)
    ]
