"""A tool set as a catalogue, and one tool in full."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from ..auth.identity import without_identity
from ..data import JsonObject, dumps
from ..registry import Registry
from ..tool import BaseMCPTool
from .markup import View, count, join, table, tag

_JSON_WIDTH = 64
_LIMITS = {
    "minLength": "length ≥ {}",
    "maxLength": "length ≤ {}",
    "minimum": "≥ {}",
    "maximum": "≤ {}",
    "exclusiveMinimum": "> {}",
    "exclusiveMaximum": "< {}",
    "minItems": "items ≥ {}",
    "maxItems": "items ≤ {}",
    "pattern": "matches {}",
    "default": "default {}",
}


def catalogue(
    registry: Registry,
    user: str | None = None,
    notes: Sequence[str] = (),
    methods: Mapping[str, str] | None = None,
) -> View:
    """`methods` has a client's name for each tool, which is shown where it differs from the wire name."""
    toolset = registry.toolset
    rows, lines = [], []
    for tool in registry:
        schema = without_identity(tool.schema["inputSchema"], toolset.identity if user else None)
        required = schema.get("required", ())
        names = [name if name in required else f"{name}?" for name in schema.get("properties", ())]
        parameters = Markup(", ").join(tag("span.faint", name) if name.endswith("?") else name for name in names)
        summary = tool.tool_description.strip().partition("\n")[0]
        method = (methods or {}).get(tool.tool_name, tool.tool_name)
        title = join(tag("span.name", method), tag("div.faint", tool.tool_name) if method != tool.tool_name else None)
        rows.append((title, _effect(tool), summary, names and tag("span.code", parameters)))
        lines.append(f"  {method}({', '.join(names)})  {summary}")
    facts = [count(len(registry), "tool"), *([f"as {user}"] if user else [])]
    html = join(
        tag("div", tag("span.title", toolset.name), *(tag("span.badge", fact) for fact in facts)),
        tag("div.part.faint", toolset.instructions),
        _table(["Tool", "Effect", "Description", "Parameters"], rows),
        *(tag("div.note", note) for note in notes),
    )
    return View(html, "\n".join([f"{toolset.name}: {', '.join(facts)}", *lines, *notes]))


def tool_view(tool: BaseMCPTool[Any]) -> View:
    parameters = list(_parameters(tool.schema["inputSchema"], ""))
    rows = [(tag("span.name", name), *rest) for name, *rest in parameters]
    forms = [_form("MCP", tool.schema)]
    # A tool that was added at run time has no wrapper.
    if type(tool).__module__.startswith(f"{tool.toolset.package}."):
        function = tool.toolset.module("functions").FUNCTIONS[tool.tool_name]
        forms.append(_form("OpenAI", function, "strict" if function["function"]["strict"] else "not strict"))
    html = join(
        heading(tool),
        _table(["Parameter", "Type", "Required", "Rules", "Description"], rows) if rows else None,
        tag("div.pair", *forms),
    )
    lines = [f"  {name}: {'; '.join(filter(None, rest))}" for name, *rest in parameters]
    return View(html, "\n".join([f"{tool.tool_name}: {tool.tool_description}", *lines]))


def heading(tool: BaseMCPTool[Any], *badges: str) -> Markup:
    title = tag("div", tag("span.title", tool.tool_name), _effect(tool), *(tag("span.badge", each) for each in badges))
    return join(title, tag("div.part.text", tool.tool_description))


def kind_of(schema: object) -> str:
    """A schema's type, in a few words."""
    if not isinstance(schema, dict):
        return "any"
    if "enum" in schema or "const" in schema:
        return " | ".join(map(dumps, schema.get("enum", [schema.get("const")])))
    if "$ref" in schema:
        return str(schema["$ref"]).rpartition("/")[2]
    if "type" not in schema:
        return " | ".join(dict.fromkeys(map(kind_of, schema.get("anyOf") or schema.get("oneOf") or [True])))
    spelled: dict[str, str] = {"string": schema.get("format", "string"), "array": f"[{kind_of(schema.get('items'))}]"}
    types: list[str] = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return " | ".join(spelled.get(name, name) for name in types)


def _parameters(schema: JsonObject, prefix: str) -> Iterator[tuple[str, str, str, str, str]]:
    for name, written in schema.get("properties", {}).items():
        part = written if isinstance(written, dict) else {}
        rules = ", ".join(words.format(dumps(part[key])) for key, words in _LIMITS.items() if key in part)
        required = "required" if name in schema.get("required", ()) else ""
        yield prefix + name, kind_of(part), required, rules, part.get("description", "")
        yield from _parameters(part, f"{prefix}{name}.")
        if isinstance(part.get("items"), dict):
            yield from _parameters(part["items"], f"{prefix}{name}[].")


def _effect(tool: BaseMCPTool[Any]) -> Markup | None:
    annotations = tool.schema.get("annotations", {})
    if tool.read_only:
        return tag("span.badge.good", "reads")
    if annotations.get("destructiveHint"):
        return tag("span.badge.warn", "destructive")
    return tag("span.badge", "writes") if "readOnlyHint" in annotations or "destructiveHint" in annotations else None


def _form(title: str, definition: JsonObject, badge: str | None = None) -> Markup:
    label = tag("div.part", tag("b", title), tag("span.badge", badge) if badge else None)
    return tag("div", label, tag("pre.block", _folded(definition)))


def _folded(data: object, indent: str = "", key: str = "") -> str:
    """Indented JSON, in which whatever is short stays on one line."""
    line = indent + key + dumps(data, indent=0)
    if len(line) <= _JSON_WIDTH or not isinstance(data, dict | list) or not data:
        return line
    keys = [f"{dumps(name)}: " for name in data] if isinstance(data, dict) else [""] * len(data)
    items = data.values() if isinstance(data, dict) else data
    inner = ",\n".join(_folded(item, indent + "  ", name) for name, item in zip(keys, items, strict=True))
    opening, closing = ("{", "}") if isinstance(data, dict) else ("[", "]")
    return f"{indent}{key}{opening}\n{inner}\n{indent}{closing}"


def _table(headings: list[str], rows: Sequence[Sequence[object]]) -> Markup:
    """Without the columns in which no row has anything to say."""
    kept = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    cells = [tag("tr", *(tag("td", row[index] or None) for index in kept)) for row in rows]
    return table([headings[index] for index in kept], cells)
