"""A package's resources and prompts: listing, reading and completing them for a caller."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..auth.policy import Policy
from ..auth.principal import Principal
from ..call import Call
from ..data import JsonObject
from ..dispatch.outcome import Outcome
from ..errors import NotFound, Unauthenticated
from ..observability.calls import ObservedCall
from ..tool import BaseMCPTool
from ..toolset import Toolset
from ..values.limits import describe
from .entries import BasePrompt, BaseResource, Entry, check_query
from .upstream import Passthrough, identifier

_PASSED_ON = {
    "resources": ("resources/list", "resources/templates/list", "resources/read", "completion/complete"),
    "prompts": ("prompts/list", "prompts/get", "completion/complete"),
}


class Catalog:
    """`passed_on` names what the upstream has besides, of "resources" and "prompts"."""

    def __init__(
        self,
        toolset: Toolset,
        *,
        resources: Sequence[BaseResource[Any]] = (),
        prompts: Sequence[BasePrompt[Any]] = (),
        passed_on: Sequence[str] = (),
    ) -> None:
        self.resources = resources
        self.prompts = {prompt.listing["name"]: prompt for prompt in prompts}
        methods = (method for kind in passed_on for method in _PASSED_ON[kind])
        self.upstream = {method: Passthrough(toolset, method, Policy(allow=toolset.allow)) for method in methods}

    def __iter__(self) -> Iterator[BaseMCPTool[Any]]:
        """Everything that the dispatcher may be asked to serve."""
        return iter([*self.resources, *self.prompts.values(), *self.upstream.values()])

    @property
    def has_resources(self) -> bool:
        return bool(self.resources) or "resources/read" in self.upstream

    @property
    def has_prompts(self) -> bool:
        return bool(self.prompts) or "prompts/get" in self.upstream

    @property
    def completes(self) -> bool:
        """Whether any argument has values to offer."""
        entries: list[Entry[Any]] = [*self.resources, *self.prompts.values()]
        return bool(self.upstream) or any(
            entry.completions(name, "")
            for entry in entries
            for name in entry.schema["inputSchema"].get("properties", ())
        )

    def resource_at(self, uri: str) -> tuple[BaseResource[Any], Mapping[str, object]] | None:
        """The resource with this URI and its arguments. A fixed URI wins, then the first template that matches."""
        for resource in sorted(self.resources, key=lambda each: each.is_template):
            if (arguments := resource.match(uri)) is not None:
                return resource, arguments
        return None


@dataclass(frozen=True)
class Reader:
    """A catalog as one caller sees it. Results are MCP's own shapes, as JSON data. A failure raises ToolError."""

    catalog: Catalog
    caller: Principal
    request_id: str | None = None

    async def list_resources(self) -> list[JsonObject]:
        return await self._listed([each for each in self.catalog.resources if not each.is_template], "resources/list")

    async def list_resource_templates(self) -> list[JsonObject]:
        templates = [each for each in self.catalog.resources if each.is_template]
        return await self._listed(templates, "resources/templates/list")

    async def list_prompts(self) -> list[JsonObject]:
        return await self._listed(list(self.catalog.prompts.values()), "prompts/list")

    async def read_resource(self, uri: str) -> list[JsonObject]:
        """The resource's contents."""
        if (found := self.catalog.resource_at(uri)) is not None:
            resource, arguments = found
            check_query(resource.template, uri)
            return resource.contents(uri, await self._dispatch(resource, arguments))
        if "resources/read" in self.catalog.upstream:
            return list(await self._from_upstream("resources/read", uri=uri))
        raise self._unknown("resources/read", NotFound(f"There is no resource at {uri[:200]!r}"))

    async def get_prompt(self, name: str, arguments: JsonObject) -> JsonObject:
        """The prompt's `description` and `messages`, without any that arguments which were not given left empty."""
        if (prompt := self.catalog.prompts.get(name)) is None:
            if "prompts/get" in self.catalog.upstream:
                return dict(await self._from_upstream("prompts/get", name=name, arguments=arguments))
            raise self._unknown("prompts/get", NotFound(f"There is no prompt named {describe([name])}"), name)
        messages = []
        for message in (await self._dispatch(prompt, prompt.without_blanks(arguments))).response:
            if message.get("resource"):
                contents = await self.read_resource(message["resource"])
                messages += [{"role": message["role"], "content": _embedded(each)} for each in contents]
            elif "content" in message and message["content"]["text"].strip():
                messages.append(message)
        return {"description": prompt.listing.get("description"), "messages": messages}

    async def complete(
        self, ref: JsonObject, argument: str, typed: str, context: Mapping[str, str] | None = None
    ) -> list[str] | None:
        """The values to offer for an argument. None if the prompt or template that `ref` names is not the catalog's."""
        is_prompt = ref["type"] == "ref/prompt"
        entries: Sequence[Entry[Any]] = list(self.catalog.prompts.values()) if is_prompt else self.catalog.resources
        for entry in entries:
            if identifier(entry.listing) == identifier(ref):
                entry.policy.allow.check(entry.toolset.principal(self.caller), entry.tool_name)
                return entry.completions(argument, typed)
        if ("prompts/get" if is_prompt else "resources/read") not in self.catalog.upstream:
            return None
        asked = {"name": argument, "value": typed}
        return list(await self._from_upstream("completion/complete", ref=ref, argument=asked, context=context))

    async def _listed(self, entries: Sequence[Entry[Any]], method: str) -> list[JsonObject]:
        """Our own entries hide the upstream's of the same name, even from a caller who may not see them."""
        listings = [entry.listing for entry in entries if entry.permits(self.caller)]
        if method in self.catalog.upstream and self.catalog.upstream[method].permits(self.caller):
            ours = {identifier(entry.listing) for entry in entries}
            listings += [each for each in await self._from_upstream(method) if identifier(each) not in ours]
        return listings

    async def _from_upstream(self, method: str, **params: object) -> Any:
        return (await self._dispatch(self.catalog.upstream[method], params)).response

    async def _dispatch(self, entry: BaseMCPTool[Any], arguments: Mapping[str, object]) -> Outcome:
        outcome = await entry.dispatch(arguments, caller=self.caller, request_id=self.request_id)
        identity = entry.toolset.identity
        needs_caller = identity in entry.schema["inputSchema"].get("required", ()) and identity not in arguments
        if needs_caller and self.caller.subject is None:
            # The dispatcher's own refusal asks for a parameter that the client has no way to send.
            raise Unauthenticated(f"{entry.tool_name} needs to know who is calling: send a token, or serve with --user")
        if outcome.error is not None:
            raise outcome.error
        return outcome

    def _unknown(self, method: str, error: NotFound, name: str = "") -> NotFound:
        """Log a request for something that isn't there, as a call of an unknown tool is logged."""
        call = Call(tool=name, principal=self.caller)
        call.request_id = self.request_id or call.request_id
        with ObservedCall(call, method, known=False) as observed:
            observed.outcome = error.code
        return error


def _embedded(contents: JsonObject) -> JsonObject:
    """A resource's contents as a message's content. A picture or a sound goes as one, not as a blob."""
    kind = contents.get("mimeType", "").partition("/")[0]
    if "blob" in contents and kind in ("image", "audio"):
        return {"type": kind, "data": contents["blob"], "mimeType": contents["mimeType"]}
    return {"type": "resource", "resource": contents}
