"""Warn of a parameter that a tool takes and then ignores."""

from collections.abc import Iterator

from .. import ir
from ..json_schema.keywords import without_null
from ..runtime.auth.policy import KEY_PARAMETER
from .context import SpecContext

Path = tuple[str, ...]


def warn_of_unused_parameters(tool: ir.Tool, spec: SpecContext) -> None:
    # A hook may read any parameter.
    if not tool.body.names_its_arguments or tool.policy.before or tool.policy.after:
        return
    written = spec.source.spec
    # Every tool takes these, whether or not it needs them.
    shared = [*written.common.properties, written.identity, written.sessions and written.sessions.parameter]
    used: set[Path] = {(name,) for name in (*shared, tool.policy.once and KEY_PARAMETER) if name}
    used |= {each.path for each in ir.find(tool, ir.Argument)}
    used |= {each.path for each in ir.find(tool, ir.Lookup) if each.variable == "arguments"}
    for path in _unused(tool.input_schema.get("properties", {}), (), used):
        steps = [step for name in path for step in ("properties", name)]
        message = f"nothing uses the parameter `{'.'.join(path)}`, so its value is ignored"
        spec.problems.warn(("tools", tool.name, "input", *steps), message, key=True)


def _unused(properties: dict[str, object], path: Path, used: set[Path]) -> Iterator[Path]:
    if path in used:
        return
    for name, schema in properties.items():
        inner = (*path, name)
        if not any(each[: len(inner)] == inner for each in used):
            yield inner
        elif isinstance(schema, dict):
            yield from _unused(without_null(schema).get("properties", {}), inner, used)
