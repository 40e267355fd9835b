"""The spec's envelope: its expressions, and the schema and type that it gives to each tool's response."""

import contextlib
from collections.abc import Iterable, Iterator

from .. import ir
from ..json_schema.keywords import JsonObject, Schema, split_root, types_of, without_null
from ..naming import field_names, pascal, snake
from ..problems import At, Problems
from ..spec import language
from ..spec.loading import Source
from .callers import caller_root
from .expressions import SPREAD, Reported, Root, Scope, fill, placeholders, record, single
from .models import Models

_TEXT: JsonObject = {"type": "string"}
_CALL = {
    "request_id": ir.Variable("call", "request_id", schema=_TEXT),
    "session_id": ir.Variable("call", "session_id", schema=_TEXT, optional=True),
    "timestamp_ms": ir.Variable("call", "timestamp_ms", schema={"type": "integer"}),
    "tool": ir.Variable("call", "tool_name", schema=_TEXT),
}
_ERROR = {
    "message": ir.Variable("error", "message", schema=_TEXT),
    "code": ir.Variable("error", "code", schema=_TEXT),
    "retryable": ir.Variable("error", "retryable", schema={"type": "boolean"}),
}
_MESSAGE = ir.Variable("message", schema=_TEXT)


class Envelopes:
    def __init__(self, spec: language.Envelope, models: Models, problems: Problems) -> None:
        self._spec = spec
        self._models = models
        self._problems = problems
        self._responses: list[JsonObject] = []
        self._call = record("part of $call", _CALL, problems)
        self._success: ir.Expression | None = None
        if spec.success is not None:
            if not any(value == "$result" for _, value in _leaves(spec.success)):
                problems.add(("envelope", "success"), "`success` must hold `$result`")
            with contextlib.suppress(Reported):
                self._success = self._wrap({})
        # With the result under one key of its own, one generic model serves every tool.
        places = [path for path, value in _leaves(spec.success or {}) if value == "$result"]
        is_generic = self._success is not None and len(places) == 1 and len(places[0]) == 1 and places[0] != (SPREAD,)
        self._result_key = places[0][0] if is_generic else None

    @property
    def uses_message(self) -> bool:
        return any(value == "$message" or "{message}" in str(value) for _, value in _leaves(self._spec.success or {}))

    def response(
        self, result: JsonObject | None, result_type: ir.Type, name: str, at: At
    ) -> tuple[JsonObject | None, ir.Type]:
        """The schema and the type of a tool's whole response. `name` is for its class, if it needs one."""
        if self._success is None:
            self._responses.append(result or {})
            return result, result_type
        inner, root = split_root(result or {})
        if SPREAD in (self._spec.success or {}) and result and types_of(inner) != {"object"}:
            self._problems.add(at, "the envelope spreads the result, so it must be an object")
            raise Reported
        schema = {**without_null(self._wrap(inner).schema), **root}
        self._responses.append(schema)
        if self._result_key is not None:
            return schema, ir.Enveloped(self._spec.name, result_type)
        return schema, self._models.type_of(schema, name)

    @property
    def needs_result_type(self) -> bool:
        return self._success is None or self._result_key is not None

    def finish(self) -> ir.Envelope:
        """To be called once every tool's response is known."""
        error = place = sentence = None
        with contextlib.suppress(Reported):
            error, place = self._error()
        with contextlib.suppress(Reported):
            sentence = self._error_sentence()
        return ir.Envelope(
            model=self._model(),
            success=self._success,
            error=error,
            error_marks=tuple(self._error_marks()),
            error_message=place,
            success_sentence=tuple(self._success_sentence()),
            error_sentence=sentence,
        )

    def _wrap(self, result: JsonObject) -> ir.Expression:
        roots: dict[str, Root] = {
            "result": single(ir.Variable("result", schema=result), self._problems),
            "message": single(_MESSAGE, self._problems),
            "call": self._call,
        }
        return Scope(roots, self._problems).structure(self._spec.success, ("envelope", "success"), None)

    def _model(self) -> ir.EnvelopeModel | None:
        if self._success is None or self._result_key is None:
            return None
        properties = without_null(self._success.schema)["properties"]
        # ToolResponse's `meta` is a ResponseMeta.
        stem = snake(self._spec.name).rstrip("_").split("_")[-1]
        fields = (
            ir.Field(key, name, self._models.type_of(properties[key], pascal(f"{stem} {key}")))
            for key, name in field_names(properties).items()
        )
        return ir.EnvelopeModel(self._spec.name, tuple(fields), self._result_key)

    def _error(self) -> tuple[ir.Expression | None, ir.Lookup | None]:
        """An error's shape, and the place of the message in it."""
        written, at = self._spec.error, ("envelope", "error")
        if written is None:
            return None, None
        roots = {"error": record("part of $error", _ERROR, self._problems), "call": self._call}
        shape = Scope(roots, self._problems).structure(written, at, None)
        place = next((path for path, value in _leaves(written) if value == "$error.message"), None)
        if place is None:
            self._problems.add(at, "`error` must hold `$error.message`")
            raise Reported
        return shape, _in_response(place)

    def _error_marks(self) -> Iterator[tuple[ir.Lookup, object]]:
        usual = dict(_leaves(self._spec.success or {}))
        for path, value in _leaves(self._spec.error or {}):
            if isinstance(value, int | str) and not set("${") & set(str(value)) and usual.get(path) != value:
                yield _in_response(path), value

    def _success_sentence(self) -> Iterator[ir.Text]:
        for index, line in enumerate(self._spec.sentence.success):
            at = ("envelope", "sentence", "success", index)
            for path in placeholders(line):
                if self._responses and not any(_has_path(each, tuple(path.split("."))) for each in self._responses):
                    self._problems.add(at, f"no tool's response has `{path}`")
            with contextlib.suppress(Reported):
                yield fill(line, at, self._problems, _in_response)

    def _error_sentence(self) -> ir.Text | None:
        written = self._spec.sentence.error
        scope = Scope({"message": single(_MESSAGE, self._problems)}, self._problems)
        return None if written is None else scope.text(written, ("envelope", "sentence", "error"))


def _leaves(written: JsonObject, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in written.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value


def _in_response(path: Iterable[str]) -> ir.Lookup:
    return ir.Lookup("response", tuple(path))


def _has_path(schema: Schema, path: tuple[str, ...]) -> bool:
    """An object that lists no properties may have any."""
    if not path:
        return True
    properties = without_null(schema).get("properties")
    if properties is None:
        return "object" in types_of(schema)
    return path[0] in properties and _has_path(properties[path[0]], path[1:])


def message(written: str, at: At, schemas: dict[str, JsonObject | None], source: Source) -> ir.Text:
    """A tool's `message` or question, which may quote `{caller.…}`, and the `input` or `result` that `schemas` has."""
    problems = source.problems

    def root(word: str, variable: str) -> Root:
        def look_up(path: list[str], place: At, _: Schema | None) -> ir.Expression:
            if not _has_path(schemas[word] or {}, tuple(path)):
                problems.add(place, f"the tool's {word} has no `{'.'.join(path)}`")
            return ir.Lookup(variable, tuple(path))

        return look_up

    roots = {word: root(word, "arguments" if word == "input" else word) for word in schemas}
    return Scope({**roots, "caller": caller_root(source)}, problems).text(written, at)
