"""From a document to the data of a spec's files."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urlsplit

from ...json_schema.keywords import JsonObject
from ...naming import Namespace, pascal
from ...problems import ProjectError
from ..selection import Labels, Selection
from .access import Security, server_urls
from .document import Document, Unsupported, mapping, text
from .names import family_name, tool_names
from .operations import Operation
from .replies import NOTICE_SCHEMA, NOTICE_TYPE, output_schema, reply_keys
from .request_body import FILE_SCHEMA, FILE_TYPE
from .schemas import Schemas
from .tools import build_tool

MAX_OPERATIONS = 10_000
# A tag's file never starts with an underscore.
HEAD_FILE, TYPES_FILE = "_api.yaml", "_types.yaml"


@dataclass(frozen=True)
class Choices:
    """What the command line says about the import."""

    base_url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    outputs: bool = False
    pins: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Taken:
    """The names that the rest of the spec uses, such as those of a database's tools."""

    tools: Collection[str] = ()
    types: Collection[str] = ()


@dataclass(frozen=True)
class ImportedSpec:
    files: dict[str, JsonObject]
    """Each file's data, by its name."""
    names: dict[str, str]
    """Each tool's name, by its operation's method and path."""
    ids: dict[str, str]
    """Each tool's `operation`, by the same keys: the operation's id if it has one of its own, or else that key."""

    def without(self, tools: Collection[str]) -> "ImportedSpec":
        files = {}
        for file, data in self.files.items():
            kept = {name: tool for name, tool in data.get("tools", {}).items() if name not in tools}
            if kept or "tools" not in data:
                files[file] = {"tools": kept} if kept else data
        names = {key: name for key, name in self.names.items() if name not in tools}
        return ImportedSpec(files, names, {key: self.ids[key] for key in names})


def build_spec(
    name: str,
    document: Document,
    operations: list[Operation],
    choices: Choices,
    given: Choices,
    earlier_names: Mapping[str, str],
    taken: Taken,
) -> ImportedSpec:
    """`given` are those of the choices that this command line made. Warnings are added to the document's."""
    if not 0 < len(operations) <= MAX_OPERATIONS:
        found = f"more than the limit of {MAX_OPERATIONS:,}" if operations else "no"
        raise ProjectError("\n".join([f"{document.source.root} has {found} operations", *document.warnings]))
    names = tool_names(operations, earlier_names, taken.tools)
    selected = _selected(operations, names, choices, given)
    security = Security(document, name, choices.headers, selected)
    builder = _Builder(name, document, choices, security, [*names.values(), *taken.tools], taken.types)
    files: dict[str, JsonObject] = {}
    imported, ids, uses = {}, {}, Counter(each.id for each in operations)
    for operation in selected:
        label = operation.id if operation.id and uses[operation.id] == 1 else operation.key
        try:
            tool = builder.tool(operation, names[operation.key], label)
        except Unsupported as error:
            document.warnings.append(f"{operation.key} is left out: {error}")
        else:
            imported[operation.key], ids[operation.key] = names[operation.key], label
            files.setdefault(f"{family_name(operation)}.yaml", {"tools": {}})["tools"][names[operation.key]] = tool
    if not files:
        raise ProjectError("\n".join(["No operation is left to import", *document.warnings]))
    types = builder.types()
    for tool in (tool for data in files.values() for tool in data["tools"].values()):
        # A default in a document is what the API does by itself, and in an update it would overwrite data.
        tool["http"] |= {"api_defaults": defaults} if (defaults := defaults_of(tool, types)) else {}
    if types:
        files[TYPES_FILE] = {"types": types}
    return ImportedSpec({HEAD_FILE: builder.head(), **files}, imported, ids)


def defaults_of(tool: JsonObject, types: JsonObject) -> JsonObject:
    """The default of each argument that has one, its own or its type's."""
    defaults = {}
    for name, schema in mapping(mapping(tool.get("input")).get("properties")).items():
        seen = set()
        while "default" not in mapping(schema):
            named = text(mapping(schema).get("$ref", schema))
            if named in seen or named not in types:
                break
            seen.add(named)
            schema = types[named]
        if mapping(schema).get("default") is not None:
            defaults[name] = schema["default"]
    return defaults


def _selected(
    operations: list[Operation], names: Mapping[str, str], choices: Choices, given: Choices
) -> list[Operation]:
    def labels(each: Operation) -> Labels:
        return {"tag": each.tags, "method": [each.method], "name": [names[each.key], each.id], "path": [each.path]}

    selection = Selection(choices.include, choices.exclude)
    # A pattern of an earlier import may have lost its operation since.
    Selection(given.include, given.exclude).require_matches(map(labels, operations))
    return [each for each in operations if selection.admits(labels(each))]


class _Builder:
    def __init__(
        self,
        name: str,
        document: Document,
        choices: Choices,
        security: Security,
        tools: list[str],
        types: Collection[str],
    ) -> None:
        self._name = name
        self._document = document
        self._choices = choices
        self._security = security
        inputs = (pascal(f"{tool} input") for tool in tools)
        type_names = Namespace([FILE_TYPE, NOTICE_TYPE, *inputs, *types], separator="")
        self._requests = Schemas(document, "readOnly", type_names)
        self._responses = Schemas(document, "writeOnly", type_names)
        self._base_url = choices.base_url or next(iter(server_urls(document)), None)
        self._has_files = self._has_notices = False

    def tool(self, operation: Operation, name: str, label: str) -> JsonObject:
        whole = operation.complete(self._document)
        tool = build_tool(operation, whole, name, self._requests, self._security.filled, partial(self._warn, name))
        http = tool.pop("http")
        self._has_files |= "files" in http
        if self._choices.outputs and (
            output := output_schema(whole, operation.method, name, self._document, self._responses)
        ):
            tool["output"] = output
            self._has_notices |= NOTICE_TYPE in mapping(output).get("anyOf", ())
        http |= reply_keys(whole, self._document, self._responses)
        own_servers = [] if self._choices.base_url else server_urls(self._document, whole.get("servers", []))
        if own_servers and self._base_url not in own_servers:
            http["base_url"] = own_servers[0]
        self._security.add_scopes(whole)
        if (auth := self._security.requirement(whole)) is not None:
            http["auth"] = auth
        return {**tool, "operation": label, "http": http}

    def types(self) -> JsonObject:
        types = self._requests.types() | self._responses.types() | ({FILE_TYPE: FILE_SCHEMA} if self._has_files else {})
        types |= {NOTICE_TYPE: NOTICE_SCHEMA} if self._has_notices else {}
        return dict(sorted(types.items()))

    def head(self) -> JsonObject:
        self._warn_of_addresses()
        info = mapping(self._document.root.get("info"))
        api = {"base_url": self._base_url, "headers": dict(self._choices.headers), "auth": self._security.schemes}
        return {
            "spec": 1,
            "name": self._name,
            **({"server": {"instructions": f"Tools for {title}."}} if (title := text(info.get("title"))) else {}),
            "lenient": True,
            "strict": "encoded",
            "api": {key: value for key, value in api.items() if value},
        }

    def _warn_of_addresses(self) -> None:
        if not self._choices.base_url:
            return
        own_path = next((urlsplit(url).path for url in server_urls(self._document)), "")
        if own_path and not urlsplit(self._choices.base_url).path.strip("/"):
            self._warn("api", f"the document's server ends in {own_path}, and --base-url replaces that too")
        for name, scheme in self._security.schemes.items():
            if host := urlsplit(scheme.get("token_url", "")).netloc:
                self._warn("api", f"{name} gets its tokens from {host}, which --base-url doesn't replace")

    def _warn(self, where: str, message: str) -> None:
        self._document.warnings.append(f"{where}: {message}")
