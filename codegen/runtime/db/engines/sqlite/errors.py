"""What SQLite's errors mean."""

import re
import sys

from ..base.errors import Failure, Kind, left_out

# By the start of the error's name. The first that fits is taken.
_KINDS: dict[str, Kind] = {
    "SQLITE_BUSY": "locked",
    "SQLITE_LOCKED": "locked",
    "SQLITE_INTERRUPT": "stopped",
    "SQLITE_FULL": "full",
    "SQLITE_READONLY": "read_only",
    "SQLITE_PERM": "read_only",
    "SQLITE_CANTOPEN": "unreachable",
    "SQLITE_IOERR": "unreachable",
    "SQLITE_NOTADB": "unreachable",
    "SQLITE_CORRUPT": "unreachable",
    "SQLITE_PROTOCOL": "unreachable",
    "SQLITE_TOOBIG": "past_a_limit",
    "SQLITE_MISMATCH": "bad_value",
    "SQLITE_CONSTRAINT_UNIQUE": "unique",
    "SQLITE_CONSTRAINT_PRIMARYKEY": "unique",
    "SQLITE_CONSTRAINT_NOTNULL": "not_null",
    "SQLITE_CONSTRAINT_TRIGGER": "raised",
    "SQLITE_CONSTRAINT": "check",
    "SQLITE_ERROR": "bad_statement",
}
# By the start of the message, where the error's name says too little.
_KINDS_BY_MESSAGE: dict[str, Kind] = {
    "FOREIGN KEY constraint failed": "foreign_key",
    "Could not decode to UTF-8": "not_utf8",
    "too many SQL variables": "too_many_values",
    "LIKE or GLOB pattern too complex": "pattern_too_long",
    "integer overflow": "number_too_large",
    "no such table": "no_such_table",
    "malformed JSON": "bad_value",
    "JSON path error": "bad_value",
    "bad JSON path": "bad_value",
    "ESCAPE expression must be": "bad_value",
    "fts5: syntax error": "bad_value",
    "unterminated string": "bad_value",
}
_QUOTES_NO_VALUE = re.compile(
    r"no such (column|table|function)|ambiguous column|near \"|incomplete input|misuse of|wrong number of arguments"
    r"|table \S+ has|\d+ values for|sub-select returns|row value misused|SELECTs to the left|circular reference"
    r"|ON CONFLICT clause|too many |integer overflow$|malformed JSON$|cannot (start|commit|rollback)|LIKE or GLOB"
    r"|\w+ (ORDER|GROUP) BY term|(ORDER BY|LIMIT|HAVING|a GROUP BY) clause|aggregate functions are|DISTINCT |FILTER "
    r"|no such (window|collation)|unrecognized token|all VALUES must|cannot join using|RANGE with offset"
    r"|recursive aggregate|multiple (recursive )?references|user-defined function raised exception$"
)
# From this version on, a trigger may build its message from rows.
_RAISE_TAKES_AN_EXPRESSION = (3, 47)


def diagnose(error: BaseException) -> Failure | None:
    """None if the error is not this driver's."""
    driver = sys.modules.get("sqlite3")
    if driver is None or not isinstance(error, driver.Error):
        return None
    code, message = getattr(error, "sqlite_errorname", None) or "", str(error)
    kinds = [kind for start, kind in _KINDS_BY_MESSAGE.items() if message.startswith(start)]
    kinds += [kind for start, kind in _KINDS.items() if code.startswith(start)]
    kind: Kind = kinds[0] if kinds else "other"
    if kind == "raised":
        if driver.sqlite_version_info >= _RAISE_TAKES_AN_EXPRESSION:
            return Failure(kind, left_out(code))
        return Failure(kind, message, f"A rule of the database refuses this: {message}")
    # SQLite names a check, but lists the columns of any other constraint.
    named = message.partition(": ")[2]
    if kind in ("unique", "not_null"):
        places = [each.partition(".") for each in named.split(", ") if "." in each]
        table = places[0][0] if places else None
        return Failure(kind, message, table=table, columns=tuple(column for _, _, column in places))
    if code == "SQLITE_ERROR" and not _QUOTES_NO_VALUE.match(message):
        message = left_out(code)
    return Failure(kind, message, constraint=named if code == "SQLITE_CONSTRAINT_CHECK" else None)
