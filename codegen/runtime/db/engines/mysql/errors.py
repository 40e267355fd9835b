"""What the errors of MySQL and MariaDB mean."""

import re
import sys
from typing import Any

from ...policy.refusal import RESERVED_PREFIX
from ..base.errors import Failure, Kind, left_out

# Codes of our own, for what only the client can know.
NO_ANSWER = 2901
OUTCOME_UNKNOWN = 2902
DUPLICATE = 1062
DEADLOCK = 1213
DENIALS = (1142, 1143, 1227, 1370)

_CODES: dict[Kind, tuple[int, ...]] = {
    "no_answer": (NO_ANSWER,),
    "outcome_unknown": (OUTCOME_UNKNOWN,),
    "unreachable": (0, 1040, 1044, 1045, 1047, 1049, 1053, 1129, 1130, 1203, 1226, 1698, 1927, 3159, 4031),
    "locked": (1205, 3572),
    "concurrent_change": (1020, DEADLOCK),
    "stopped": (1028, 1317, 1969, 3024),
    "read_only": (1036, 1290, 1792, 1836, *DENIALS),
    "full": (1021, 1114),
    "number_too_large": (1264, 1690),
    "text_too_long": (1406,),
    "pattern_too_long": (3698, 3699, 3700),
    "past_a_limit": (1038, 1116, 1118, 1153, 1301, 1436, 1473, 3636),
    "unique": (DUPLICATE, 1586),
    "foreign_key": (1216, 1217, 1451, 1452),
    "not_null": (1048, 1364),
    "check": (1369, 3819, 4025),
    "raised": (1644,),
    "no_such_table": (1146,),
    "bad_value": (1139, 1242, 1265, 1267, 1270, 1271, 1292, 1300, 1365, 1366, 1367, 1411, 1416, 1441, 1525, 3854, 3988),
    # These are found in the statement's text, before any row is read.
    "bad_statement": (
        *(1052, 1054, 1055, 1056, 1060, 1064, 1066, 1093, 1109, 1111, 1136, 1140, 1191, 1210, 1221, 1222, 1235, 1241),
        *(1247, 1248, 1250, 1288, 1305, 1348, 1353, 1356, 1471, 1582, 1583, 1630, 3065, 3105, 3593, 4015, 4078),
    ),
}
_KINDS = {code: kind for kind, codes in _CODES.items() for code in codes}
_EXPLANATIONS = {
    1139: "A regular expression can't be read, or is too long",
    1242: "A subquery gave more than the one row that it may",
    1365: "The statement would divide by zero",
    **dict.fromkeys((1267, 1270, 1271, 3854, 3988), "A text has a character that its column's character set lacks"),
}
_MAY_QUOTE_A_ROW = ("unique", "raised", "bad_value", "number_too_large", "other")
_MARKER = re.compile(rf"exp\(\(?(?:<cache>\()?\w*length\((?:_\w+)?'({RESERVED_PREFIX}[^;]*;)")
_NAMED = re.compile(r"['`]([^'`]*)['`]")
_MISSING_ROW = re.compile(r"FOREIGN KEY \((.*?)\) REFERENCES (\S+)")


def diagnose(error: Any) -> Failure | None:
    """None if the error is not this driver's."""
    driver = sys.modules.get("pymysql")
    if driver is None or not isinstance(error, driver.Error):
        return None
    # An error's arguments are replaced once it has been redacted.
    if (known := getattr(error, "failure", None)) is None:
        known = error.failure = _diagnose(error)
    failure: Failure = known
    return failure


def _diagnose(error: Any) -> Failure:
    code, message = error.args[:2] if len(error.args) > 1 else (-1, str(error))
    if marker := code == 1690 and _MARKER.search(message):
        return Failure("bad_value", marker[1])
    by_class: Kind = "bad_value" if (getattr(error, "sqlstate", None) or "").startswith("22") else "other"
    kind = _KINDS.get(code) or ("unreachable" if 2000 <= code < 2100 else by_class)
    safe = left_out(f"error {code}") if kind in _MAY_QUOTE_A_ROW and code > 0 else message
    named = found[1] if (found := _NAMED.search(message)) else None
    if kind == "unique":
        return Failure(kind, safe, table=getattr(error, "table", None), columns=getattr(error, "columns", ()))
    if code == 1452 and (missing := _MISSING_ROW.search(message.replace("`", ""))):
        return Failure(kind, safe, f"{missing[1]} refers to a row of {missing[2]} that doesn't exist")
    columns = (named,) if kind == "not_null" and named else ()
    return Failure(kind, safe, _EXPLANATIONS.get(code), named if kind == "check" else None, columns=columns)
