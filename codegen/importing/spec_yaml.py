"""A spec's data as YAML that reads as if a person wrote it."""

import re
from typing import Any

import yaml

from ..json_schema.keywords import JsonObject

_WIDTH = 120
_SHORT = 72
SPACED_SECTIONS = ("tables", "tools", "types")
# YAML takes these for line ends, or can't hold them, unless they are escaped between double quotes.
_NEEDS_ESCAPES = re.compile("[\x00-\x09\x0b-\x1f\x7f-\xa0\u200b-\u200f\u2028-\u202e\u2060-\u206f\ufeff\ufffe\uffff]")


class OneLine(dict[str, Any]):
    """A mapping that stays on one line while it fits, as a table's columns do."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    style = '"' if _NEEDS_ESCAPES.search(text) or text == "<<" else "|" if "\n" in text.strip("\n") else None
    # A block that keeps its last blank lines would also take those that are put between tools.
    if "\n" in text and (style is None or text.endswith("\n\n")):
        style = '"'
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _mapping(dumper: _Dumper, mapping: JsonObject) -> yaml.Node:
    is_flat = all(not isinstance(value, dict) or _is_short(value) for value in mapping.values())
    is_holder = {"properties", "input"} & mapping.keys() or isinstance(mapping.get("columns"), dict)
    on_one_line = is_flat and _is_short(mapping) and not is_holder
    return dumper.represent_mapping("tag:yaml.org,2002:map", mapping.items(), on_one_line)


def _one_line(dumper: _Dumper, mapping: OneLine) -> yaml.Node:
    is_plain = not any(isinstance(value, str) and not value.isprintable() for value in mapping.values())
    fits = len(repr(mapping).replace("'", "")) <= _WIDTH - 20  # The rest is for its key and its indentation.
    return dumper.represent_mapping("tag:yaml.org,2002:map", mapping.items(), is_plain and fits)


def _sequence(dumper: _Dumper, items: list[Any]) -> yaml.Node:
    are_words = all(not isinstance(item, dict | list) and _is_short(item) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, are_words)


def _is_short(value: object) -> bool:
    text = repr(value)
    return len(text) <= _SHORT and "\\" not in text


_Dumper.add_representer(str, _text)
_Dumper.add_representer(dict, _mapping)
_Dumper.add_representer(OneLine, _one_line)
_Dumper.add_representer(list, _sequence)
# PyYAML writes YAML 1.1, to which these are text. To YAML 1.2 they are numbers, so text like them needs quotes.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"([-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?|0o[0-7]+)$"),
    list("-+.0123456789"),
)


def spec_text(spec: JsonObject) -> str:
    """The text of one file of a spec, with a blank line between the sections and between their entries."""
    sections = [key for key in ("api", *SPACED_SECTIONS) if isinstance(spec.get(key), dict)]
    head = {key: value for key, value in spec.items() if key not in sections}
    parts = [_block(head)] if head else []
    for section in sections:
        entries = [entry_text(name, each) for name, each in spec[section].items()]
        if entries:
            parts.append(f"{section}:\n" + ("" if section == "api" else "\n").join(entries))
    return "\n".join(parts)


def entry_text(name: str, value: object) -> str:
    """One entry of a section. It is written under a key, for the right indentation, and that line is then cut."""
    return _block({"section": {name: value}}, 2).partition("\n")[2]


def _block(data: JsonObject, levels: int = 1) -> str:
    """The outer levels are never put on one line."""
    node = inner = _Dumper(None).represent_data(data)  # type: ignore[arg-type]
    for _ in range(levels):
        assert isinstance(inner, yaml.MappingNode)
        inner.flow_style, inner = False, inner.value[0][1]
    text: str = yaml.serialize(node, Dumper=_Dumper, width=_WIDTH, allow_unicode=True)
    return text
