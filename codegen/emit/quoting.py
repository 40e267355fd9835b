"""Every text that comes from a spec reaches Python and Markdown through here."""

import dataclasses
import json
import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any


class Code(str):
    """Python that the generator wrote, which `literal` leaves as it is."""


def literal(value: object) -> str:
    """A Python expression for JSON data."""
    if isinstance(value, str):
        # `repr` would depend on the Unicode tables of the Python that runs the generator.
        return value if isinstance(value, Code) else "'" + _escaped(value).replace("'", "\\'") + "'"
    if isinstance(value, (dict, Mapping)):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(literal, value)) + ("," if len(value) == 1 else "") + ")"
    return repr(value)


def long_literal(text: str) -> str:
    """SQL, which keeps its lines in the code. It gains a line break at either end."""
    lines = text.split("\n")
    if len(lines) == 1 and len(text) < 100:
        return literal(text)
    escaped = (_escaped(line).replace('"""', '\\"\\"\\"') for line in lines)
    return '"""\n' + "\n".join(escaped) + '\n"""'


def call(name: str, /, *arguments: object, **options: object) -> Code:
    written = [*map(literal, arguments), *(f"{key}={literal(value)}" for key, value in options.items())]
    return Code(f"{name}({', '.join(written)})")


def given(**options: object) -> dict[str, Any]:
    """The options of a call, without those that are empty or false."""
    return {key: value for key, value in options.items() if value}


def constructor_call(node: Any) -> Code:
    """A call of the runtime's class that has this dataclass's name, with each field that differs from its default."""
    options = {}
    for field in dataclasses.fields(node):
        default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
        if (value := getattr(node, field.name)) != default:
            options[field.name] = value
    return call(type(node).__name__, **options)


def f_string(parts: Iterable[str]) -> str:
    """An expression that joins texts and the values of `Code`."""
    parts = list(parts)
    if not any(isinstance(part, Code) for part in parts):
        return literal("".join(parts))
    if any(isinstance(part, Code) and re.search(r'["\\]', part) for part in parts):
        # Before Python 3.12, the code in an f-string can hold neither of these.
        return " + ".join(f"str({part})" if isinstance(part, Code) else literal(part) for part in parts)
    pieces = (
        f"{{{part}}}"
        if isinstance(part, Code)
        else _escaped(part).replace('"', '\\"').replace("{", "{{").replace("}", "}}")
        for part in parts
    )
    return 'f"' + "".join(pieces) + '"'


def plain(text: str) -> str:
    """Text on one line, with nothing invisible in it."""
    return " ".join(_INVISIBLE.sub(" ", text).split())


def docstring(text: str, indent: int = 4) -> str:
    """A docstring of the text's first paragraph."""
    first = plain(text.strip().split("\n\n")[0]).replace("\\", "\\\\").replace('"', '\\"')
    lines = textwrap.wrap(first, 112 - indent, break_long_words=False, break_on_hyphens=False) or ["No description."]
    margin = "\n" + " " * indent
    return '"""' + margin.join(lines) + (margin if len(lines) > 1 else "") + '"""'


def markdown(text: str) -> str:
    """Text that stays text in Markdown, also in a table's cell."""
    return _MARKUP.sub(r"\\\g<0>", plain(text))


def compact_json(value: object) -> str:
    """JSON on one line, fit for a fenced block."""
    return _INVISIBLE.sub(lambda found: json.dumps(found[0])[1:-1], json.dumps(value, ensure_ascii=False))


# An underscore inside a word marks nothing.
_MARKUP = re.compile(r"[\\`*\[\]<>|#&~_](?!(?<=\w_)\w)")
# Controls, separators, direction marks, surrogates and tags: what could break a line or hide code from a reader.
_INVISIBLE = re.compile(
    "[\x00-\x1f\x7f-\xa0\xad\u061c\u200b-\u200f\u2028-\u202f\u2060-\u206f\ud800-\udfff\ufeff\ufff9-\uffff"
    "\U000e0000-\U000e007f]"
)


def _escaped(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text.replace("\\", "\\\\")
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\\", "\\\\"))
