"""What PostgreSQL's errors mean."""

import re
from typing import Any

from ..base.errors import Failure, Kind, left_out

# States of our own, for what only the client can know.
NO_ANSWER = "TS001"
OUTCOME_UNKNOWN = "TS002"
STALE_STATEMENT = "TS003"

# By SQLSTATE, or else by its class.
_KINDS: dict[str, Kind] = {
    NO_ANSWER: "no_answer",
    OUTCOME_UNKNOWN: "outcome_unknown",
    STALE_STATEMENT: "concurrent_change",
    "0A": "bad_statement",
    "21": "bad_value",
    "22": "bad_value",
    "22001": "text_too_long",
    "22003": "number_too_large",
    "23": "check",
    "23001": "foreign_key",
    "23502": "not_null",
    "23503": "foreign_key",
    "23505": "unique",
    "25006": "read_only",
    "3F": "bad_statement",
    "40001": "concurrent_change",
    "40P01": "locked",
    "42": "bad_statement",
    "42501": "read_only",
    "42P01": "no_such_table",
    "44": "check",
    "53100": "full",
    "54": "past_a_limit",
    "55P03": "locked",
    "57014": "stopped",
    "P0": "raised",
}
_EXPLANATIONS = {
    "21000": "A subquery gave more than the one row that it may",
    "22007": "A date or a time can't be read",
    "22008": "A date or a time is out of range",
    "22012": "The statement would divide by zero",
    "2201B": "A regular expression can't be read",
    "2201W": "A limit can't be negative",
    "2201X": "An offset can't be negative",
}
# Constraints, connections, transactions, resources and locks; and mistakes that PostgreSQL reports with no position.
_QUOTE_NO_VALUE = ("08", "23", "25", "28", "40", "53", "55", "57", "58", "42501", "42P08", "42P10", "42P18")
_MISSING_ROW = re.compile(r'Key \(([^()]*)\)=\(.*\) is not present in table "([^"]*)"\.', re.DOTALL)
_KEY = re.compile(r"[^(]*\((.*?)\)=\(")


def diagnose(error: Any) -> Failure | None:
    """None if the error is not this driver's."""
    classes = {each.__name__ for each in type(error).__mro__ if each.__module__ == "psycopg"}
    if "Error" not in classes:
        return None
    state, details, message = error.sqlstate or "", error.diag, str(error)
    kind = _KINDS.get(state) or _KINDS.get(state[:2])
    if state == "42501" and details.source_function == "ExecWithCheckOptions":
        kind = "policy"
    elif state == "55000" and "has not been populated" in message:
        kind = "unpopulated"
    elif kind is None and "number of parameters must be" in message:
        kind = "too_many_values"
    elif kind is None and "DataError" in classes and message.startswith(("date too", "timestamp too")):
        kind = "unreadable_value"
    elif kind is None:
        # Without a state, these two are libpq's and psycopg's words for a connection that ended in mid-answer.
        is_cut_off = not state and type(error).__name__ in ("DatabaseError", "InternalError")
        kind = "unreachable" if is_cut_off or classes & {"OperationalError", "InterfaceError"} else "other"
    if state and details.message_primary:
        # An error with a position was found in the statement's text, before any row was read.
        is_safe = state.startswith(_QUOTE_NO_VALUE) or details.statement_position
        message = details.message_primary if is_safe else left_out(state)
    explanation, columns = _EXPLANATIONS.get(state), [details.column_name] if details.column_name else []
    if kind == "foreign_key" and (missing := _MISSING_ROW.fullmatch(details.message_detail or "")):
        explanation = f"{missing[1]} refers to a row of {missing[2]} that doesn't exist"
    elif kind == "unique" and (key := _KEY.match(details.message_detail or "")):
        columns = [name.strip('"') for name in key[1].split(", ")]
    return Failure(kind, message, explanation, details.constraint_name, details.table_name, tuple(columns))
