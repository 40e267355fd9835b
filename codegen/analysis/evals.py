"""Hold a spec's evals to its tools and tables, so that a case which no model could pass is an error at generation."""

from collections.abc import Iterable, Mapping

from .. import ir
from ..json_schema.fitting import refusal
from ..json_schema.keywords import JsonObject
from ..problems import At
from ..spec import language
from ..spec.loading import Source
from .examples import check_scenario, partial_schema

# The keywords by which a schema admits arguments besides its `properties`.
_MORE_ARGUMENTS = ("additionalProperties", "patternProperties", "anyOf", "oneOf", "allOf", "then", "$ref")


def check_evals(source: Source, tools: Iterable[ir.Tool], tables: dict[str, ir.Table]) -> tuple[ir.Eval, ...]:
    """`tools` lacks those that have errors, so a case's use of such a tool is checked by name alone."""
    by_name = {tool.name: tool for tool in tools}
    cases: dict[str, ir.Eval] = {}
    for index, written in enumerate(source.spec.evals):
        at: At = ("evals", index)
        check_scenario(written, at, tables, source)
        case = _check_case(written, at, by_name, source)
        if cases.setdefault(case.title, case) is not case:
            source.problems.add(at, "an earlier case has the same name; give this one a `title` of its own")
    return tuple(cases.values())


def _check_case(written: language.Eval, at: At, tools: Mapping[str, ir.Tool], source: Source) -> ir.Eval:
    problems = source.problems
    if not written.ask.strip():
        problems.add((*at, "ask"), "`ask` must not be blank")
    if not (written.calls or written.never or written.then) and not any(path[:2] == at for path in source.broken):
        problems.add(at, "this case can't fail; give it `calls`, `never` or `then`")
    expected = [tools[call.tool] for call in written.calls if call.tool in tools]
    caller = _default_grants(expected, source) | written.caller
    _check_identity(caller.get("id"), (*at, "caller", "id"), tools.values(), source)
    for index, call in enumerate(written.calls):
        place = (*at, "calls", index)
        if _is_offered(call.tool, (*place, "tool"), source) and call.tool in tools:
            _check_input(call.input, tools[call.tool], (*place, "input"), source)
            _check_permission(caller, tools[call.tool], (*place, "tool"), source)
    for index, name in enumerate(written.never):
        if _is_offered(name, (*at, "never", index), source) and any(call.tool == name for call in written.calls):
            problems.add((*at, "never", index), f"`{name}` is in both `calls` and `never`")
    for name in written.responses:
        tool, place = source.spec.tools.get(name), (*at, "responses", name)
        if tool is None:
            source.report_unknown("tools", name, place, key=True)
        elif tool.http is None and tool.forward is None:
            problems.add(place, "`responses` go only with an `http` or `forward` body", key=True)
    return ir.Eval(
        title=written.title or " ".join(written.ask.split()),
        ask=written.ask,
        scenario=ir.Example(
            title=written.title,
            caller=caller,
            given=written.given,
            setup=written.setup,
            then=written.then,
            input={},
            output=None,
            error=None,
        ),
        responses=written.responses,
        calls=tuple(ir.ExpectedCall(call.tool, call.input) for call in written.calls),
        never=tuple(written.never),
    )


def _is_offered(name: str, at: At, source: Source) -> bool:
    source.report_unknown("tools", name, at)
    if name in source.spec.tools and source.spec.tools[name].internal:
        source.problems.add(at, f"`{name}` is `internal`, so no model can call it")
        return False
    return name in source.spec.tools


def _check_input(given: JsonObject, tool: ir.Tool, at: At, source: Source) -> None:
    if tool.identity in given:
        message = f"a model is never asked for `{tool.identity}`; write `caller: {{id: …}}`"
        source.problems.add((*at, str(tool.identity)), message, key=True)
        return
    schema = tool.model_input_schema
    if not any(schema.get(key) for key in _MORE_ARGUMENTS) and (unknown := given.keys() - schema.get("properties", ())):
        for name in sorted(unknown):
            source.problems.unknown((*at, name), "parameter", name, schema.get("properties", ()), key=True)
        return
    # A null stands for an argument that must be left out.
    optional = schema.get("properties", {}).keys() - set(schema.get("required", ()))
    sent = {name: value for name, value in given.items() if value is not None or name not in optional}
    if reason := refusal(sent, partial_schema(schema), "input"):
        source.problems.add(at, f"no call of `{tool.name}` could match: {reason}")


def _default_grants(expected: list[ir.Tool], source: Source) -> JsonObject:
    """The roles and scopes that the expected calls need. With no such call, those that the spec's `allow` asks for."""
    allows = [tool.policy.allow for tool in expected]
    if not expected and (usual := source.spec.allow) is not None:
        allows.append(ir.Allow(_words(usual.roles), _words(usual.scopes)))
    return {
        "roles": list(dict.fromkeys(role for allow in allows for role in allow.roles[:1])),
        "scopes": list(dict.fromkeys(scope for allow in allows for scope in allow.scopes)),
    }


def _check_permission(caller: JsonObject, tool: ir.Tool, at: At, source: Source) -> None:
    allow, scopes = tool.policy.allow, " ".join(_words(caller["scopes"])).split()
    if allow.roles and set(allow.roles).isdisjoint(_words(caller["roles"])):
        source.problems.add(at, f"the caller may not use `{tool.name}`, which needs a role: {', '.join(allow.roles)}")
    elif missing := [scope for scope in allow.scopes if scope not in scopes]:
        source.problems.add(at, f"the caller may not use `{tool.name}`, which needs the scope {missing[0]}")


def _check_identity(user: object, at: At, tools: Iterable[ir.Tool], source: Source) -> None:
    schemas = (tool.input_schema.get("properties", {}).get(tool.identity) for tool in tools)
    schema = next((each for each in schemas if isinstance(each, dict)), None)
    if user is not None and schema is not None:
        name = str(source.spec.identity)
        if (reason := refusal(user, schema, name)) and refusal(str(user), schema, name):
            source.problems.add(at, f"the tools would refuse this caller: {reason}")


def _words(value: object) -> tuple[str, ...]:
    return () if value is None else tuple(value) if isinstance(value, list) else (str(value),)
