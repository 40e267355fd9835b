"""An OpenAPI document as JSON data, and what its references lead to."""

import json
import posixpath
import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from ...json_schema.keywords import JsonObject
from ...problems import ProjectError, SpecError
from ...spec.reading import MAX_DEPTH, Node, read_text
from ..json_errors import json_advice
from .sources import MAX_BYTES, Source

MAX_FILES = 5_000

_VERSION_KEY = re.compile(
    r"""((^|\r) *["']?(openapi|swagger)["']?|(?<!\\)"(openapi|swagger)")\s*:\s*["']?\d""", re.MULTILINE
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_ABSOLUTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|[/\\]")
# What these hold is data, in which `$ref` is a key like any other.
_DATA_KEYS = ("example", "examples", "enum", "const")
_SAMPLE_KEYS = ("example", "examples", "x-example", "default")
# What examples have in place of RFC 3339: no offset, a space for the T, or an offset without its colon.
_LOOSE_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?( ?[+-]\d{4})?| \d\d:.*(Z|[+-]\d\d:\d\d))")


class Unsupported(Exception):
    """A part of the document can't be used. The operation that needs it is left out, with this message."""


def looks_like_openapi(content: bytes) -> bool:
    """Whether it has the version key. In JSON that must be at the top, since a tool list may quote it in an example."""
    written = content.decode(json.detect_encoding(content), errors="replace")
    if not _VERSION_KEY.search(written):
        return False
    with suppress(ValueError, RecursionError):
        return not mapping(json.loads(written)).keys().isdisjoint(("openapi", "swagger"))
    return True


def mapping(value: object) -> JsonObject:
    """What stands where a mapping belongs. Sloppy documents have nulls and empty lists there."""
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


class Document:
    """As each file is read, its references are rewritten to start from the document's folder."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.warnings: list[str] = []
        self._files: dict[str, Any] = {}
        self._bytes_read = 0
        self._with_loose_times: set[str] = set()
        self._with_shared_properties: list[JsonObject] = []
        self.root = mapping(self._file(source.root))
        self.version = text(self.root.get("openapi") or self.root.get("swagger"))
        if not self.version:
            raise ProjectError(f"{source.root} is not an OpenAPI document: it has no `openapi` or `swagger` key")
        if not re.match(r"2(\.0)*$|3(\.|$)", self.version):
            raise ProjectError(f"{source.root} is of version {self.version[:20]}; Swagger 2.0 and OpenAPI 3 are read")
        self.is_swagger = self.version.startswith("2")
        self.is_3_1 = not self.is_swagger and not re.match(r"3(\.0|$)", self.version)

    def target(self, reference: str) -> Any:
        """What a rewritten reference names. Raises Unsupported if nothing is there."""
        name, _, pointer = reference.partition("#")
        node = self._file(self._inside_folder(name or self.source.root, reference))
        try:
            for step in steps_of(pointer):
                node = node[int(step) if isinstance(node, list) else step]
        except (LookupError, TypeError, ValueError):
            node = None
        if node is None or pointer[:1] not in ("", "/"):
            raise Unsupported(f"the reference {json.dumps(reference)} leads nowhere")
        return node

    def resolved(self, node: object) -> JsonObject:
        """An object that may be given by reference. Keys beside the reference replace the target's."""
        found, seen = mapping(node), set()
        while isinstance(reference := found.get("$ref"), str):
            if reference in seen:
                raise Unsupported(f"the reference {json.dumps(reference)} leads back to itself")
            seen.add(reference)
            found = mapping(self.target(reference)) | {key: each for key, each in found.items() if key != "$ref"}
        return found

    def shows_loose_time(self, schema: JsonObject, name: str) -> bool:
        """Whether the schema, or any property or parameter of this name, has an example that is not RFC 3339."""
        return name in self._with_loose_times or any(_loose_times(schema.get(key), "") for key in _SAMPLE_KEYS)

    def _file(self, name: str) -> Any:
        if name not in self._files:
            content = self.source.read(name)
            self._bytes_read += len(content)
            if self._bytes_read > MAX_BYTES or len(self._files) >= MAX_FILES:
                limit = f"{MAX_BYTES // 1_000_000} MB in {MAX_FILES:,} files"
                raise ProjectError(f"{self.source.root} is larger than the limit of {limit}")
            self._files[name] = self._rewritten(self._parsed(content, name), name, 1, is_data=False)
            while self._with_shared_properties:
                schema = self._with_shared_properties.pop()
                with suppress(Unsupported):  # Converting the schema warns of it.
                    schema["properties"] = self.resolved(schema["properties"])
        return self._files[name]

    def _parsed(self, content: bytes, name: str) -> Any:
        try:
            written = content.decode(json.detect_encoding(content))
        except UnicodeDecodeError as error:
            byte = error.object[error.start]
            raise ProjectError(f"{name} is not UTF-8 (byte 0x{byte:02X}); save it as UTF-8") from None
        if not written.strip():
            raise ProjectError(f"{name} is empty, not JSON or YAML")
        if written.lstrip().startswith("<"):
            advice = "give the OpenAPI document itself, which is often at /openapi.json or /swagger.json"
            raise ProjectError(f"{name} is a web page or XML, not JSON or YAML; {advice}")
        if not written.lstrip().startswith(("{", "//", "/*")):
            return self._from_yaml(written, name)
        try:
            return json.loads(written.removesuffix("\x1a"), object_pairs_hook=lambda pairs: self._object(pairs, name))
        except json.JSONDecodeError as error:
            raise ProjectError(f"{name}:{error.lineno}:{error.colno}: this is not JSON: {json_advice(error)}") from None
        except (RecursionError, ValueError):
            raise ProjectError(f"{name} is nested too deeply, or holds a number that is too long") from None

    def _object(self, pairs: list[tuple[str, Any]], name: str) -> JsonObject:
        members = dict(pairs)
        if len(members) < len(pairs):
            repeated = [key for key, value in pairs if members[key] != value]
            self.warnings += [f"{name}: the key `{key}` is given twice; the last is kept" for key in repeated]
        return members

    def _from_yaml(self, written: str, name: str) -> Any:
        try:
            root, problems = read_text(written, name)
        except SpecError as error:
            raise ProjectError(str(error).replace("the spec is", "the document is")) from None
        self.warnings += map(str, problems)
        _keep_spellings(root)
        return root.data()

    def _rewritten(self, node: Any, file: str, depth: int, *, is_data: bool) -> Any:
        if isinstance(node, str):
            return node if node.isascii() else _SURROGATE.sub("\ufffd", node)
        if not isinstance(node, dict | list):
            return node
        if depth > MAX_DEPTH:
            raise ProjectError(f"{file} is nested more than the limit of {MAX_DEPTH} levels")
        if isinstance(node, list):
            return [self._rewritten(item, file, depth + 1, is_data=is_data) for item in node]
        result = {}
        for key, value in node.items():
            holds_data = is_data or key in _DATA_KEYS or key.startswith("x-")
            name = self._rewritten(key, file, depth, is_data=True)
            result[name] = self._rewritten(value, file, depth + 1, is_data=holds_data)
        for key in _SAMPLE_KEYS if not is_data else ():
            if key in result:
                self._with_loose_times |= _loose_times(result[key], text(result.get("name")) if "in" in result else "")
        if isinstance(result.get("$ref"), str):
            result["$ref"] = self._from_folder(result["$ref"], file)
            if not is_data:
                self._inside_folder(result["$ref"].partition("#")[0], node["$ref"])
        if not is_data and _has_shared_properties(result):
            self._with_shared_properties.append(result)
        subtypes = mapping(mapping(result.get("discriminator")).get("mapping"))
        for value, target in subtypes.items():
            is_bare_name = re.fullmatch(r"[\w.-]+(?<!\.json)(?<!\.yaml)(?<!\.yml)", text(target))
            subtypes[value] = self._from_folder(
                f"#/components/schemas/{target}" if is_bare_name else text(target), file
            )
        return result

    def _from_folder(self, reference: str, file: str) -> str:
        name, _, pointer = reference.partition("#")
        if name and not _ABSOLUTE.match(name):
            name = posixpath.normpath(posixpath.join(posixpath.dirname(file), unquote(name).replace("\\", "/")))
        name = name or file
        return f"{'' if name == self.source.root else name}#{pointer}"

    def _inside_folder(self, name: str, reference: str) -> str:
        if name != self.source.root and (_ABSOLUTE.match(name) or name.split("/")[0] == ".."):
            where = "to another host" if "//" in name and not name.startswith("file:") else "outside its folder"
            raise ProjectError(
                f"{self.source.root} refers {where}, with {json.dumps(reference)}. "
                "Put that file in the document's folder, and refer to it by a relative path"
            )
        return name


def _keep_spellings(node: Node) -> None:
    """Where a string's `enum` lacks its quotes, the version 1.10 must not become 1.1, nor the code 010 become 10."""
    entries = {key: inner for key, (_, inner) in (node.entries or {}).items()}
    if "enum" in entries and "type" in entries and entries["type"].value == "string":
        items = [item for _, item in (entries["enum"].entries or {}).values()]
        for each in (*items, entries.get("default")):
            if each and type(each.value) in (int, float) and each.written not in ("", str(each.value)):
                each.value = each.written
    for inner in entries.values():
        if inner.entries:
            _keep_spellings(inner)


def _has_shared_properties(node: JsonObject) -> bool:
    """OpenAPI allows no reference in place of a schema's properties, but the tools that bundle documents do."""
    is_schema = node.get("type") == "object" or isinstance(node.get("required"), list)
    return is_schema and isinstance(mapping(node.get("properties")).get("$ref"), str)


def _loose_times(sample: object, name: str) -> set[str]:
    """The names under which a sample holds such a time. The name of a parameter stands for all that is in its own."""
    if isinstance(sample, dict):
        found = {each for key, value in sample.items() for each in _loose_times(value, key)}
        return found | {name} if "value" in found else found  # As `examples` holds them.
    if isinstance(sample, list):
        return {each for item in sample for each in _loose_times(item, name)}
    return {name} if isinstance(sample, str) and _LOOSE_TIME.fullmatch(sample) else set()


def steps_of(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in unquote(pointer).split("/")[1:]]
