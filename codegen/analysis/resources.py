"""Resources and prompts. Each is analysed as a tool is, and gets what MCP lists of it besides."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from .. import ir
from ..json_schema.keywords import JsonObject, types_of, without_null
from ..naming import METHODS, Namespace
from ..problems import At
from ..spec import language
from .bodies import rendered
from .bodies.kind import BodyKind
from .context import SpecContext
from .expressions import Reported
from .names import entry_name
from .tools import CompleteInput, Subject, Tools, one_body

if TYPE_CHECKING:
    from mcp.shared.uri_template import UriTemplate

# A tool's keys that mean nothing for a resource.
_NOT_FOR_RESOURCES = ("paged", "message", "annotations", "confirm", "lint")
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(\s*;[ -~]*)?", re.ASCII)
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S")


@dataclass(frozen=True)
class Entries:
    resources: tuple[ir.Resource, ...]
    prompts: tuple[ir.Prompt, ...]


def check_entries(context: SpecContext, analyser: Tools, tools: tuple[ir.Tool, ...]) -> Entries:
    """Check every resource and prompt, and give those that have no errors."""
    checker, spec = _Checker(context, analyser, tools), context.source.spec
    resources, prompts = [], []
    for name, resource in spec.resources.items():
        with suppress(Reported):
            resources.append(checker.resource(name, resource))
    for name, prompt in spec.prompts.items():
        with suppress(Reported):
            prompts.append(checker.prompt(name, prompt))
    return Entries(tuple(resources), tuple(prompts))


class _Checker:
    def __init__(self, context: SpecContext, analyser: Tools, tools: tuple[ir.Tool, ...]) -> None:
        self._context = context
        self._spec = context.source.spec
        self._problems = context.problems
        self._analyser = analyser
        self._tools = tools
        self._methods = Namespace([*METHODS, *(tool.method for tool in tools)])
        self._templates: dict[str, UriTemplate] = {}

    def resource(self, name: str, written: language.Resource) -> ir.Resource:
        at: At = ("resources", name)
        template = self._template(name, written.uri)
        for key in written.model_fields_set.intersection(_NOT_FOR_RESOURCES):
            self._problems.add((*at, key), f"`{key}` doesn't go with a resource", key=True)
        if written.mime_type is not None and not _MEDIA_TYPE.fullmatch(written.mime_type):
            self._problems.add((*at, "mime_type"), "`mime_type` must be a media type, as text/markdown")
        kind, body = one_body(written, at, self._context.source, (rendered.TEXT, rendered.FILE))
        complete = partial(self._input_of_uri, template, at, knows_caller=kind not in (rendered.TEXT, rendered.FILE))
        tool = self._analyse(at, written, kind, written if kind is rendered.FILE else body, complete)
        if tool.body.hints.get("read_only") is False:
            self._problems.add((*at, kind.key), "a resource only reads, and this body writes", key=True)
        listing = {
            **_listing(name, written),
            "uriTemplate" if template.variable_names else "uri": written.uri,
            **({"mimeType": mime_type} if (mime_type := written.mime_type or _mime_type(tool)) else {}),
        }
        method = self._methods.claim(f"read_{tool.python_name.removesuffix('_resource')}")
        return ir.Resource(name=name, listing=listing, tool=tool, class_name=_class_name(tool), method=method)

    def prompt(self, name: str, written: language.Prompt) -> ir.Prompt:
        at: At = ("prompts", name)
        shared = {key: getattr(written, key) for key in written.model_fields_set - {"messages"}}
        tool = self._analyse(at, language.Tool(**shared), rendered.MESSAGES, written.messages, _closed)
        assert isinstance(tool.body, ir.Messages)
        for index, message in enumerate(tool.body.messages):
            self._check_embedded(message.resource, (*at, "messages", index, "resource"))
        listing = {**_listing(name, written), "arguments": list(_arguments(tool.model_input_schema))}
        method = self._methods.claim(tool.python_name)
        return ir.Prompt(name=name, listing=listing, tool=tool, class_name=_class_name(tool), method=method)

    def _analyse(
        self, at: At, written: language.Tool, kind: BodyKind, body: object, complete: CompleteInput
    ) -> ir.Tool:
        noun = str(at[0]).removesuffix("s")
        named = written.model_copy(update={"python_name": entry_name(at, written.python_name)})
        return self._analyser.analyse_as(Subject(at, f"{noun}:{at[1]}", kind, body, complete), named)

    def _template(self, name: str, uri: str) -> "UriTemplate":
        """Parsed by the library that matches it at run time. That takes a second to import, so it waits till now."""
        from mcp.shared.uri_template import InvalidUriTemplate, UriTemplate

        at = ("resources", name, "uri")
        if not _SCHEME.match(uri) or re.search(r"\s", uri):
            self._problems.add(at, "`uri` needs a scheme and no spaces, as in notes://today")
            raise Reported
        try:
            template = UriTemplate.parse(uri)
        except InvalidUriTemplate as error:
            self._problems.add(at, f"`uri` is not a template that can be matched: {error}")
            raise Reported from None
        for other, known in self._templates.items():
            if _shape(str(known)) == _shape(uri):
                self._problems.add(at, f"the resource `{other}` has this URI already")
        self._templates[name] = template
        return template

    def _input_of_uri(self, template: "UriTemplate", at: At, schema: JsonObject, *, knows_caller: bool) -> JsonObject:
        """A variable that the input doesn't list is text. One in the URI's path is always there."""
        identity, properties = self._spec.identity, dict(schema.get("properties", {}))
        for name in properties.keys() - {*template.variable_names, identity}:
            message = f"`{name}` is not in the URI, so no client can send it; add `{{{name}}}` or `{{?{name}}}`"
            self._problems.add((*at, "input", "properties", name), message, key=True)
        required = [*schema.get("required", ())]
        if identity is not None and (knows_caller or identity in template.variable_names):
            owned = any(table.scope or table.access for table in self._context.tables.values())
            if owned or identity in self._spec.common.properties:
                properties.setdefault(identity, self._identity_schema(identity))
                required += [identity] if owned or identity in self._spec.common.required else []
        for variable in template.variables:
            text: JsonObject = {"type": "string"}
            properties.setdefault(variable.name, {"type": "array", "items": text} if variable.explode else text)
            required += [] if variable.name in template.query_variable_names else [variable.name]
        needed = {"required": list(dict.fromkeys(required))} if required else {}
        return {**schema, "properties": properties, **needed}

    def _identity_schema(self, identity: str) -> object:
        """The identity parameter as the spec's tools have it."""
        if identity in self._spec.common.properties:
            at = ("common", "properties", identity)
            return self._context.resolver.resolve(self._spec.common.properties[identity], at, "input") or True
        schemas = (tool.input_schema.get("properties", {}).get(identity) for tool in self._tools)
        return next(filter(None, schemas), {"type": "string"})

    def _check_embedded(self, uri: ir.Expression | None, at: At) -> None:
        """A URI that is written out must be one of the spec's, unless the upstream may have it."""
        parts = (str(uri.value),) if isinstance(uri, ir.Constant) else uri.parts if isinstance(uri, ir.Text) else ()
        sample = "".join(part if isinstance(part, str) else "1" for part in parts)
        is_known = len(self._templates) == len(self._spec.resources) and not self._context.source.broken
        if not (sample and is_known) or (self._spec.upstream and self._spec.upstream.resources):
            return
        fixed = re.compile(
            ".+".join(re.escape(part) for part in parts if isinstance(part, str)) + ".*" * (len(parts) > 1)
        )
        if not any(each.match(sample) is not None or fixed.fullmatch(str(each)) for each in self._templates.values()):
            self._problems.add(at, "no resource of the spec has this URI")


def _closed(schema: JsonObject) -> JsonObject:
    """A misspelt argument would otherwise leave its line out of the prompt without a word."""
    return {"additionalProperties": False, **schema}


def _class_name(tool: ir.Tool) -> str:
    return tool.class_name.removesuffix("Tool")


def _shape(uri: str) -> str:
    """A template without the names of its variables, or its query."""
    return re.sub(r"\{([+#./;]?)[^{}]*\}", r"{\1}", re.sub(r"\{[?&][^{}]*\}", "", uri))


def _listing(name: str, written: language.Resource | language.Prompt) -> JsonObject:
    icons = [icon.model_dump(exclude_none=True) for icon in written.icons]
    given = {"title": written.title, "description": written.description, "icons": icons, "_meta": written.meta}
    return {"name": name} | {key: value for key, value in given.items() if value}


def _mime_type(tool: ir.Tool) -> str | None:
    """The type that follows from the body, if one does."""
    if isinstance(tool.body, ir.FileBody):
        return tool.body.mime_type
    if (output := tool.definition.get("outputSchema")) is None:
        return None
    if "string" not in types_of(output):
        return "application/json"
    return "application/octet-stream" if without_null(output).get("contentEncoding") == "base64" else "text/plain"


def _arguments(schema: JsonObject) -> Iterator[JsonObject]:
    for name, part in schema.get("properties", {}).items():
        notes = {key: part[key] for key in ("title", "description") if isinstance(part, dict) and key in part}
        yield {"name": name, **notes, "required": name in schema.get("required", ())}
