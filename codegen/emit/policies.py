"""Print a tool's policy: as Python for its class, and as sentences for the reference."""

from collections.abc import Iterator, Sequence

from .. import ir
from .quoting import call, given

_UNITS = {1: "a second", 60: "a minute", 3600: "an hour", 86_400: "a day"}


def policy_code(policy: ir.Policy, package: ir.Package) -> str:
    """Empty for a tool that has the default."""
    values = policy.caller_values if package.caller is not None else ()
    options = given(
        allow=allow_code(policy.allow, values),
        rate=policy.rate and call("Rate", policy.rate.calls, seconds=policy.rate.seconds),
        confirm=policy.confirm is not None,
        timeout=policy.timeout,
        before=policy.before,
        after=policy.after,
        once=policy.once,
    )
    return call("Policy", **options) if options else ""


def allow_code(allow: ir.Allow, values: Sequence[str] = ()) -> str:
    """Empty for one that lets anyone in."""
    options = given(roles=list(allow.roles), scopes=list(allow.scopes), values=list(values))
    return call("Allow", **options) if options else ""


def policy_sentences(policy: ir.Policy) -> Iterator[str]:
    if policy.allow.roles:
        yield f"The caller needs the role {' or '.join(policy.allow.roles)}."
    if policy.allow.scopes:
        yield f"The token needs the scope {' and '.join(policy.allow.scopes)}."
    if policy.confirm:
        yield "The person is asked to confirm each call."
    if policy.rate:
        yield f"Each caller's limit is {policy.rate.calls} {_UNITS[policy.rate.seconds]}."
    if policy.timeout:
        yield f"A call is stopped after {policy.timeout:g} s."
    if policy.once:
        yield "For 24 hours, a repeat with the same key gives the first result."


def tenant_names(package: ir.Package) -> list[str]:
    """The caller's values, other than the id, that own tables or that access rules take singly."""
    rules = [rule for table in package.tables.values() if table.access for rule in table.access.rules]
    used = {each.name for rule in rules for each in rule.callers.values() if each.type.kind not in ("array", "boolean")}
    return sorted((used | {table.owner_value for table in package.tables.values()}) - {"id"})


FILTERS = (allow_code, policy_code, policy_sentences, tenant_names)
