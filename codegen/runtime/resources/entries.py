"""The bases of generated resources and prompts."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import quote

from ..bodies.handler import Handler
from ..data import JsonObject, as_text, dumps
from ..dispatch.outcome import Outcome
from ..errors import InvalidInput
from ..json_schema.parameters import unknown_parameter
from ..json_schema.strict_arguments import forms_of
from ..tool import A, BaseMCPTool
from ..values.content import OCTET_STREAM, is_text, resource_contents
from ..values.limits import describe

if TYPE_CHECKING:
    from mcp.shared.uri_template import UriTemplate


class Entry(BaseMCPTool[A]):
    """Something that a client reads by name or URI. Its arguments arrive as text, and no envelope wraps its result."""

    listing: ClassVar[JsonObject]
    """How MCP lists it."""

    @property
    def read_only(self) -> bool:
        return True

    def completions(self, argument: str, typed: str) -> list[str]:
        """The values of an enum or a boolean that start with what was typed. No stored row is ever consulted."""
        if argument == self.toolset.identity:
            return []
        schema = self.schema["inputSchema"]
        values: list[Any] = []
        for form in forms_of(self._completed_schema(argument), schema.get("$defs", {})):
            values += [form["const"]] if "const" in form else form.get("enum", ())
            values += [True, False] if "boolean" in form.get("type", ()) and "enum" not in form else []
        texts = (value if isinstance(value, str) else dumps(value) for value in values if value is not None)
        return [text for text in dict.fromkeys(texts) if text.casefold().startswith(typed.casefold())]

    def _completed_schema(self, argument: str) -> Any:
        return self.schema["inputSchema"].get("properties", {}).get(argument)


class BaseResource(Entry[A]):
    """A resource, or a template of resources."""

    mcp_method = "resources/read"
    is_constant = False
    """Whether the spec itself holds the contents, so that they can't change while a server runs."""

    @property
    def is_template(self) -> bool:
        return "uriTemplate" in self.listing

    @cached_property
    def template(self) -> UriTemplate:
        from mcp.shared.uri_template import UriTemplate

        return UriTemplate.parse(self.listing.get("uriTemplate") or self.listing["uri"])

    def match(self, uri: str) -> Mapping[str, object] | None:
        """The arguments in one of this resource's URIs.

        A handler may make a file's name of them, so its URIs hold no path that is absolute or leads out of a folder.
        """
        from mcp.server.mcpserver.resources.templates import ResourceSecurity

        arguments = self.template.match(uri)
        if arguments and isinstance(self.body, Handler):
            refused = ResourceSecurity(exempt_params=self.template.query_variable_names).validate(arguments)
            return arguments if refused is None else None
        return arguments

    def contents(self, uri: str, outcome: Outcome) -> list[JsonObject]:
        """What a read gives: the body's content, or else its data as text."""
        if outcome.content:
            return [self._of_block(uri, block) for block in outcome.content]
        data, mime_type = outcome.response, self.listing.get("mimeType")
        if not isinstance(data, str):
            return [{"uri": uri, "mimeType": mime_type or "application/json", "text": dumps(data)}]
        if self._gives_base64:
            return [resource_contents(uri, base64.b64decode(data), mime_type or OCTET_STREAM)]
        if mime_type is None or is_text(mime_type):
            return [{"uri": uri, "mimeType": mime_type or "text/plain", "text": data}]
        return [resource_contents(uri, data.encode(), mime_type)]

    def _completed_schema(self, argument: str) -> Any:
        """A URI holds a list item by item."""
        schema = super()._completed_schema(argument)
        return schema.get("items", schema) if isinstance(schema, dict) else schema

    @cached_property
    def _gives_base64(self) -> bool:
        forms = forms_of(self.schema.get("outputSchema"), self.schema.get("outputSchema", {}).get("$defs", {}))
        return any(form.get("contentEncoding") == "base64" for form in forms)

    def _of_block(self, uri: str, block: JsonObject) -> JsonObject:
        declared = self.listing.get("mimeType")
        match block:
            case {"type": "resource", "resource": dict(contents)}:
                if declared is None or contents.get("mimeType", OCTET_STREAM) != OCTET_STREAM:
                    return {**contents, "uri": uri}
                if "blob" in contents and is_text(declared):
                    return resource_contents(uri, base64.b64decode(contents["blob"]), declared)
                return {**contents, "uri": uri, "mimeType": declared}
            case {"type": "image" | "audio"}:
                return {"uri": uri, "mimeType": block["mimeType"], "blob": block["data"]}
            case {"type": "text"}:
                return {"uri": uri, "mimeType": declared or "text/plain", "text": block["text"]}
        return {"uri": uri, "mimeType": "application/json", "text": dumps(block)}


class BasePrompt(Entry[A]):
    """A prompt. Its body gives a list of messages, which the functions below make."""

    mcp_method = "prompts/get"

    def without_blanks(self, arguments: JsonObject) -> JsonObject:
        """A client's form sends "" for an optional field that the person left empty."""
        required = self.schema["inputSchema"].get("required", ())
        return {name: value for name, value in arguments.items() if value != "" or name in required}


def check_query(template: UriTemplate, uri: str) -> None:
    """Raise InvalidInput for a parameter that the SDK would drop: an unknown one, or a second value."""
    known, seen = sorted(template.query_variable_names), set()
    for pair in filter(None, uri.partition("#")[0].partition("?")[2].split("&")) if known else ():
        if (name := pair.partition("=")[0]) in seen:
            raise InvalidInput(f"{describe([name])} is given twice in the URI")
        if name not in known:
            raise InvalidInput(unknown_parameter([name], known))
        seen.add(name)


def text_message(role: str, text: str) -> JsonObject:
    return {"role": role, "content": {"type": "text", "text": text}}


def uri_part(value: object) -> str:
    """An argument inside a URI, escaped so that it can't lead to another resource."""
    return quote(as_text(value), safe="")


def resource_message(role: str, uri: str | None) -> JsonObject:
    """The catalog reads the resource, as the prompt's caller, and puts its contents in this message's place."""
    return {"role": role, "resource": uri}
