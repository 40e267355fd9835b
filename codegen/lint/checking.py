"""Run every rule on one spec."""

from collections.abc import Iterator, Sequence

from .. import ir
from ..findings import Finding
from ..problems import At, suggestion
from ..providers import PROVIDERS, openai
from ..providers.provider import Provider
from . import rules
from .descriptions import parameter_descriptions, tool_description
from .providers import refusals
from .rules import Remark
from .serving import retired_model, unlimited_list
from .sql import sql_remarks
from .tokens import costs

MAX_TOKENS = 1000
# Past either of these, a spec is better served in part, or through search.
_MANY_TOOLS, _MANY_TOKENS = 64, 25_000
_RULES = {rule.id: rule for rule in rules.RULES}


def lint(
    package: ir.Package, providers: Sequence[Provider] = PROVIDERS, max_tokens: int = MAX_TOKENS
) -> Iterator[Finding]:
    """The findings that the spec doesn't silence."""
    ignored = {tool.name: tool.ignored_rules for tool in package.tools}
    about_tools = [_finding(package, name, remark) for name, remark in _remarks(package, providers, max_tokens)]
    for finding in (*_whole_spec(package, providers), *retired_model(package), *about_tools):
        if finding.rule.id not in [*package.ignored_rules, *(each for name in finding.tools for each in ignored[name])]:
            yield finding


def _whole_spec(package: ir.Package, providers: Sequence[Provider]) -> Iterator[Finding]:
    where, tools = package.positions.of, package.tools
    for each in providers:
        if each.most_tools is not None and len(tools) > each.most_tools:
            message = f"the spec has {len(tools)} tools; {each.name} takes {each.most_tools} in one request"
            yield Finding(where(("tools", tools[each.most_tools].name)), rules.TOOL_COUNT, message, package.name)
    tokens = sum(cost.mcp for cost in costs(package))
    if len(tools) > _MANY_TOOLS or (len(tools) > 1 and tokens > _MANY_TOKENS):
        message = f"the {len(tools)} tools cost about {tokens:,} tokens; serve with --discover, or a part with --only"
        yield Finding(where(("name",)), rules.LARGE_TOOL_SET, message, package.name)
    lists: dict[At, tuple[str, ...]] = {(): package.ignored_rules}
    lists |= {("tools", tool.name): tool.ignored_rules for tool in tools}
    for at, ids in lists.items():
        for index, name in enumerate(ids):
            if name not in _RULES:
                message = f"unknown rule `{name}`{suggestion(name, _RULES) or '; `lint --rules` lists them'}"
                yield Finding(where((*at, "lint", "ignore", index)), rules.UNKNOWN_RULE, message, package.name)


def _remarks(package: ir.Package, providers: Sequence[Provider], max_tokens: int) -> Iterator[tuple[str, Remark]]:
    """Each remark, with the name of its tool."""
    descriptions: dict[str, str] = {}
    openai_names = openai.function_names(package)
    for tool, cost in zip(package.tools, costs(package), strict=True):
        remarks = [
            *refusals(tool, providers, openai_names[tool.name]),
            *tool_description(tool, descriptions),
            *parameter_descriptions(tool),
            *unlimited_list(tool),
            *sql_remarks(tool),
        ]
        if cost.mcp > max_tokens:
            remarks.append(Remark(rules.TOKEN_COST, f"costs about {cost.mcp:,} tokens, more than {max_tokens:,}"))
        yield from ((tool.name, remark) for remark in remarks)
    for provider in providers:
        for each in provider.objections(package):
            yield each.tool, Remark(_RULES[each.rule], each.message, each.path, each.keys)


def _finding(package: ir.Package, tool: str, remark: Remark) -> Finding:
    if remark.path is None:
        position = package.positions.of(("tools", tool, *remark.keys[:1]))
    else:
        position = package.positions.in_schema(("tools", tool, "input"), remark.path, *remark.keys)
    return Finding(position, remark.rule, remark.message, package.name, (tool,))
