"""`http`: one request to the spec's `api`."""

import re
from collections.abc import Collection
from dataclasses import replace

from pydantic import ValidationError

from ... import ir
from ...ir.expressions import Without
from ...ir.http import Pin
from ...json_schema.keywords import JsonObject, Schema, takes_other_keys
from ...problems import At
from ...runtime.data import INDEX
from ...runtime.rest.auth import variables
from ...runtime.rest.operation import FORM, JSON, MULTIPART, is_json, is_multipart, media_type
from ...runtime.rest.request import PLACEHOLDER
from ...spec.language import api as language
from ..api import check_base_url, check_header_name, per_caller
from ..callers import caller_root, check_caller_name
from ..context import BodyContext, SpecContext
from ..expressions import SPREAD, Reported, Scope, json_data
from ..pins import PinnedInput, Place, form_of, pinned_input
from ..reply_paths import Doubt, impossible_paths, samples_of
from .kind import BodyKind

_CONTENT_TYPES = {"json": JSON, "form": FORM, "multipart": MULTIPART}
_MEDIA_TYPE = re.compile(r"[\w.+!#$&^-]+/[\w.+!#$&^-]+(\s*;[ -~]*)?", re.ASCII)
_WITH_BODY = ("POST", "PUT", "PATCH")


def analyse(written: language.Http, context: BodyContext) -> ir.Http:
    source = context.spec.source
    if source.spec.api is None:
        if ("api",) not in source.broken:
            context.problems.add(context.at, "`http` needs the spec to have an `api`", key=True)
        raise Reported
    check_base_url(written.base_url, (*context.at, "base_url"), context.problems)
    request = _Request(written, context)
    returns = None if context.returns is None else context.result(_reply_scope(context), "$response")
    paths = [each.path for each in ir.find(returns, ir.Lookup) if each.variable == "response"]
    spread = [each.source for each in ir.find(returns, Without)].count(ir.Lookup("response", ()))
    names_keys = (
        bool(paths) and paths.count(()) == spread and not any(INDEX.fullmatch(path[0]) for path in paths if path)
    )
    per_item = isinstance(returns, ir.Object) and names_keys and context.output is None
    _check_paths(returns, written, context, per_item=per_item)
    body = ir.Http(
        method=written.method,
        path=written.path,
        path_params=request.path_params(),
        query=request.parameters("query", written.query, "query"),
        headers=request.parameters("headers", written.headers, "header"),
        cookies=request.parameters("cookies", written.cookies, "cookie"),
        body=request.payload(),
        defaults=request.defaults() if source.spec.api.send_defaults else {},
        pins=(),
        reply_headers=tuple(written.reply_headers),
        pinned_names=(),
        base_url=written.base_url,
        auth=_auth(written, source.spec.api, context),
        returns=returns,
        per_item=per_item,
        needs_json=any(paths) or any(ir.find(returns, ir.Each)) or spread > 0,
    )
    return request.with_pins(request.with_callers_values(request.with_other_arguments(body), source.spec.api))


def _check_paths(
    returns: ir.Expression | None, written: language.Http, context: BodyContext, *, per_item: bool
) -> None:
    tool = context.spec.source.spec.tools.get(context.name) if context.at[0] == "tools" else None
    samples = [each.response for each in tool.examples if each.error is None] if tool else []
    if per_item:
        samples = [item for each in samples for item in (each if isinstance(each, list) else [each])]
    samples += samples_of(written.reply_keys) if returns is not None else []
    for message in dict.fromkeys(impossible_paths(returns, {"response": samples})):
        report = context.problems.warn if isinstance(message, Doubt) else context.problems.add
        report((*context.at[:-1], "returns"), message)


def complete_input(written: language.Http, schema: JsonObject, at: At, spec: SpecContext) -> JsonObject:
    """The input without its pinned parameters."""
    return _pinned_input(written, schema, at, spec).schema


def _pinned_input(written: language.Http, schema: JsonObject, at: At, spec: SpecContext) -> PinnedInput:
    """Worked out once, from the input as the spec has it."""
    if not (names := list(_written_pins(written, at, spec))):
        return PinnedInput(schema)
    return spec.once((PinnedInput, at), lambda: pinned_input(schema, names, written, at, spec.problems))


def _written_pins(written: language.Http, at: At, spec: SpecContext) -> dict[str, tuple[object, At]]:
    """Each pin's value, and its place in the spec."""
    shared = spec.source.spec.api.pin if spec.source.spec.api else {}
    pins = {name: (value, ("api", "pin", name)) for name, value in shared.items()}
    return pins | {name: (value, (*at, "pin", name)) for name, value in written.pin.items()}


def _reply_scope(context: BodyContext) -> Scope:
    problems = context.problems
    roots = {
        "response": json_data("response", {}, problems),
        "caller": caller_root(context.spec.source),
        "status": json_data("status", {"type": "integer"}, problems),
        "headers": json_data("headers", {}, problems),
        "input": json_data("arguments", {"properties": {each.key: {} for each in context.input.fields}}, problems),
    }
    return Scope(roots, problems, has_each=True)


def _auth(written: language.Http, api: language.Api, context: BodyContext) -> tuple[tuple[str, ...], ...] | None:
    if written.auth is None:
        return None
    alternatives = tuple((each,) if isinstance(each, str) else tuple(each) for each in written.auth)
    for index, names in enumerate(alternatives):
        for name in set(names) - api.auth.keys():
            context.problems.unknown((*context.at, "auth", index), "scheme", name, api.auth)
    return alternatives


class _Request:
    """Reads the keys that say where each value goes."""

    def __init__(self, written: language.Http, context: BodyContext) -> None:
        self._written = written
        self._context = context
        self._arguments = context.input.by_key
        self._scope = Scope({"input": self._argument, "caller": self._caller}, context.problems)
        self._pins = {
            name: self._pin(*entry) for name, entry in _written_pins(written, context.at, context.spec).items()
        }
        places = _pinned_input(written, context.input_schema, context.at, context.spec).places
        self._places = {place.path: place for place in places}

    def path_params(self) -> tuple[ir.Parameter, ...]:
        path, at = self._written.path, (*self._context.at, "path")
        if not path.startswith("/") or re.search("[{}#]", PLACEHOLDER.sub("", path)):
            self._context.report(("path",), "`path` starts with /, and has no # and no braces but those of a `{name}`")
        given = {each.name: each for each in self.parameters("path_params", self._written.path_params, "path")}
        names = dict.fromkeys(PLACEHOLDER.findall(path))
        for name in given.keys() - names:
            self._context.problems.add(
                (*self._context.at, "path_params", name), f"the path has no {{{name}}}", key=True
            )
        parameters = tuple(given.get(name) or ir.Parameter(name, self._placeholder(name, at)) for name in names)
        for lookup in ir.find(parameters, ir.Lookup):
            field = self._arguments.get(lookup.path[0]) if lookup.variable == "input" else None
            if field is not None and not field.required and field.key not in self.defaults():
                self._context.report(("path",), f"`{field.key}` is a part of the path, so it must be required")
        return parameters

    def parameters(self, key: str, written: list[str] | JsonObject, place: str) -> tuple[ir.Parameter, ...]:
        at = (*self._context.at, key)
        if isinstance(written, list):
            placed = {name: ((*at, index), JsonObject()) for index, name in enumerate(written)}
        else:
            placed = {name: ((*at, name), entry) for name, entry in written.items()}
        for name, (where, _) in placed.items() if place == "header" else ():
            check_header_name(name, where, self._context.problems)
        return tuple(self._parameter(name, entry, where, place) for name, (where, entry) in placed.items())

    def payload(self) -> ir.Payload | None:
        written, at = self._written, (*self._context.at, "body")
        kind = _CONTENT_TYPES.get(written.content_type or "json", written.content_type or JSON)
        if not _MEDIA_TYPE.fullmatch(kind):
            self._context.report(("content_type",), "`content_type` must be json, form, multipart or a media type")
        is_form = media_type(kind) == FORM or is_multipart(kind)
        is_whole = written.body is not None and not isinstance(written.body, dict)
        needs = {
            "files": (is_multipart(kind), "`content_type: multipart`"),
            "encoding": (is_form, "`content_type: form` or `multipart`"),
            "optional_body": (not is_whole, "a body of fields"),
            "binary": (is_whole and written.content_type is not None, "a `content_type`, and `body: $input.NAME`"),
            "content_type": (is_whole or is_form or is_json(kind), "`body: $input.NAME`, unless it is JSON or a form"),
        }
        for key, (is_met, need) in needs.items():
            if getattr(written, key) and not is_met:
                self._context.problems.add((*self._context.at, key), f"this `{key}` needs {need}", key=True)
        if is_whole:
            return ir.Payload(content_type=kind, whole=self._value(written.body, at), binary=written.binary)
        if written.body is None and written.content_type is None and written.method not in _WITH_BODY:
            return None
        members = (written.body or {}).items()
        return ir.Payload(
            content_type=kind, fields=tuple(ir.Parameter(k, self._value(v, (*at, k))) for k, v in members)
        )

    def defaults(self) -> JsonObject:
        written = (
            each for each in self._arguments.values() if isinstance(each.schema, dict) and "default" in each.schema
        )
        of_api = self._written.api_defaults
        return {each.key: each.default for each in written if each.default not in (None, of_api.get(each.key))}

    def with_pins(self, body: ir.Http) -> ir.Http:
        sent = [(each.name, each.value) for each in ir.find(body, ir.Parameter)]
        sent += [(key, value) for each in ir.find(body.body, ir.Object) for key, value in each.members if key]
        pinned = {name.lower() for name in self._pins}
        for name, value in sent:
            used = (each.path for each in ir.find(value, ir.Lookup) if each.variable == "input")
            if name.lower() in pinned and any(path not in self._places for path in used):
                self._context.report((), f"`{name}` is pinned, so no argument can be a part of its value")

        def may_make_object(place: Place) -> bool:
            """A POST may be a search, with a filter. In an update, a new object could replace a stored one."""
            is_body = body.body is not None and body.body.whole == ir.Lookup("input", tuple(map(str, place.path[:-1])))
            return len(place.path) > 1 and (is_body or (body.method == "POST" and place.stands_alone))

        pins = (
            Pin(path, self._pins[each.name], *form_of(each.schema), may_make_object(each))
            for path, each in self._places.items()
        )
        return replace(body, pins=tuple(pins), pinned_names=tuple(self._pins))

    def with_other_arguments(self, body: ir.Http) -> ir.Http:
        """Each declared argument that no key names goes into the body, if that has fields, or else into the query."""
        spec, payload = self._context.spec.source.spec, body.body
        named = {each.path[0] for each in ir.find(body, ir.Lookup) if each.variable == "input"}
        named |= {spec.sessions.parameter} if spec.sessions else set()
        # The `identity` that all tools share is there for the spec's tables, and means nothing to the API.
        if spec.identity and spec.tables and spec.identity not in self._own_arguments():
            named.add(spec.identity)
        keys = [*self._arguments, *(str(path[0]) for path in self._places if len(path) == 1)]
        others = tuple(ir.Parameter(key, ir.Lookup("input", (key,))) for key in keys if key not in named)
        has_fields = payload is not None and payload.whole is None
        for name in {each.name for each in others} & {
            each.name for each in (payload.fields if payload and has_fields else body.query)
        }:
            self._context.report((), f"the argument `{name}` is never sent, since the request sets `{name}` otherwise")
        if payload is None or not has_fields:
            return replace(body, query=body.query + others, body=payload and self._encoded(payload))
        others_than = tuple(keys) if takes_other_keys(self._context.input_schema) else None
        payload = self._encoded(replace(payload, fields=others + payload.fields, others_than=others_than))
        is_asked_for = self._written.body is not None or self._written.content_type is not None
        return replace(body, body=payload if payload.fields or others_than is not None or is_asked_for else None)

    def with_callers_values(self, body: ir.Http, api: language.Api) -> ir.Http:
        """The API's `headers` and `query` that name the caller. As the others do, they win over an argument."""

        def merged(own: tuple[ir.Parameter, ...], key: str, texts: dict[str, str]) -> tuple[ir.Parameter, ...]:
            scope = Scope({"caller": self._caller}, self._context.problems)
            shared = {
                name.lower(): ir.Parameter(name, scope.structure(text, ("api", key, name), None))
                for name, text in per_caller(texts).items()
                if not variables(text)  # `check_api` reports these.
            }
            return (*(each for each in own if each.name.lower() not in shared), *shared.values())

        headers, query = merged(body.headers, "headers", api.headers), merged(body.query, "query", api.query)
        return replace(body, headers=headers, query=query)

    def _own_arguments(self) -> Collection[str]:
        """Those that the tool's own `input` lists, without the `common` ones."""
        tool = self._context.spec.source.spec.tools.get(str(self._context.at[1]))
        return tool.input.get("properties", ()) if tool and isinstance(tool.input, dict) else ()

    def _encoded(self, payload: ir.Payload) -> ir.Payload:
        """The payload with its `files` and `encoding`, and its fields in the order of their arguments."""
        written, fields = self._written, {each.name: each for each in payload.fields}
        places: dict[str, At] = {name: ("files", index) for index, name in enumerate(written.files)}
        for name, at in (places | {name: ("encoding", name) for name in written.encoding}).items():
            if name not in fields and payload.whole is None:
                self._context.problems.unknown((*self._context.at, *at), "field", name, fields)
            field = fields.get(name) or ir.Parameter(name, ir.Lookup("input", (name,)))
            options = self._options(written.encoding.get(name, language.Encoding()), (*self._context.at, *at), "form")
            fields[name] = replace(field, is_file=name in written.files, **options)
        order = {key: index for index, key in enumerate(self._arguments)}

        def position(field: ir.Parameter) -> int:
            used = (order.get(each.path[0], len(order)) for each in ir.find(field, ir.Lookup))
            return min(used, default=len(order))

        ordered = tuple(sorted(fields.values(), key=position))
        return replace(
            payload, fields=ordered, is_optional=written.optional_body, nested_as_json=written.nested == "json"
        )

    def _parameter(self, name: str, entry: object, at: At, place: str) -> ir.Parameter:
        if not isinstance(entry, dict):
            return ir.Parameter(name, self._value(entry, at))
        value = self._value(entry["value"], (*at, "value")) if "value" in entry else self._argument([name], at)
        try:
            encoding = language.Encoding.model_validate({key: each for key, each in entry.items() if key != "value"})
        except ValidationError as error:
            key, keys = error.errors()[0]["loc"][0], ["value", *language.Encoding.model_fields]
            if key in keys:
                self._context.problems.add((*at, key), f"`{key}` is not valid: {error.errors()[0]['msg']}")
            else:
                self._context.problems.unknown((*at, key), "key", str(key), keys, key=True)
            raise Reported from None
        return ir.Parameter(name, value, **self._options(encoding, at, place))

    def _options(self, encoding: language.Encoding, at: At, place: str) -> JsonObject:
        if encoding.style not in (None, *language.STYLES[place]):
            self._context.problems.add(
                (*at, "style"), f"a {place} takes the styles {', '.join(language.STYLES[place])}"
            )
        return encoding.model_dump()

    def _value(self, written: object, at: At) -> ir.Expression:
        value = self._scope.structure(written, at, None)
        if any(key is None for each in ir.find(value, ir.Object) for key, _ in each.members):
            self._context.problems.add(at, f"a request can't use `{SPREAD}`; name the whole value, as `$input.NAME`")
        return value

    def _placeholder(self, name: str, at: At) -> ir.Expression:
        root, *path = name.split(".")
        if name not in self._arguments and path and root in self._scope.roots:
            return self._scope.roots[root](path, at, None)
        return self._argument(name.split("."), at)

    def _argument(self, path: list[str], at: At, _: Schema | None = None) -> ir.Lookup:
        """An argument's exact name wins over a dotted path."""
        if ".".join(path) in self._arguments:
            return ir.Lookup("input", (".".join(path),))
        for name in self._pins:  # The input need not list a pinned parameter.
            if name.lower() == ".".join(path).lower():
                self._places.setdefault((".".join(path),), Place((".".join(path),), name))
        if pinned := next((each for each in (tuple(path), (".".join(path),)) if each in self._places), None):
            return ir.Lookup("input", pinned)
        return ir.Lookup("input", self._context.argument(path, at).path)

    def _pin(self, value: object, at: At) -> ir.Expression:
        if isinstance(value, dict | list | None) or variables(str(value)):
            self._context.problems.add(
                at, "a pin is a value of the caller, as `$caller.org`, a text with one, or a constant"
            )
            raise Reported
        return Scope({"caller": self._caller}, self._context.problems).value(value, at)

    def _caller(self, path: list[str], at: At, _: Schema | None = None) -> ir.Lookup:
        check_caller_name(".".join(path), at, self._context.spec.source)
        return ir.Lookup("caller", (".".join(path),))


KIND = BodyKind("http", analyse, complete_input=complete_input)
