"""Run every rule on one spec."""

from collections.abc import Collection, Iterator

from .. import ir
from ..findings import Finding
from ..problems import At, Position, suggestion
from ..spec.loading import Source
from ..spec.places import written_at
from . import rules
from .descriptions import parameter_descriptions, tool_description
from .providers import MOST_TOOLS, refusals
from .rules import Remark
from .tokens import cost

MAX_TOKENS = 1000


def lint(
    source: Source, package: ir.Package, providers: Collection[str] = rules.PROVIDERS, max_tokens: int = MAX_TOKENS
) -> Iterator[Finding]:
    """The findings that the spec doesn't silence."""
    spec = source.spec
    for finding in (*_whole_spec(source, providers), *_each_tool(source, package, providers, max_tokens)):
        ignored = [*spec.lint.ignore, *(each for name in finding.tools for each in spec.tools[name].lint.ignore)]
        if finding.rule.id not in ignored:
            yield finding


def _whole_spec(source: Source, providers: Collection[str]) -> Iterator[Finding]:
    spec, where = source.spec, source.problems.where
    for provider, most in MOST_TOOLS.items():
        if provider in providers and len(spec.tools) > most:
            message = f"the spec has {len(spec.tools)} tools; {provider} takes {most} in one request"
            yield Finding(where(("tools", list(spec.tools)[most])), rules.TOOL_COUNT, message, spec.name)
    known = [rule.id for rule in rules.RULES]
    lists: dict[At, list[str]] = {(): spec.lint.ignore}
    lists |= {("tools", name): tool.lint.ignore for name, tool in spec.tools.items()}
    for at, ids in lists.items():
        for index, name in enumerate(ids):
            if name not in known:
                message = f"unknown rule `{name}`{suggestion(name, known) or '; `lint --rules` lists them'}"
                yield Finding(where((*at, "lint", "ignore", index)), rules.UNKNOWN_RULE, message, spec.name)


def _each_tool(source: Source, package: ir.Package, providers: Collection[str], max_tokens: int) -> Iterator[Finding]:
    descriptions: dict[str, str] = {}
    for tool in package.tools:
        remarks = [*refusals(tool, providers), *tool_description(tool, descriptions), *parameter_descriptions(tool)]
        if (tokens := cost(tool).mcp) > max_tokens:
            remarks.append(Remark(rules.TOKEN_COST, f"costs about {tokens:,} tokens, more than {max_tokens:,}"))
        for remark in remarks:
            yield Finding(_position(remark, tool, source), remark.rule, remark.message, package.name, (tool.name,))


def _position(remark: Remark, tool: ir.Tool, source: Source) -> Position:
    if remark.path is None:
        return source.problems.where(("tools", tool.name, *remark.keys[:1]))
    return written_at(source, ("tools", tool.name, "input"), remark.path, *remark.keys)
