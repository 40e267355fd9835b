"""Every change between two versions of a project's specs."""

from collections.abc import Iterable, Iterator, Mapping

from .. import ir
from ..findings import Finding
from . import rules
from .bodies import body_changes
from .names import python_name_changes
from .resources import entry_changes, provider_changes
from .rules import Change
from .schemas import input_changes, output_changes
from .tables import Renames, table_changes
from .tools import hint_changes, tool_changes
from .toolsets import toolset_changes


def compare_all(old: Mapping[str, ir.Package], new: Mapping[str, ir.Package]) -> Iterator[Finding]:
    """Specs are matched by their names, so a file may move, or become a folder."""
    for name in {**old, **new}:
        if name not in new:
            yield from _placed([Change(rules.SPEC_REMOVED, f"the spec `{name}` is gone", ("name",))], old[name])
        elif name not in old:
            yield from _placed([Change(rules.ADDED, f"the spec `{name}` is new", ("name",))], new[name])
        else:
            yield from compare(old[name], new[name])


def compare(old: ir.Package, new: ir.Package) -> Iterator[Finding]:
    renames = Renames(old.tables, new.tables)
    yield from _placed(toolset_changes(old, new), new)
    yield from _placed(table_changes(old.tables, new.tables, renames), new)
    yield from _placed([*entry_changes(old, new, renames), *provider_changes(old, new)], new)
    for change, tools in python_name_changes(old, new, renames):
        yield from _placed([change], new, *tools)
    was, now = ({tool.name: tool for tool in each.all_tools} for each in (old, new))
    for name in {**was, **now}:
        before, after, at = was.get(name), now.get(name), ("tools", name)
        was_public, is_public = (each is not None and not each.internal for each in (before, after))
        if was_public and not is_public:
            state = "now `internal`" if after else "gone"
            yield from _placed([Change(rules.TOOL_REMOVED, f"the tool is {state}", at)], new, name)
        elif is_public and not was_public:
            rule, state = (rules.ALLOW_LOOSER, "no longer `internal`") if before else (rules.ADDED, "new")
            yield from _placed([Change(rule, f"the tool is {state}", at)], new, name)
        if before and after:
            yield from _placed(
                [*body_changes(before.body, after.body, at, renames), *tool_changes(before, after)], new, name
            )
            # What an internal tool takes and gives is checked against its steps, and promised to nobody.
            if was_public and is_public:
                yield from _placed(hint_changes(before, after), new, name)
                yield from _schemas(before, after, new)


def _schemas(old: ir.Tool, new: ir.Tool, package: ir.Package) -> Iterator[Finding]:
    for key, changes in (("input", input_changes), ("output", output_changes)):
        for change in changes(*(tool.definition.get(f"{key}Schema", {}) for tool in (old, new))):
            position = package.positions.in_schema(("tools", new.name, key), change.at, *change.keywords)
            yield Finding(position, change.rule, change.message, package.name, (new.name,))


def _placed(changes: Iterable[Change], package: ir.Package, *tools: str) -> Iterator[Finding]:
    for change in changes:
        yield Finding(package.positions.of(change.at), change.rule, change.message, package.name, tools)
