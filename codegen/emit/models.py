"""Have datamodel-code-generator write a package's Pydantic models.

It is given the IR's types as JSON Schema, and not the published schemas: other modules name these classes and fields,
and a model must never refuse what its schema admits.
"""

import gc
import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from .. import ir
from ..json_schema.keywords import JsonObject
from .quoting import plain

_FORMATS = ("uuid", "date", "date-time")
# A model's name, and that of one of its fields.
_Place = tuple[str, str]


def model_classes(package: ir.Package) -> str:
    """The imports and the classes.

    The library's time goes on fields, and tools repeat most of theirs. So it gets each once, and its line is copied.
    """
    first: dict[str, _Place] = {}
    sources, given = {}, {}
    for name, model in package.models.items():
        sources[name] = [first.setdefault(_identity(name, each), (name, each.name)) for each in model.fields]
        given[name] = [each for each, source in zip(model.fields, sources[name], strict=True) if source[0] == name]
    imports, *classes = re.split(r"\n+(?=class )", written(package, given).rstrip())
    heads, lines = dict[str, str](), dict[_Place, str]()
    for text in classes:
        name = text.removeprefix("class ").partition("(")[0]
        head, *own = text.rsplit("\n", len(given[name]))
        heads[name] = head.removesuffix("\n    pass") if sources[name] else head
        lines |= {(name, each.name): line for each, line in zip(given[name], own, strict=True)}
    whole = [line for name, head in heads.items() for line in (head, *(lines[place] for place in sources[name]))]
    return "\n".join([imports, *whole])


def _identity(model: str, field: ir.Field) -> str:
    """A field that names a model is never shared, since the library orders the classes by those."""
    names_a_model = any(ir.find(field.type, ir.ModelType))
    return repr((names_a_model and model, field.key, field.name, field.required, _field(field)))


def written(package: ir.Package, fields: Mapping[str, Sequence[ir.Field]]) -> str:
    """The library's text for the package's models, with these fields of each."""
    definitions = {name: _model(model, fields[name]) for name, model in package.models.items()}
    inputs = tuple(tool.input.name for tool in package.served)
    names = [(f"{name}.{each.key}", each.name) for name in fields for each in fields[name] if each.key != each.name]
    return _generated(json.dumps(definitions), inputs, tuple(names)) if definitions else ""


# Most edits in a notebook, or under `watch`, leave the models as they were.
@lru_cache(maxsize=16)
def _generated(definitions: str, inputs: tuple[str, ...], aliases: tuple[tuple[str, str], ...]) -> str:
    # It takes half a second to import, which commands that render nothing are spared.
    import datamodel_code_generator as library

    options: dict[str, Any] = {
        "input_file_type": library.InputFileType.JsonSchema,
        "target_python_version": library.PythonVersion.PY_311,
        "formatters": [],
        "custom_file_header": "#",
        "skip_root_model": True,
        "base_class": "codegen.runtime.Model",
        "base_class_map": dict.fromkeys(inputs, "codegen.runtime.values.input_model.Arguments"),
        "custom_class_name_generator": str,
        "aliases": dict(aliases),
        "use_annotated": True,
        "field_extra_keys": {"validate_default"},
        "field_constraints": True,
        "strict_nullable": True,
        "enum_field_as_literal": library.LiteralType.All,
        "use_schema_description": True,
        "use_single_line_docstring": True,
    }
    gc.freeze()  # The library lowers the collector's threshold, which would then walk all that we have made so far.
    try:
        text = str(library.generate({"$defs": json.loads(definitions)}, **options))
    finally:
        gc.unfreeze()
    # The library builds recursive models at import, where ours wait for their first use.
    text = re.sub(r"^\w+\.model_rebuild\(\)$", "", text, flags=re.MULTILINE)
    return re.sub(r"[^\x00-\x7f]", _same_on_any_python, text).removeprefix("#")


def _same_on_any_python(found: re.Match[str]) -> str:
    """The library's `repr` escapes what the running Python's Unicode tables lack, so we escape all that is newer."""
    return ascii(found[0])[1:-1] if unicodedata.ucd_3_2_0.category(found[0]) == "Cn" else found[0]


def _model(model: ir.Model, fields: Sequence[ir.Field]) -> JsonObject:
    return {
        "type": "object",
        "properties": {field.key: _field(field) for field in fields},
        "required": [field.key for field in fields if field.required],
        **({"description": plain(model.description)} if model.description else {}),
        **({"additionalProperties": False} if model.is_closed else {}),
    }


def _field(field: ir.Field) -> JsonObject:
    schema = _schema(field.type) | field.limits
    if description := plain(field.description):
        schema["description"] = description
    if field.default is not None:
        schema["default"] = field.default
        if any(each.kind in _FORMATS for each in ir.find(field.type, ir.Scalar)):
            schema["validate_default"] = True  # Or a date's default would stay text.
    return schema


def _schema(kind: ir.Type) -> JsonObject:
    match kind:
        case ir.Scalar("any"):
            return {}
        case ir.Scalar(name):
            return {"type": "string", "format": name} if name in _FORMATS else {"type": name}
        case ir.Enumeration(values):
            return {"enum": list(values)}
        case ir.ListOf(item):
            return {"type": "array", "items": _schema(item)}
        case ir.MapOf(value):
            return {"type": "object", "additionalProperties": _schema(value) or True}
        case ir.ModelType(name):
            return {"$ref": f"#/$defs/{name}"}
        case ir.Union((ir.Scalar(name) as only, ir.NULL)):
            # In this form its limits stay on the field. Beside `anyOf`, they would make a class of each branch.
            return _schema(only) | {"type": [_schema(only)["type"], "null"]}
        case ir.Union(members):
            return {"anyOf": list(map(_schema, members))}
    raise TypeError(kind)


FILTERS = (model_classes,)
