"""Compile a schema so that its verdicts are those of the `jsonschema` library, which MCP's Python SDK uses."""

import re
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any

import jsonschema_rs

from . import backtracking
from .patterns import SIZE_LIMIT, for_engine
from .subschemas import map_children
from .versions import draft_of, in_latest_draft

_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:[0-5]\d)", re.ASCII)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_PATTERNS = jsonschema_rs.FancyRegexOptions(syntax="engine", size_limit=SIZE_LIMIT)
_FRACTIONAL = "x-toolspec-multipleOf"


def compile_schema(schema: dict[str, Any] | bool) -> jsonschema_rs.Validator:
    """Raises ValueError if the schema is not valid. It never reads a file or a URL."""
    draft = draft_of(schema)
    used: set[str] = set()

    def prepared(node: Any, _: object = None) -> Any:
        if not isinstance(node, dict):
            return node
        if draft <= 7 and "$ref" in node:
            node = {key: node[key] for key in ("$ref", "$defs") if key in node}
        # Under an older draft the validator would hold the rewritten patterns to JavaScript's syntax.
        node = map_children(node if draft == 2020 else in_latest_draft(node, draft), prepared)
        # The validator would enforce these, where the draft makes them notes or knows nothing of them.
        for key in ("$schema", "contentEncoding", "contentMediaType", "dependencies"):
            node.pop(key, None)
        if isinstance(node.get("format"), str):
            if node["format"] in _FORMATS:
                used.add(node["format"])
            else:
                del node["format"]
        if isinstance(node.get("pattern"), str) and backtracking.may_backtrack(node["pattern"]):
            node[backtracking.KEYWORD] = node.pop("pattern")
            used.add(backtracking.KEYWORD)
        elif isinstance(node.get("pattern"), str):
            node["pattern"] = for_engine(node["pattern"])
        if isinstance(node.get("patternProperties"), dict):
            node["patternProperties"] = {for_engine(key): each for key, each in node["patternProperties"].items()}
        if isinstance(node.get("$defs"), dict):
            node["$defs"] = {name: prepared(each) for name, each in node["$defs"].items()}
        if isinstance(node.get("multipleOf"), float) and node["multipleOf"] > 0:
            node[_FRACTIONAL] = node.pop("multipleOf")
            used.add(_FRACTIONAL)
        return node

    root = prepared(schema)
    keywords: dict[str, Any] = {_FRACTIONAL: _MultipleOf, backtracking.KEYWORD: backtracking.BoundedPattern}
    return jsonschema_rs.validator_for(
        root,
        formats={name: check for name, check in _FORMATS.items() if name in used},
        keywords={name: keyword for name, keyword in keywords.items() if name in used} or None,
        validate_formats=True,
        pattern_options=_PATTERNS,
        offline=True,
    )


def _parses(shape: re.Pattern[str], parse: Callable[[str], object]) -> Callable[[str], bool]:
    def check(text: str) -> bool:
        try:
            return bool(shape.fullmatch(text) and parse(text.upper()))
        except ValueError:
            return False

    return check


# Only these formats are enforced. The validator's own date checks admit the year 0 and leap seconds, which Python
# can't hold.
_FORMATS = {
    "date": _parses(_DATE, date.fromisoformat),
    "date-time": _parses(_DATE_TIME, datetime.fromisoformat),
    "uuid": _parses(_UUID, str),
}


class _MultipleOf:
    """Admits what `jsonschema` admits, and also the true multiples that its float division misses, as 19.99 of 0.01."""

    def __init__(self, parent_schema: dict[str, Any], value: Any, schema_path: list[str | int]) -> None:
        self._step: float = value

    def validate(self, instance: Any) -> None:
        if type(instance) not in (int, float, Decimal) or Fraction(str(instance)) % Fraction(str(self._step)) == 0:
            return
        if isinstance(instance, Decimal) or abs(instance) > 1e308 or not (instance / self._step).is_integer():
            raise ValueError(f"must be a multiple of {self._step}")
