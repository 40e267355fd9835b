"""Write a value in one of OpenAPI's parameter styles."""

from collections.abc import Callable, Iterator
from decimal import Decimal

from ..data import as_text, dumps
from ..errors import InvalidInput
from .operation import Parameter, is_json

# Escapes one piece of text. The delimiters between pieces are added afterwards, so that the two can't be confused.
Escape = Callable[[str], str]
Pair = tuple[str, str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_MOST_ZEROS = 100


def as_pairs(parameter: Parameter, value: object, escape: Escape, delimit: Escape = str) -> list[Pair]:
    """For a query, a form or cookies: names as they are, with escaped values."""
    name, style = parameter.name, parameter.style or "form"
    if parameter.content_type is not None:
        return [(name, escape(serialized(value, parameter.content_type)))]
    if style == "deepObject":
        return [(key, escape(text)) for key, text in _bracketed(name, value)]
    if not (style == "form" if parameter.explode is None else parameter.explode):
        if isinstance(value, list) and is_nested(value):
            return [(name, escape(dumps(value)))]  # OpenAPI has no form for a list of objects, and APIs expect JSON.
        delimiter = delimit(_DELIMITERS[style]) if style in _DELIMITERS else ","
        return [(name, _joined(name, _pieces(value, escape), delimiter, value))]
    members = value.items() if isinstance(value, dict) else [(name, value)]
    return [(key, escape(_text(item))) for key, member in members for item in _items(member)]


def as_one_text(parameter: Parameter, value: object, escape: Escape) -> str:
    """For a path or a header: the styles simple, label and matrix."""
    if parameter.content_type is not None:
        return escape(serialized(value, parameter.content_type))
    if parameter.style in _DELIMITERS:
        return _joined(parameter.name, _pieces(value, escape), escape(_DELIMITERS[parameter.style]), value)
    if parameter.explode and isinstance(value, dict):
        pieces = [f"{escape(key)}={escape(_text(each))}" for key, each in value.items() if each is not None]
    else:
        pieces = (
            _pieces(value, escape)
            if parameter.explode
            else [_joined(parameter.name, _pieces(value, escape), ",", value)]
        )
        if parameter.style == "matrix":
            pieces = [escape(parameter.name) + (f"={piece}" if piece else "") for piece in pieces]
    mark = {"label": ".", "matrix": ";"}.get(parameter.style or "", "")
    return mark + _joined(parameter.name, pieces, mark or ",", value if parameter.explode else None) if pieces else ""


def refuse_unseen(parameter: Parameter, value: object, name: str) -> None:
    """Raise InvalidInput for an empty list that the parameter's style writes as nothing."""
    if value == [] and not as_pairs(parameter, value, str):
        raise InvalidInput(f"{name} can't be an empty list, since the API would see no value at all")
    for key, member in value.items() if isinstance(value, dict) else ():
        refuse_unseen(parameter, member, f"{name}.{key}")


def serialized(value: object, content_type: str) -> str:
    return dumps(value) if is_json(content_type) else _text(value)


def is_nested(value: object) -> bool:
    """Whether a value is more than a scalar or a list of scalars."""
    return isinstance(value, dict) or any(isinstance(item, dict | list) for item in _items(value))


def _bracketed(name: str, value: object) -> Iterator[Pair]:
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", member)
    elif value is not None:
        yield name, _text(value)


def _joined(name: str, pieces: list[str], delimiter: str, value: object) -> str:
    if isinstance(value, dict | list) and any(delimiter in piece for piece in pieces):
        raise InvalidInput(f"An item of {name} holds the character that separates its items, so the API would split it")
    return delimiter.join(pieces)


def _pieces(value: object, escape: Escape) -> list[str]:
    if isinstance(value, dict):
        value = [piece for key, member in value.items() if member is not None for piece in (key, member)]
    return [escape(_text(item)) for item in _items(value)]


def _items(value: object) -> list[object]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _text(value: object) -> str:
    """Few APIs read an exponent in a parameter."""
    if isinstance(value, float | Decimal) and abs((number := Decimal(str(value))).adjusted()) < _MOST_ZEROS:
        return format(number, "f")
    return as_text(value)
