"""Print types as annotations."""

from .. import ir
from .quoting import literal

_SCALARS = {"any": "Any", "null": "None", "string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_FORMATS = {"uuid": "uuid.UUID", "date": "dt.date", "date-time": "dt.datetime"}


def annotation(kind: ir.Type) -> str:
    match kind:
        case ir.Scalar(name):
            return _SCALARS.get(name) or _FORMATS[name]
        case ir.Enumeration(values):
            return f"Literal[{', '.join(map(literal, values))}]"
        case ir.ListOf(item):
            return f"list[{annotation(item)}]"
        case ir.MapOf(value):
            return f"dict[str, {annotation(value)}]"
        case ir.ModelType(name):
            return f"models.{name}"
        case ir.Union(members):
            return " | ".join(map(annotation, members))
        case ir.PageOf(item):
            return f"Page[{annotation(item)}]"
        case ir.Enveloped(envelope, result):
            return f"{envelope}[{annotation(result)}]"
    raise TypeError(kind)


def field_annotation(field: ir.Field) -> str:
    """The type of a field's value, which is None if an optional field has no default."""
    text = annotation(field.type)
    return f"{text} | None" if field.may_be_null and not field.type.admits_null else text


def accepted_annotation(kind: ir.Type) -> str:
    """What a caller may pass, null aside. People often have the JSON form of a date, a UUID or an object at hand."""
    match kind := kind.without_null:
        case ir.Scalar(name) if name in _FORMATS:
            return f"{annotation(kind)} | str"
        case ir.ModelType():
            return f"{annotation(kind)} | Mapping[str, object]"
        case ir.ListOf(ir.ModelType() as item):
            return f"Sequence[{accepted_annotation(item)}]"
    return annotation(kind)


FILTERS = (annotation, field_annotation)
