"""One tool: its schemas, its body and its names."""

from dataclasses import dataclass
from functools import cached_property

from .. import ir
from ..naming import METHODS, QUERY_NAMES, pascal, snake
from ..problems import At
from ..runtime.identity import without_identity
from ..schemas.keywords import JsonObject, object_of, split_root, types_of
from ..schemas.resolving import Resolver
from ..schemas.strict import NotStrict, strict_form
from ..spec import language
from ..spec.loading import Source
from .bodies import Body, Declared
from .cases import plan_tests
from .envelope import Envelopes, message
from .examples import check_examples
from .expressions import Unsound, Value
from .models import Field, Models
from .reference import reference_rows, result_rows
from .signatures import client_method
from .tables import Table

_PAGING: JsonObject = {
    "limit": {
        "type": "integer",
        "minimum": 1,
        "maximum": 100,
        "default": 20,
        "description": "The most results to give.",
    },
    "cursor": {"type": "string", "description": "The next_cursor of the page before."},
}
_PAGINATION: JsonObject = {
    "type": "object",
    "properties": {"next_cursor": {"type": ["string", "null"]}, "total_estimate": {"type": ["integer", "null"]}},
}
_NOT_WITH = {"handler": ("returns",), "forward": ("returns", "paged", "all_rows", "message")}
HINTS = {
    "title": "title",
    "read_only": "readOnlyHint",
    "destructive": "destructiveHint",
    "idempotent": "idempotentHint",
    "open_world": "openWorldHint",
}


@dataclass(frozen=True)
class Surroundings:
    """What all of a spec's tools are lowered against."""

    source: Source
    tables: dict[str, Table]
    resolver: Resolver
    models: Models
    envelopes: Envelopes

    @cached_property
    def common(self) -> JsonObject | None:
        """The parameters that every tool has."""
        return self.resolver.resolve({"properties": self.source.spec.common.properties}, ("common",), "input")


def python_name(name: str, spec: language.Tool) -> str:
    return spec.python_name or snake(name, "tool").rstrip("_")


def class_stem(name: str, spec: language.Tool) -> str:
    return pascal(f"{python_name(name, spec)} tool").removesuffix("Tool")


def lower_tool(name: str, spec: language.Tool, openai_name: str, around: Surroundings) -> ir.Tool:
    """Raises Unsound if the tool's problems leave nothing more to check."""
    source, problems = around.source, around.source.problems
    at: At = ("tools", name)
    stem, function, identity = class_stem(name, spec), python_name(name, spec), source.spec.identity
    word, declared = _one_body(spec, at, source)
    schema = _input_schema(spec, at, around)
    result = None if spec.output is None else around.resolver.resolve(spec.output, (*at, "output"), "output")
    if schema is None:
        raise Unsound
    model = around.models.class_of(schema, f"{stem}Input")

    body = query = None
    if declared is not None:
        try:
            table = _table(declared, (*at, word), around)
            body = Body(declared, (*at, word), table, around.tables, identity, model, problems)
            value = body.lower(spec.returns, (*at, "returns" if spec.returns is not None else word), result)
        except Unsound:
            known = {"inputSchema": schema}
            if result is not None and (response := around.envelopes.response(result, "Any", stem, at)[0]):
                known["outputSchema"] = response
            check_examples(spec.examples, (*at, "examples"), known, around.tables, source)
            raise
        result = result if spec.output is not None else value.schema if isinstance(value.schema, dict) else {}
        query = _query(function, body, value)
    if spec.output is not None and result is None:
        raise Unsound

    result_type = "Any"
    if result is not None and (word == "forward" or around.envelopes.needs_result_type):
        result_type = around.models.of(result, f"{stem}Result").annotation
    if spec.paged:
        item, root = split_root(result or {})
        result = {**object_of({"results": {"type": "array", "items": item}, "pagination": _PAGINATION}), **root}
        result_type = f"Page[{result_type}]"
    # What the upstream answers comes back whole, so no envelope is put around it.
    response, response_type = result, result_type
    if word != "forward":
        response, response_type = around.envelopes.response(result, result_type, f"{stem}Response", at)

    definition: JsonObject = {"name": name, "title": spec.title, "description": spec.description, "inputSchema": schema}
    definition |= {"outputSchema": response, "annotations": _annotations(spec, word, body) or None}
    definition |= {"icons": [icon.model_dump(exclude_none=True) for icon in spec.icons] or None}
    definition |= {"_meta": spec.meta or None}
    definition = {key: value for key, value in definition.items() if value is not None}
    if spec.message is not None and not around.envelopes.uses_message:
        problems.add(
            (*at, "message"), "`message` has no effect unless the envelope's `success` holds `$message`", key=True
        )
    text = (
        None
        if spec.message is None
        else message(spec.message, (*at, "message"), {"input": schema, "result": result}, problems)
    )
    examples = check_examples(spec.examples, (*at, "examples"), definition, around.tables, source)
    if len(problems):
        raise Unsound
    parameters, not_strict = _openai_parameters(without_identity(schema, identity), null_is_absent=body is not None)
    described = {
        "name": openai_name,
        "description": spec.description,
        "parameters": parameters,
        "strict": not not_strict,
    }
    signature, sent = client_method(model.fields or {}, identity, takes_other_keys=_takes_other_keys(schema))
    return ir.Tool(
        name=name,
        python_name=function,
        class_name=f"{stem}Tool",
        constant=f"{function.upper()}_SCHEMA",
        method=snake(function, "tool", METHODS),
        wrapper=f"{function}_openai",
        family=snake(source.families[name], "family") if source.families else None,
        description=spec.description,
        definition=definition,
        function={"type": "function", "function": described},
        not_strict=str(not_strict) if not_strict else None,
        not_strict_at=not_strict.at if not_strict else (),
        input_model=model.annotation,
        result_type=result_type,
        response_type=response_type,
        parameters=tuple(_parameter(wire, each, body) for wire, each in (model.fields or {}).items()),
        signature=signature,
        sent=sent,
        query=query,
        handler=spec.handler,
        forward=name if spec.forward is True else spec.forward,
        all_rows=spec.all_rows,
        message=text,
        reference=tuple(reference_rows(schema)),
        result_reference=tuple(result_rows(response or {})),
        tests=plan_tests(schema, examples, body, identity, around.tables, all_rows=spec.all_rows),
    )


def _one_body(spec: language.Tool, at: At, source: Source) -> tuple[str, Declared | None]:
    bodies: dict[str, Declared | str | None] = {
        "create": spec.create,
        "get": spec.get,
        "list": spec.list_,
        "update": spec.update,
        "delete": spec.delete,
        "handler": spec.handler,
        "forward": None if spec.forward is None else str(at[-1]),
    }
    given = {word: body for word, body in bodies.items() if body is not None}
    if len(given) != 1:
        # A misspelt body has been reported as an unknown key already.
        if given or not any(path[:-1] == at for path in source.broken):
            source.problems.add(at, f"tool `{at[-1]}` needs exactly one body: {', '.join(bodies)}")
        raise Unsound
    ((word, body),) = given.items()
    if word == "forward" and source.spec.upstream is None and ("upstream",) not in source.broken:
        source.problems.add((*at, word), "`forward` needs the spec to have an `upstream`", key=True)
    for key in _NOT_WITH.get(word, ("paged", "all_rows")):
        if key in spec.model_fields_set:
            source.problems.add((*at, key), f"`{key}` doesn't go with `{word}`", key=True)
    return word, None if isinstance(body, str) else body


def _table(body: Declared, at: At, around: Surroundings) -> Table:
    source = around.source
    if body.table not in around.tables:
        if body.table not in source.spec.tables and not {("tables",), ("tables", body.table)} & source.broken:
            source.problems.unknown((*at, "table"), "table", body.table, source.spec.tables)
        raise Unsound
    return around.tables[body.table]


def _input_schema(spec: language.Tool, at: At, around: Surroundings) -> JsonObject | None:
    """The tool's own input, with the common and paging parameters."""
    source, common = around.source, around.source.spec.common
    own = around.resolver.resolve(
        {} if spec.input is None else spec.input, (*at, "input"), "create" if spec.create else "input"
    )
    shared = around.common
    if own is None or shared is None or ("common",) in source.broken:
        return None
    if "object" not in types_of(own):
        source.problems.add((*at, "input"), "a tool's input must be an object")
        return None
    schema = {"type": "object", **own} | {"type": "object"}
    added = {**(_PAGING if spec.paged else {}), **shared["properties"]}
    if source.spec.sessions is not None:
        added.setdefault(source.spec.sessions.parameter, {"type": "string"})
    first = {name: added[name] for name in common.required if name in added}
    properties = {**first, **own.get("properties", {})}
    properties |= {name: each for name, each in added.items() if name not in properties}
    if properties or spec.input is None:
        schema["properties"] = properties
    if common.required:
        schema["required"] = list(dict.fromkeys([*common.required, *own.get("required", ())]))
    if common.additionalProperties is not None:
        schema.setdefault("additionalProperties", common.additionalProperties)
    if "$defs" in shared:
        schema["$defs"] = {**shared["$defs"], **own.get("$defs", {})}
    for name in schema.get("required", ()) if not source.spec.lenient else ():
        if name not in properties and not _takes_other_keys(schema):
            place = ("common",) if name in common.required else (*at, "input")
            source.problems.unknown((*place, "required"), "required parameter", name, properties)
    return schema


def _takes_other_keys(schema: JsonObject) -> bool:
    """Whether the schema means to take parameters that its `properties` don't list."""
    composed = {"anyOf", "oneOf", "allOf", "if", "patternProperties"} & schema.keys()
    return bool(composed) or schema.get("additionalProperties", "properties" not in schema) is not False


def _annotations(spec: language.Tool, word: str, body: Body | None) -> JsonObject:
    hints: JsonObject = {}
    if body is not None:
        hints = {"read_only": word in ("get", "list"), "open_world": False}
        if not hints["read_only"]:
            hints |= {"destructive": word != "create", "idempotent": body.is_idempotent}
        if spec.annotations.read_only not in (None, hints["read_only"]):
            body.problems.add((*body.at[:2], "annotations", "read_only"), f"`read_only` follows from `{word}`")
    hints |= spec.annotations.model_dump(exclude_none=True)
    return {wire: hints[key] for key, wire in HINTS.items() if key in hints}


def _openai_parameters(schema: JsonObject, *, null_is_absent: bool) -> tuple[JsonObject, NotStrict | None]:
    try:
        return strict_form(schema, null_is_absent=null_is_absent), None
    except NotStrict as reason:
        return {**schema, "properties": schema.get("properties", {})}, reason


def _parameter(wire: str, field: Field, body: Body | None) -> ir.Parameter:
    column = (body.table.name, body.stored[wire]) if body is not None and wire in body.stored else None
    annotation = field.shape.or_none if field.may_be_none else field.shape.annotation
    return ir.Parameter(wire, f"validate_{field.name}", annotation, column)


def _query(function: str, body: Body, result: Value) -> ir.Query:
    name = snake(function, reserved=QUERY_NAMES | {table.variable for table in body.tables.values()})
    kinds = {frozenset({"object"}): "dict[str, object]", frozenset({"array"}): "Sequence[object]"}
    kind = kinds.get(types_of(result.schema), "object") if result.parameter is None else "object"
    return ir.Query(name, body.table.name, tuple(body.steps), result.code, kind, body.rows.constants)
