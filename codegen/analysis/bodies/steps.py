"""`steps`: calls of the spec's other tools, in order."""

from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from ... import ir
from ...json_schema.fitting import misfit, refusal
from ...json_schema.keywords import JsonObject, Schema, map_children, object_of, takes_other_keys, without_null
from ...problems import At
from ...runtime.json_schema.subschemas import all_schemas
from ...spec.language import steps as language
from ...spec.loading import Source
from ..context import BodyContext
from ..expressions import Reported, Scope, json_data
from .kind import BodyKind


def in_calling_order(source: Source) -> list[str]:
    """The spec's tools, each after those that its steps call. A circle is reported, and broken."""
    tools = source.spec.tools
    calls = {
        name: [each.call for each in tool.steps if each.call in tools] for name, tool in tools.items() if tool.steps
    }
    while True:
        try:
            ordered = [name for name in TopologicalSorter(calls).static_order() if tools[name].steps]
            return [*(name for name, tool in tools.items() if not tool.steps), *ordered]
        except CycleError as error:
            circle = error.args[1][::-1]
            source.problems.add(("tools", circle[0], "steps"), f"the steps go in a circle: {' -> '.join(circle)}")
            calls[circle[0]] = []


def analyse(written: list[language.Step], context: BodyContext) -> ir.Steps:
    results: dict[str, Schema] = {}
    steps: list[ir.Step] = []
    for index, step in enumerate(written):
        with suppress(Reported):
            steps.append(_step(step, (*context.at, index), _scope(context, results), context))
        if step.name in results:
            context.report((index, "name"), f"an earlier step has the name `{step.name}`")
        if step.name is not None:
            results[step.name] = _result_of(context.spec.tools.get(step.call))
    scope = _scope(context, results)
    if context.returns is None:
        last = _result_of(context.spec.tools.get(written[-1].call))
        scope = scope.with_roots(last=json_data("last", last, context.problems))
    returns = context.result(scope, "$last")
    if len(steps) < len(written):
        raise Reported
    defaults = {each.key: each.default for each in context.input.fields if each.default is not None}
    return ir.Steps(tuple(steps), returns, defaults)


def _scope(context: BodyContext, results: dict[str, Schema]) -> Scope:
    """`results` holds the result of each step so far."""

    def argument(path: list[str], at: At, _: Schema | None) -> ir.Expression:
        found = context.argument(path, at)
        return ir.Lookup("arguments", found.path, schema=_without_references(found.schema), optional=found.optional)

    def step(path: list[str], at: At, target: Schema | None) -> ir.Expression:
        if not path or path[0] not in results:
            context.problems.unknown(at, "earlier step", path[0] if path else "", results)
            raise Reported
        return json_data("steps", object_of(results) | {"required": list(results)}, context.problems)(path, at, target)

    return replace(context.scope.with_roots(input=argument, steps=step), has_each=True)


def _step(step: language.Step, at: At, scope: Scope, context: BodyContext) -> ir.Step:
    spec, problems = context.spec.source.spec, context.problems
    if step.call not in context.spec.tools:
        context.spec.source.report_unknown("tools", step.call, (*at, "call"))
        raise Reported
    tool, outer = context.spec.tools[step.call], spec.tools[context.name]
    if tool.policy.confirm and not outer.confirm:
        problems.add((*at, "call"), f"`{tool.name}` needs confirmation, so `{context.name}` must have `confirm` too")
    if outer.annotations.read_only and not tool.definition.get("annotations", {}).get("readOnlyHint"):
        problems.add((*at, "call"), f"`{context.name}` is `read_only`, but `{tool.name}` is not")
    arguments = scope.structure(step.with_, (*at, "with"), None)
    if not isinstance(arguments, ir.Object):
        problems.add((*at, "with"), "`with` gives each argument by its name")
        raise Reported
    # The dispatcher passes the caller's identity on.
    expected = tool.input_schema | {"required": tool.model_input_schema.get("required", ())}
    _check_members(arguments, expected, (*at, "with"), tool.name, context)
    return ir.Step(step.name, step.call, arguments, tool)


def _check_members(value: ir.Object, expected: JsonObject, at: At, tool: str, context: BodyContext) -> None:
    properties, given = expected.get("properties", {}), without_null(value.schema).get("properties", {})
    members = {key: member for key, member in value.members if key is not None}
    for key, schema in given.items():
        if key in properties:
            _check(members.get(key, ir.Expression(schema=schema)), properties[key], (*at, key), tool, context)
        elif properties and not takes_other_keys(expected):
            context.problems.unknown((*at, key), f"parameter of `{tool}`", key, properties, key=True)
        elif not takes_other_keys(expected) and at[-1] == "with":
            context.problems.add((*at, key), f"`{tool}` has no parameters", key=True)
    is_open = any(key is None and not member.schema for key, member in value.members)
    if not is_open and (missing := [key for key in expected.get("required", ()) if key not in given]):
        context.problems.add(at, f"`{tool}` needs `{'`, `'.join(missing)}`")


def _check(value: ir.Expression, expected: Schema, at: At, tool: str, context: BodyContext) -> None:
    """Null and bounds are left to the call, as is a value of unknown type, such as a part of an API's reply."""
    expected, reason = _without_references(expected), None
    if not isinstance(expected, dict):
        return
    if isinstance(value, ir.Constant):
        reason = refusal(value.value, expected, f"`{at[-1]}`")
    elif value.schema and not isinstance(value, ir.CallerValue):  # A claim is converted, as any argument is.
        reason = misfit(value.schema, expected)
        reason = reason and f"`{at[-1]}` {reason}"
    if reason:
        context.problems.add(at, f"`{tool}` can't take this: {reason}")
    elif isinstance(value, ir.Object):
        _check_members(value, without_null(expected), at, tool, context)
    elif isinstance(value, ir.Array):
        for index, item in enumerate(value.items):
            _check(item, without_null(expected).get("items", True), (*at, index), tool, context)


def _result_of(tool: ir.Tool | None) -> Schema:
    return _without_references(tool.result_schema or {}) if tool else {}


def _without_references(schema: Schema) -> Schema:
    """A type that contains itself counts as unknown, since its `$defs` stay with the tool that has them."""
    if not isinstance(schema, dict) or not any("$ref" in each for each in all_schemas(schema)):
        return schema
    kept = {} if "$ref" in schema else {key: part for key, part in schema.items() if key != "$defs"}
    return map_children(kept, lambda child, _: _without_references(child))


KIND = BodyKind("steps", analyse)
