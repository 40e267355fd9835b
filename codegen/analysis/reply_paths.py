"""Find the paths of an `http` tool's `returns` that can't be right, from what is known of the API's reply."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .. import ir
from ..ir.expressions import Without
from ..runtime.data import INDEX
from ..runtime.json_schema.parameters import misspelt

# Values that a part of the reply is known to take. None tells nothing.
Samples = Sequence[Any]

_INNER_KEYS = re.compile(r"(.+)\.\{(.+)\}")


class Doubt(str):
    """A message about a path that may be right, since a document need not list all that its API sends."""


class _Listed(dict[str, Any]):
    """An object whose keys `reply_keys` lists, where an example shows only some."""


def impossible_paths(node: object, samples: Mapping[str, Samples]) -> Iterator[str]:
    """A message for each. `samples` has those of each variable, such as `response`."""
    match node:
        case ir.Lookup("headers", path) if len(path) > 1:
            yield f"the header `{path[0]}` is text, and has no part `{path[1]}`"
        case ir.Lookup(variable, path):
            yield from _follow(samples.get(variable, ()), path, f"${variable}")[1]
        case Without(source, paths):
            yield from impossible_paths(source, samples)
            for path in paths:
                yield from _follow(_values(source, samples), path, "`$omit`", through_lists=True)[1]
        case ir.Each(source, variable, item, where):
            yield from impossible_paths(source, samples)
            found = [each for each in _values(source, samples) if each is not None]
            if found and not any(isinstance(each, list) for each in found):
                yield "`$each` needs a list, which the reply doesn't have there"
            inner = {**samples, variable: [one for each in found if isinstance(each, list) for one in each]}
            yield from impossible_paths(item, inner)
            for test in where:
                yield from _follow(inner[variable], test.path, "$item")[1]
                yield from impossible_paths(test.operand, samples)
        case ir.Object(members):
            yield from impossible_paths(ir.Array(tuple(value for _, value in members)), samples)
        case ir.Array(parts) | ir.Text(parts):
            for part in parts:
                yield from impossible_paths(part, samples)


def _values(node: ir.Expression, samples: Mapping[str, Samples]) -> Samples:
    return _follow(samples.get(node.variable, ()), node.path, "")[0] if isinstance(node, ir.Lookup) else ()


def _follow(
    values: Samples, path: Sequence[str], name: str, *, through_lists: bool = False
) -> tuple[Samples, list[str]]:
    """The values at a path, and what is wrong with it."""
    for step in path:
        if through_lists:
            values = [one for each in values for one in (each if isinstance(each, list) else [each])]
        values = [each for each in values if each is not None]
        objects = [each for each in values if isinstance(each, dict)]
        lists = [each for each in values if isinstance(each, list)]
        if values and not objects and not (lists and INDEX.fullmatch(step)):
            what = "a list; use `$each`, or an index such as [0]" if lists else "neither an object nor a list"
            return (), [f"{name} has no part `{step}`, since it is {what}"]
        keys = {key for each in objects for key in each}
        # A reply may have keys that no sample shows, so only one slip of the hand makes a name a misspelling.
        if step not in keys and (near := misspelt(step, keys)):
            advice = "If the API does send it, add it to `reply_keys` or to an example's `response`"
            return (), [f"{name} has no key `{step}`; did you mean `{near}`? {advice}"]
        is_index = lists and INDEX.fullmatch(step)
        if not ({step, "*"} & keys or is_index) and any(isinstance(each, _Listed) and each for each in objects):
            return (), [Doubt(f"{name} has no key `{step}` among its `reply_keys`, so its value may always be null")]
        values = [
            *(each.get(step) for each in objects),
            *(one for each in lists if INDEX.fullmatch(step) for one in each),
        ]
        name = f"{name}.{step}" if name.startswith("$") else name
    return values, []


def samples_of(reply_keys: Sequence[str]) -> Samples:
    """A reply that has these keys, alone and in a list. `data[].user.{id,name}` names keys further in."""
    reply = _Listed.fromkeys(reply_keys)  # A key such as `@odata.count` is no path.
    for found in filter(None, map(_INNER_KEYS.fullmatch, reply_keys)):
        place = reply
        for step in found[1].split("."):
            key, is_list = step.removesuffix("[]"), step.endswith("[]")
            inner = place[key] = place.get(key) or ([_Listed()] if is_list else _Listed())
            place = inner[0] if isinstance(inner, list) else inner
        place |= dict.fromkeys(found[2].split(",")) | place
    return [reply, [reply]] if reply else []
