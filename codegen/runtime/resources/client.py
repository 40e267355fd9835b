"""What the generated client of a package with resources or prompts stands on."""

from __future__ import annotations

import base64
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import TypeAdapter
from typing_extensions import TypeForm

from ..client import UNSET, BaseClient
from ..data import JsonObject, as_text, loads, to_data
from ..errors import InvalidInput, ToolError
from ..values.content import Content
from .catalog import Reader
from .entries import BaseResource
from .upstream import error_of, every_page, wire_data

if TYPE_CHECKING:
    import mcp

    from ..mcp.connection import Connection

T = TypeVar("T")


class CatalogClient(BaseClient):
    """Reads a package's resources and prompts too, in this process or over MCP.

    The generated class gives the general methods their public names, which must not be those of its tools.
    """

    async def _reader(self) -> Reader | RemoteReader:
        if self._connection is not None:
            return RemoteReader(self._connection)
        await self._start()
        return Reader(self._registry.catalog, self._principal)

    async def _list_resources(self) -> list[JsonObject]:
        """The resources with a fixed URI that the caller may read."""
        return await (await self._reader()).list_resources()

    async def _list_resource_templates(self) -> list[JsonObject]:
        """The templates whose resources the caller may read."""
        return await (await self._reader()).list_resource_templates()

    async def _list_prompts(self) -> list[JsonObject]:
        """The prompts that the caller may get."""
        return await (await self._reader()).list_prompts()

    async def _read_resource(self, uri: str) -> Content:
        """The contents at any URI. Each part has a `uri`, a `mimeType`, and either `text` or a base64 `blob`."""
        return Content(await (await self._reader()).read_resource(uri))

    async def _get_prompt(self, name: str, arguments: Mapping[str, object] | None = None) -> list[JsonObject]:
        """The messages of any prompt. Each has a `role`, and an MCP content block as its `content`."""
        texts = {key: as_text(value) for key, value in _given(arguments or {}).items()}
        return list((await (await self._reader()).get_prompt(name, texts))["messages"])

    async def _contents(self, name: str, arguments: Mapping[str, object]) -> Content:
        """The contents of the spec's resource with this name."""
        resource = next(each for each in self._registry.catalog.resources if each.listing["name"] == name)
        return await self._read_resource(
            uri_of(resource, {self._registry.toolset.identity or "": self._user, **arguments})
        )

    async def _read(self, name: str, returns: TypeForm[T], arguments: Mapping[str, object]) -> T:
        """A resource whose data has a known type."""
        contents = (await self._contents(name, arguments))[0]
        data = contents["text"].encode() if "text" in contents else base64.b64decode(contents["blob"])
        decoded = data if returns is bytes else data.decode() if returns is str else loads(data)
        return TypeAdapter(returns).validate_python(decoded, by_name=False)


def uri_of(resource: BaseResource[Any], arguments: Mapping[str, object]) -> str:
    """Raises InvalidInput if the URI would be read as other arguments."""
    given = _given(arguments)
    texts = {
        variable.name: list(map(as_text, to_data(given[variable.name])))
        if variable.explode
        else as_text(given[variable.name])
        for variable in resource.template.variables
        if variable.name in given
    }
    uri = resource.template.expand(texts)
    if resource.template.match(uri) != texts:
        raise InvalidInput(f"These arguments can't be written as a URI of the form {resource.template}")
    return uri


def _given(arguments: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in arguments.items() if value is not None and value is not UNSET}


@dataclass(frozen=True)
class RemoteReader:
    """A `Reader` of a server's catalog."""

    connection: Connection

    async def list_resources(self) -> list[JsonObject]:
        return await self._request(lambda client: every_page(client.list_resources, "resources"))

    async def list_resource_templates(self) -> list[JsonObject]:
        return await self._request(lambda client: every_page(client.list_resource_templates, "resourceTemplates"))

    async def list_prompts(self) -> list[JsonObject]:
        return await self._request(lambda client: every_page(client.list_prompts, "prompts"))

    async def read_resource(self, uri: str) -> list[JsonObject]:
        return list(wire_data(await self._request(lambda client: client.read_resource(uri)))["contents"])

    async def get_prompt(self, name: str, arguments: JsonObject) -> JsonObject:
        prompt = wire_data(await self._request(lambda client: client.get_prompt(name, arguments)))
        return {key: prompt[key] for key in ("description", "messages") if key in prompt}

    async def _request(self, send: Callable[[mcp.Client], Awaitable[T]]) -> T:
        from mcp.shared.exceptions import MCPError

        from ..mcp.targets import call_error

        try:
            return await self.connection.request(lambda client, _: send(client))
        except ToolError:
            raise
        except Exception as error:
            raise (error_of(error.error) if type(error) is MCPError else call_error(error)) from error
