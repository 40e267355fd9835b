"""Read `$input.title`, `"Task {row.id}"` and the structures made of them, and check their types."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from .. import ir
from ..ir.expressions import ItemTest, Without
from ..json_schema.fitting import misfit, refusal
from ..json_schema.keywords import JsonObject, Schema, object_of, or_null, type_of, types_of, without_null
from ..problems import At, Problems, suggestion
from ..runtime.data import INDEX
from ..runtime.json_schema.subschemas import all_schemas

SPREAD = "$spread"
EACH = "$each"
OMIT = "$omit"
WHERE = "$where"
_OPERATORS = ("eq", "ne", "lt", "lte", "gt", "gte", "in")
_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_PATH = re.compile(r"[\w-]+(\.[\w-]+|\[-?[0-9]+\])*")
# A key, an index, or a key in quotes, which may then hold a dot.
_STEP = re.compile(r"""\.([^.\[\]*?()|,]+)|\[(-?[0-9]{1,9})\]|\["([^"]+)"\]|\['([^']+)'\]""")
_NEAR_MISS = re.compile(r"(\$?\{\{ *|\$\.|[:@])?(?P<path>(?P<root>\w+)(\.[\w-]+)+)( *\}\})?")


class Reported(Exception):
    """A problem has been reported, and leaves nothing more to check in this part of the spec."""


# Gives the value at a path under one root, such as `input`, shaped for the schema that is expected of it.
Root = Callable[[list[str], At, Schema | None], ir.Expression]


def single(value: ir.Expression, problems: Problems) -> Root:
    """A root that has no parts, such as `$now`."""

    def root(path: list[str], at: At, _: Schema | None) -> ir.Expression:
        if path:
            problems.add(at, f"this value has no part `{path[0]}`")
            raise Reported
        return value

    return root


def record(kind: str, parts: Mapping[str, ir.Expression], problems: Problems) -> Root:
    """A root of named values, such as `$call`."""

    def root(path: list[str], at: At, _: Schema | None) -> ir.Expression:
        if ".".join(path) not in parts:
            problems.unknown(at, kind, ".".join(path), parts)
            raise Reported
        return parts[".".join(path)]

    return root


def json_data(variable: str, schema: Schema, problems: Problems) -> Root:
    """A root of JSON data, such as `$response`. Where the schema lists no properties, any path is taken."""

    def root(path: list[str], at: At, _: Schema | None) -> ir.Expression:
        part, optional = schema, False
        for step in path:
            holder = without_null(part)
            if INDEX.fullmatch(step) and types_of(holder) == {"array"}:
                part, optional = _items_of(holder) or {}, True
                continue
            properties = holder.get("properties") or {}
            if step not in properties and (properties or "object" not in types_of(part)):
                problems.unknown(at, "property", step, properties)
                raise Reported
            optional |= "null" in types_of(part) or step not in holder.get("required", ())
            part = properties.get(step, {})
        is_known = part not in ({}, True)
        return ir.Lookup(variable, tuple(path), schema=part if is_known else {}, optional=optional and is_known)

    return root


def steps_of(path: str, at: At, problems: Problems) -> list[str]:
    """`data[0].id` is `data`, `0` and `id`."""
    if path.startswith("input.") and re.search(r"\[[^0-9]", path):
        return path.split(".")  # An argument's own name may have brackets.
    if _STEP.sub("", f".{path}"):
        problems.add(at, f"`{path}` is not a path; write keys with dots, and an index in brackets, as `data[0].id`")
        raise Reported
    return ["".join(groups) for groups in _STEP.findall(f".{path}")]


def placeholders(text: str) -> list[str]:
    return [found[1] for found in _PLACEHOLDER.finditer(text) if found[1] is not None]


def fill(text: str, at: At, problems: Problems, value_of: Callable[[list[str]], ir.Expression]) -> ir.Text:
    """A text with `{paths}`."""
    parts: list[str | ir.Expression] = []
    pending, end = "", 0
    for found in _PLACEHOLDER.finditer(text):
        pending += text[end : found.start()]
        end = found.end()
        if found[1] is None:
            pending += found[0][0]
            continue
        if not _PATH.fullmatch(found[1]):
            problems.add(at, f"`{found[0]}` is not a path; write {{{{ and }}}} for plain braces")
            raise Reported
        parts += [pending, value_of(steps_of(found[1], at, problems))]
        pending = ""
    return ir.Text(tuple(part for part in (*parts, pending + text[end:]) if part != ""), schema={"type": "string"})


@dataclass(frozen=True)
class Scope:
    """The roots that one place in a spec can refer to."""

    roots: Mapping[str, Root]
    problems: Problems
    has_each: bool = False
    """Whether a mapping with `$each` reshapes the items of a list."""

    def with_roots(self, **roots: Root) -> "Scope":
        return replace(self, roots={**self.roots, **roots})

    def value(self, written: object, at: At, target: Schema | None = None) -> ir.Expression:
        """One expression, text or constant."""
        if isinstance(written, str):
            if re.fullmatch(r"\$[A-Za-z]\S*", written):
                return self._look_up(steps_of(written[1:], at, self.problems), at, target)
            self._warn_of_near_miss(written, at)
            if placeholders(written):
                return self.text(written, at)
            written = self._without_dollars(written, at).replace("{{", "{").replace("}}", "}")
        schema: JsonObject = {"type": type_of(written)}
        schema |= {"const": written} if isinstance(written, str | int) else {}
        return ir.Constant(written, schema=schema, optional=written is None)

    def text(self, written: str, at: At) -> ir.Text:
        def value_of(path: list[str]) -> ir.Expression:
            if path[0] not in self.roots:
                known = ", ".join(
                    f"{{{root}.NAME}}" if root in ("input", "caller") else f"{{{root}}}" for root in self.roots
                )
                self.problems.add(at, f"`{{{'.'.join(path)}}}` is not known here; a text can quote {known}")
                raise Reported
            return self._look_up(path, at, None)

        return fill(self._without_dollars(written, at), at, self.problems, value_of)

    def structure(self, written: object, at: At, target: Schema | None, name: str = "the result") -> ir.Expression:
        """A mapping or list of expressions. It is checked against `target`, and its own schema is inferred."""
        is_each = self.has_each and isinstance(written, dict) and EACH in written
        kind = "array" if is_each else type_of(written)
        if isinstance(written, dict | list) and target is not None and kind not in types_of(target):
            self.problems.add(at, f"{name} {misfit({'type': kind}, target)} by the output schema")
            raise Reported
        if isinstance(written, dict):
            return self._each(written, at, target) if is_each else self._mapping(written, at, target)
        if isinstance(written, list):
            expected = _items_of(target)
            items = (self.structure(each, (*at, index), expected, "this item") for index, each in enumerate(written))
            return ir.Array(tuple(items), schema={"type": "array"})
        value = self.value(written, at, target)
        if target is not None:
            self.check(value, target, at, name)
        return replace(value, schema=or_null(value.schema)) if value.optional else value

    def check(self, value: ir.Expression, target: Schema, at: At, name: str) -> None:
        """Report a value that can't match its place in the output schema."""
        refers = isinstance(value, ir.Constant) and any("$ref" in each for each in all_schemas(target))
        if isinstance(value, ir.Constant) and isinstance(target, dict) and not refers:
            reason = refusal(value.value, target, name)
        elif value.optional and "null" not in types_of(target):
            reason = f"{name} may be null, which its schema doesn't allow"
        else:
            reason = misfit(value.schema, target)
            reason = reason and f"{name} {reason}"
        if reason:
            self.problems.add(at, f"the result can't match its output schema: {reason}")

    def _warn_of_near_miss(self, text: str, at: At) -> None:
        """Plain text that reads like an expression, in no language or in that of another tool."""
        found = _NEAR_MISS.fullmatch(text)
        if found and found["root"] in self.roots:
            self.problems.warn(at, f"`{text}` is taken as text; for the value, write `${found['path']}`")

    def _without_dollars(self, text: str, at: At) -> str:
        """`$$` is a plain `$`. An expression inside a text would stay as it is, which is never meant."""
        for found in re.finditer(r"\$\$|\$((\w+)(\.\w+)*)", text):
            if found[2] in self.roots:
                # Specs from before `$caller` existed may have it as plain text.
                report = self.problems.warn if found[2] == "caller" else self.problems.add
                report(at, f"inside a text, write `{{{found[1]}}}` for `{found[0]}`, or `$$` for a plain `$`")
        return text.replace("$$", "$")

    def _mapping(self, written: JsonObject, at: At, target: Schema | None) -> ir.Object:
        expected = {} if target is None else without_null(target)
        listed, required = expected.get("properties", {}), expected.get("required", ())
        properties: JsonObject = {}
        members: list[tuple[str | None, ir.Expression]] = []
        needed, is_complete = [], True
        is_result = "returns" in at
        for key, each in written.items():
            try:
                if key == OMIT and SPREAD in written:
                    continue
                if is_result and key.startswith("$") and key != SPREAD:
                    key = self._plain_key(key, at)
                if key == SPREAD and SPREAD in written:
                    value = self._spread(written, (*at, key))
                    members.append((None, value))
                    properties |= without_null(value.schema).get("properties", {})
                    needed += without_null(value.schema).get("required", ())
                    continue
                if listed and key not in listed and not expected.get("additionalProperties"):
                    self.problems.unknown((*at, key), "output property", key, listed, key=True)
                # An optional property that turns out null is left out of the response.
                part = or_null(listed[key]) if key in listed and key not in required else listed.get(key)
                value = self.structure(each, (*at, key), part, f"`{key}`")
            except Reported:
                is_complete = False
                continue
            members.append((key, value))
            properties[key] = value.schema
            needed.append(key)
        if not is_complete:
            raise Reported
        if missing := [key for key in required if key not in properties]:
            self.problems.add(at, f"the result can't match its output schema: it lacks `{'`, `'.join(missing)}`")
        schema = object_of(properties) | ({"required": list(dict.fromkeys(needed))} if properties else {})
        return ir.Object(tuple(members), schema=schema)

    def _plain_key(self, key: str, at: At) -> str:
        """In `returns`, a key of the result that starts with `$` is written with two."""
        if key.startswith("$$"):
            return key[1:]
        needs = {OMIT: f"goes beside `{SPREAD}`", WHERE: f"goes beside `{EACH}`", EACH: "doesn't go with this body"}
        unknown = f"is not known{suggestion(key, (SPREAD, EACH, OMIT, WHERE))}".rstrip("?")
        message = f"`{key}` {needs.get(key, unknown)}. For a plain key of that name, write `${key}`"
        self.problems.add((*at, key), message, key=True)
        raise Reported

    def _spread(self, mapping: JsonObject, at: At) -> ir.Expression:
        value = self.value(mapping[SPREAD], at)
        if types_of(value.schema) != {"object"} and value.schema != {}:
            self.problems.add(at, f"`{SPREAD}` needs an object")
            raise Reported
        if OMIT in mapping:
            value = self._without(value, mapping[OMIT], (*at[:-1], OMIT))
        elif isinstance(value, ir.Lookup) and (value.schema == {} or value.optional):
            value = Without(value, schema=value.schema)  # It may turn out null.
        for lost in sorted(mapping.keys() & without_null(value.schema).get("properties", {}).keys()):
            message = f"`{lost}` is also a key of what `{SPREAD}` merges in, so one would be lost"
            self.problems.add((*at[:-1], lost), message, key=True)
        return value

    def _without(self, value: ir.Expression, names: object, at: At) -> Without:
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            self.problems.add(at, f"`{OMIT}` is a list of keys, as `[billing, owner.email]`")
            raise Reported
        paths = [steps_of(name, (*at, index), self.problems) for index, name in enumerate(names)]
        schema = value.schema
        for index, path in enumerate(paths):
            if (path[0].startswith("$") and path[0][1:] in self.roots) or any(map(INDEX.fullmatch, path[1:])):
                self.problems.add((*at, index), f"`{OMIT}` names keys from the object's top, and takes no index")
            schema = self._schema_without(schema, path, (*at, index))
        return Without(value, tuple(map(tuple, paths)), schema=schema)

    def _schema_without(self, schema: Schema, path: list[str], at: At) -> Schema:
        holder = without_null(schema)
        if (items := _items_of(holder)) is not None:
            changed = {**holder, "items": self._schema_without(items, path, at)}
        elif not (properties := holder.get("properties")):
            return schema
        elif path[0] not in properties:
            self.problems.unknown(at, "property", path[0], properties)
            raise Reported
        elif path[1:]:
            changed = {
                **holder,
                "properties": properties | {path[0]: self._schema_without(properties[path[0]], path[1:], at)},
            }
        else:
            kept = {name: each for name, each in properties.items() if name != path[0]}
            changed = {**holder, "properties": kept, "required": [n for n in holder.get("required", ()) if n in kept]}
        return or_null(changed) if "null" in types_of(schema) else changed

    def _each(self, written: JsonObject, at: At, target: Schema | None) -> ir.Each:
        """`{$each: $response.issues, title: $item.title}` gives one object for each item."""
        source = self.value(written[EACH], (*at, EACH))
        if "array" not in types_of(source.schema):
            self.problems.add((*at, EACH), f"`{EACH}` needs a list")
            raise Reported
        inner = self.with_roots(item=json_data("item", _items_of(source.schema) or {}, self.problems))
        members = {key: value for key, value in written.items() if key not in (EACH, WHERE)}
        shape = "$item" if not members else {SPREAD: "$item", **members} if members.keys() == {OMIT} else members
        item = inner.structure(shape, at, _items_of(target), "each item")
        where = tuple(self._tests(written[WHERE], (*at, WHERE), inner.roots["item"])) if WHERE in written else ()
        return ir.Each(source, "item", item, where, schema={"type": "array", "items": item.schema})

    def _tests(self, written: object, at: At, item: Root) -> Iterator[ItemTest]:
        """`{status: open, price: {lt: $input.most}}`, as a declared body's `where`. A path alone must be true."""
        if isinstance(written, str) and re.fullmatch(r"\$item\.\S+", written):
            written = {written: True}
        if not isinstance(written, dict) or not written:
            self.problems.add(
                at, f"`{WHERE}` maps keys of the item to conditions, as `{{status: open, size: {{gt: 3}}}}`"
            )
            raise Reported
        for key, condition in written.items():
            path = [] if key == "$item" else steps_of(key.removeprefix("$item."), (*at, key), self.problems)
            if key.startswith("$") and not key.startswith("$item"):
                self.problems.add((*at, key), f"a key of `{WHERE}` is a key of the item, as `status`", key=True)
            item(path, (*at, key), None)
            tests = (
                condition if isinstance(condition, dict) else {"in" if isinstance(condition, list) else "eq": condition}
            )
            for name, operand in tests.items():
                if name not in _OPERATORS:
                    self.problems.unknown((*at, key, name), "operator", name, _OPERATORS, key=True)
                value = self.structure(operand, (*at, key, name), None)
                if name == "in" and "array" not in types_of(value.schema):
                    self.problems.add((*at, key, name), "`in` needs a list")
                yield ItemTest(tuple(path), name, value)

    def _look_up(self, path: list[str], at: At, target: Schema | None) -> ir.Expression:
        if path[0] not in self.roots:
            self.problems.add(at, f"`${path[0]}` is not known here; use {', '.join(f'${root}' for root in self.roots)}")
            raise Reported
        return self.roots[path[0]](path[1:], at, target)


def _items_of(schema: Schema | None) -> Schema | None:
    items = None if schema is None else without_null(schema).get("items")
    return None if isinstance(items, list) else items
