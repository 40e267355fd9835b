"""Print a module's JSON Schemas so that each named type, and each part that repeats, is written once.

The values are unchanged, down to the order of their keys.
"""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .. import ir
from ..json_schema.keywords import JsonObject, Named, Schema, map_children, split_root
from ..naming import Namespace, singular, snake
from .quoting import Code, literal

# A shorter schema reads better in place than as a name.
_SHORTEST_SHARED = 64
_with_identities = json.JSONEncoder(default=lambda node: f"\0{id(node)}").encode
_without_nodes = json.JSONEncoder(default=lambda _: 0).encode


@dataclass(eq=False)
class _Node:
    """One distinct schema. Its `members` hold the schemas inside it as nodes."""

    members: JsonObject
    children: "list[_Node]"
    names: tuple[str, ...]
    """What to call it, the best first."""
    size: int
    base: "_Node | None" = None
    """The named type that it adds to. Then `members` are only the additions."""
    is_named: bool = False


class SharedSchemas:
    def __init__(self, documents: Mapping[str, Schema]) -> None:
        """Each document comes under a name from which those of its parts are made."""
        self._nodes: dict[str, _Node] = {}
        self._roots = {name: self._intern(schema, (name,)) for name, schema in documents.items()}
        uses = Counter(each for each in self._roots.values() if isinstance(each, _Node))
        uses.update(child for node in self._nodes.values() for child in node.children)
        shared = [
            node
            for node in self._nodes.values()
            if (node.is_named and "properties" in node.members) or (uses[node] > 1 and node.size >= _SHORTEST_SHARED)
        ]
        self._constants: dict[_Node, str] = {}
        taken = Namespace()
        for node in sorted(shared, key=lambda node: not node.is_named):
            wanted = [f"_{snake(name, 'schema').upper().rstrip('_')}" for name in node.names]
            self._constants[node] = taken.claim(next((name for name in wanted if name not in taken), wanted[-1]))

    @property
    def constants(self) -> dict[str, str]:
        """The value of each constant. One comes after those that it uses."""
        return {
            self._constants[node]: self._written_out(node) for node in self._nodes.values() if node in self._constants
        }

    def code(self, document: str) -> Code:
        return Code(self._print(self._roots[document]))

    def _intern(self, schema: Any, names: tuple[str, ...]) -> Any:
        if not isinstance(schema, dict):
            return schema
        if isinstance(schema, Named) and schema.base and list(schema)[: len(schema.base)] == list(schema.base):
            base: _Node = self._node(schema.base, (schema.name,))
            if not base.is_named:
                base.is_named, base.names = True, (schema.name,)
            added = {key: value for key, value in schema.items() if not _is_same(schema.base.get(key, ...), value)}
            return self._node(added, names, base) if added else base
        return self._node(schema, names)

    def _node(self, schema: JsonObject, names: tuple[str, ...], base: _Node | None = None) -> _Node:
        children = [base] if base else []

        def child(inner: Any, step: tuple[str | int, ...]) -> Any:
            node = self._intern(inner, _names_inside(names, step))
            children.extend([node] if isinstance(node, _Node) else [])
            return node

        members = map_children(schema, child)
        if isinstance(schema.get("$defs"), dict):
            members["$defs"] = {name: child(each, ("$defs", name)) for name, each in schema["$defs"].items()}
        # A node stands for its content, so the key stays short however deep the schema is.
        key = _with_identities([base, members])
        if key not in self._nodes:
            size = len(_without_nodes(members)) + sum(each.size for each in children)
            self._nodes[key] = _Node(members, children, names, size, base)
        return self._nodes[key]

    def _print(self, value: Any) -> str:
        if isinstance(value, _Node):
            return self._constants.get(value) or self._written_out(value)
        if isinstance(value, dict):
            return literal({key: Code(self._print(each)) for key, each in value.items()})
        return literal([Code(self._print(each)) for each in value] if isinstance(value, list) else value)

    def _written_out(self, node: _Node) -> str:
        if node.base is None:
            return self._print(node.members)
        if node.base not in self._constants:
            return self._print(node.base.members | node.members)
        return f"{{**{self._constants[node.base]}, {self._print(node.members).removeprefix('{')}"


def _is_same(one: object, other: object) -> bool:
    return one is other or (one is not ... and json.dumps(one) == json.dumps(other))


def _names_inside(names: tuple[str, ...], step: tuple[str | int, ...]) -> tuple[str, ...]:
    """A property is named after its key or, if that is taken, after its object too."""
    if step[0] in ("properties", "$defs"):
        return (str(step[1]), f"{names[0]} {step[1]}")
    if step[0] == "items":
        return tuple(singular(name) if singular(name) != name else f"{name} item" for name in names)
    return tuple(f"{name} value" for name in names)


@dataclass(frozen=True)
class Definitions:
    """The module `schemas`."""

    constants: dict[str, str]
    envelope: str | None
    """The schema of a response, around the variable `result`, if several tools have it."""
    tools: dict[str, str]
    """By the name of each tool's constant."""


def mcp_definitions(package: ir.Package) -> Definitions:
    key = package.envelope.model.result_key if package.envelope.model else None
    enveloped = {tool.name: tool for tool in package.tools if isinstance(tool.response_type, ir.Enveloped)}
    documents: dict[str, Schema] = {}
    for tool in package.served:
        documents[f"{tool.python_name} input"] = tool.input_schema
        if output := tool.definition.get("outputSchema"):
            if tool.name in enveloped and len(enveloped) > 1 and not split_root(output)[1]:
                documents[f"{tool.python_name} result"] = output["properties"][key]
                documents["envelope"] = {**output, "properties": {**output["properties"], key: Code("result")}}
            else:
                documents[f"{tool.python_name} output"] = output
    shared = SharedSchemas(documents)
    tools = {}
    for tool in package.served:
        schemas = {"inputSchema": shared.code(f"{tool.python_name} input")}
        if f"{tool.python_name} result" in documents:
            schemas["outputSchema"] = Code(f"_enveloped({shared.code(f'{tool.python_name} result')})")
        elif f"{tool.python_name} output" in documents:
            schemas["outputSchema"] = shared.code(f"{tool.python_name} output")
        tools[tool.constant] = literal(tool.definition | schemas)
    return Definitions(shared.constants, shared.code("envelope") if "envelope" in documents else None, tools)


FILTERS = (mcp_definitions, SharedSchemas)
