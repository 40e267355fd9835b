"""From a document's schemas to the spec language. Whatever a `$ref` names becomes one of the spec's `types`."""

from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, Literal

from ...json_schema.keywords import JsonObject, map_children
from ...naming import Namespace, pascal
from ...problems import At, ProjectError
from ..schemas.cleanup import as_schema
from .document import Document, Unsupported, mapping, sequence, steps_of, text
from .inheritance import UNIONS, has_rules, merged, parts_of
from .keywords import DATE_TIME_PATTERN, is_nullable, plain_keywords
from .unions import checkable

MAX_TYPES = 50_000

_LONGEST_NAME = 60
_NOT_NAMES = ("schema", "items", "properties", "allOf", "anyOf", "oneOf", "content")


class Schemas:
    """Converts the schemas of requests, which lack what is `readOnly`, or of responses, which lack `writeOnly`."""

    def __init__(self, document: Document, hidden: Literal["readOnly", "writeOnly"], names: Namespace) -> None:
        self._document = document
        self.is_swagger, self.is_3_1 = document.is_swagger, document.is_3_1
        self._hidden = hidden
        self._names = names
        self._name_of: dict[Hashable, str] = {}
        self._waiting: deque[tuple[str, Any]] = deque()
        # Types are told apart by the identity of their nodes, so each node that is made up here is made only once.
        self._tags: dict[tuple[str, ...], JsonObject] = {}
        self._flat_targets: dict[str, JsonObject] = {}
        self._kept_alive: list[object] = []

    def convert(self, node: object, name: str, where: str) -> Any:
        """`name` is for a type that has to be made, and `where` starts any warning."""
        schema = as_schema(node, lambda message: self._warn(where, message))
        try:
            return schema if isinstance(schema, bool) else self._converted(schema, name, where)
        except Unsupported as error:
            self._warn(where, f"{error}, so any value is admitted")
            return {}

    def flat(self, node: object) -> JsonObject:
        """A schema as the document has it, with its references and `allOf` merged, and without hidden properties."""
        if not (isinstance(node, dict) and node.keys() == {"$ref"} and isinstance(node["$ref"], str)):
            return self._flattened(node)
        if node["$ref"] not in self._flat_targets:
            self._flat_targets[node["$ref"]] = self._flattened(node)
        return self._flat_targets[node["$ref"]]

    def _flattened(self, node: object) -> JsonObject:
        return self._visible(merged(parts_of(node, self._document), self._document))

    def types(self) -> JsonObject:
        """Every type that the converted schemas lead to."""
        types = {}
        while self._waiting:
            name, node = self._waiting.popleft()
            try:
                is_derived = isinstance(node, dict) and self._is_derived(node)
                types[name] = self._own(self.flat(node), name, name) if is_derived else self.convert(node, name, name)
            except Unsupported as error:
                self._warn(name, f"{error}, so any value is admitted")
                types[name] = {}
        return checkable(types)

    def _converted(self, node: JsonObject, name: str, where: str) -> Any:
        if self._is_derived(node):
            flat = self.flat(node)
            if not {"properties", "items", "additionalProperties", *UNIONS} & flat.keys():
                return self._own(flat, name, where)
            # As a type of its own, a schema that holds itself is merged once, and not without end.
            key = tuple(map(id, parts_of(node, self._document)))
            return self._type(key, node, name)
        if isinstance(node.get("$ref"), str):
            target = self._document.target(node["$ref"])
            return self._with_notes(self._type(id(target), target, _name_in(node["$ref"])), [node], where)
        if parents := sequence(node.get("allOf")):
            parent: object = next((each for each in parents if _says_something(each)), {})
            notes = [each for each in (*parents, node) if isinstance(each, dict) and each is not parent]
            return self._with_notes(self.convert(parent, name, where), notes, where)
        return self._own(self._visible(node), name, where)

    def _is_derived(self, node: JsonObject) -> bool:
        """Whether the schema adds rules to another, or joins several, rather than only describing one."""
        parents = [each for each in sequence(node.get("allOf")) if _says_something(each)]
        if isinstance(node.get("$ref"), str):
            return self._document.is_3_1 and (bool(parents) or has_rules(_without(node, "type")))
        if not parents:
            return bool(node.get("allOf")) and has_rules(node)
        return len(parents) > 1 or has_rules(_without(node, "type")) or "discriminator" in node

    def _own(self, node: JsonObject, name: str, where: str) -> JsonObject:
        """A schema that neither refers to nor inherits from another."""

        def child(written: object, step: At) -> Any:
            is_property = step[0] == "properties"
            return self.convert(
                written, *((f"{name} {step[1]}", f"{where}.{step[1]}") if is_property else (name, where))
            )

        schema = plain_keywords(self._with_variants(node), lambda message: self._warn(where, message))
        if schema.get("format") == "date-time" and self._document.shows_loose_time(node, where.rpartition(".")[2]):
            del schema["format"]
            schema |= {"pattern": schema.get("pattern", DATE_TIME_PATTERN)}
        return map_children(schema, child) | ({"nullable": True} if is_nullable(node) else {})

    def _with_notes(self, schema: Any, nodes: list[JsonObject], where: str) -> Any:
        described: JsonObject = {
            key: each[key] for each in nodes for key in ("description", "deprecated", "default") if key in each
        }
        notes = plain_keywords(described, lambda message: self._warn(where, message))
        notes |= {"nullable": True} if any(map(is_nullable, nodes)) else {}
        if not notes or isinstance(schema, bool):
            return schema
        return {**({"$ref": schema} if isinstance(schema, str) else schema), **notes}

    def _visible(self, node: JsonObject) -> JsonObject:
        properties = mapping(node.get("properties"))
        hidden = {name for name, each in properties.items() if self._is_hidden(each)}
        if not hidden:
            return node
        return node | {
            "properties": {name: each for name, each in properties.items() if name not in hidden},
            "required": [name for name in sequence(node.get("required")) if text(name) not in hidden],
        }

    def _is_hidden(self, node: object) -> bool:
        with suppress(Unsupported):
            return any(part.get(self._hidden) is True for part in parts_of(node, self._document))
        return False

    def _with_variants(self, node: JsonObject) -> JsonObject:
        """A discriminator as plain JSON Schema: a union in which each branch has its own values of the property."""
        discriminator = mapping(node.get("discriminator"))
        tag, subtypes = text(discriminator.get("propertyName")), mapping(discriminator.get("mapping"))
        union = next((key for key in UNIONS if key in node), None)
        if not tag or not (union or subtypes) or all(key in node for key in UNIONS):
            return node
        listed = sequence(node[union]) if union else [{"$ref": each} for each in dict.fromkeys(subtypes.values())]
        branches = []
        for branch in listed:
            values = [value for value, target in subtypes.items() if target == mapping(branch).get("$ref")]
            branches.append({"allOf": [branch, self._tag(tag, values)]} if self._needs(branch, tag, values) else branch)
        kept = _without(node, union) if union else {key: node[key] for key in ("description",) if key in node}
        # The branches of a `oneOf` may overlap, since it is the discriminator that tells them apart.
        return kept | {"anyOf": branches}

    def _needs(self, branch: object, tag: str, values: list[str]) -> bool:
        """Whether the branch admits other values of the discriminator than its own, or a request without it."""
        own = self.flat(mapping(self.flat(branch).get("properties")).get(tag))
        admitted = [own["const"]] if "const" in own else sequence(own.get("enum"))
        is_text = own.get("type", "string") == "string"
        is_sent = self._hidden == "writeOnly" or tag in sequence(self.flat(branch).get("required"))
        return bool(values) and is_text and not (is_sent and admitted and all(each in values for each in admitted))

    def _tag(self, tag: str, values: list[str]) -> JsonObject:
        rule = {"properties": {tag: {"type": "string", "enum": values}}, "required": [tag]}
        return self._tags.setdefault((tag, *values), rule)

    def _type(self, key: Hashable, node: object, wanted: str) -> str:
        if key not in self._name_of:
            if len(self._name_of) >= MAX_TYPES:
                raise ProjectError(f"The document's schemas make more than the limit of {MAX_TYPES:,} types")
            suffix = "Output" if self._hidden == "writeOnly" else ""
            self._name_of[key] = self._names.claim(pascal(pascal(wanted)[:_LONGEST_NAME] + suffix))
            self._waiting.append((self._name_of[key], node))
            self._kept_alive.append(node)
        return self._name_of[key]

    def _warn(self, where: str, message: str) -> None:
        self._document.warnings.append(f"{where}: {message}")


def _says_something(node: object) -> bool:
    return isinstance(node, dict) and (has_rules(node) or "$ref" in node or "allOf" in node)


def _without(node: JsonObject, key: str) -> JsonObject:
    return {name: value for name, value in node.items() if name != key}


def _name_in(reference: str) -> str:
    file, _, pointer = reference.partition("#")
    steps = [step for step in steps_of(pointer) if step not in _NOT_NAMES and not step.isdecimal()]
    return steps[-1] if steps else PurePosixPath(file).stem
