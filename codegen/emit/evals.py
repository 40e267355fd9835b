"""What a package's `evals` module needs beyond the spec's own words: a whole caller, and the stand-ins' answers."""

from contextlib import suppress

from .. import ir
from ..json_schema.keywords import JsonObject
from ..json_schema.oracle import Oracle
from ..json_schema.samples import NoSample, sample
from .callers import permitted_caller


def eval_caller(case: ir.Eval, package: ir.Package) -> JsonObject:
    """The case's caller, with whatever it leaves out filled in. A made-up id fits the identity parameter."""
    caller = permitted_caller(None, package, case.scenario)
    schemas = (tool.input_schema.get("properties", {}).get(package.identity) for tool in package.tools)
    schema = next((each for each in schemas if isinstance(each, dict)), None)
    if schema is not None and "id" not in case.scenario.caller and not Oracle(schema).admits(caller["id"]):
        with suppress(NoSample):
            caller["id"] = sample(schema, Oracle(schema))
    return caller


def example_responses(package: ir.Package) -> JsonObject:
    """For each `http` or `forward` tool that has one, the answer in its first example."""
    responses = {}
    for tool in package.served:
        for example in reversed(tool.examples):
            answer = example.output if isinstance(tool.body, ir.Forward) else example.response
            if answer is not None and example.error is None:
                responses[tool.name] = answer
    return responses


def routes(package: ir.Package) -> dict[str, tuple[str, str]]:
    """The method and path of each `http` tool that has an answer, in an example or in a case."""
    answered = {*example_responses(package), *(name for case in package.evals for name in case.responses)}
    bodies = ((tool.name, tool.body) for tool in package.served if tool.name in answered)
    return {name: (body.method, body.path) for name, body in bodies if isinstance(body, ir.Http)}


FILTERS = (eval_caller, example_responses, routes)
