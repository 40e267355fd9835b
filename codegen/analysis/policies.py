"""A tool's `allow`, `confirm`, `rate`, `timeout` and hooks."""

import re
from dataclasses import replace

from .. import ir
from ..json_schema.keywords import JsonObject
from ..problems import At
from ..runtime.db.row_security import needed_values
from ..spec import language
from ..spec.language.team import Allow
from ..spec.loading import Source
from .callers import owner_values, used_values
from .context import SpecContext
from .envelope import message
from .row_security import row_security_of

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}
_USE_THE_DATABASE = ir.Sql | ir.Query | ir.Handler
# RFC 6749. A scope is quoted in a response's header.
_SCOPE = re.compile(r"[!#-\[\]-~]+")


def check_policy(
    at: At, written: language.Tool, schema: JsonObject, body: ir.Body, text: ir.Text | None, spec: SpecContext
) -> ir.Policy:
    """`schema` is the tool's input, and `text` its message."""
    confirm = None
    if isinstance(written.confirm, str):
        if not written.confirm.strip() or written.confirm.lower() in ("yes", "no", "on", "off"):
            spec.problems.add((*at, "confirm"), "`confirm` is the question to ask, or true or false")
        confirm = message(written.confirm, (*at, "confirm"), {"input": schema}, spec.source)
    elif written.confirm:
        confirm = ir.Text((f"Run {at[1]}?",))
    policy = ir.Policy(
        allow=check_allow(written.allow, at, spec.source),
        confirm=confirm,
        rate=None if written.rate is None else _rate(str(written.rate), (*at, "rate"), spec.source),
        timeout=written.timeout,
        before=written.before,
        after=written.after,
        once=written.once,
    )
    needed = used_values(body, text, confirm)
    if not getattr(body, "all_rows", False):
        needed |= owner_values([*body.tables, *_referred_tables(body, spec.tables)], spec.tables)
    if (security := row_security_of(spec.source.spec)) and (body.tables or isinstance(body, _USE_THE_DATABASE)):
        needed |= needed_values(security)
    if isinstance(body, ir.Steps):
        needed.update(*(tool.policy.caller_values for tool in body.called))
    if spec.source.spec.identity in schema.get("properties", ()):
        needed.discard("id")  # The arguments may be what names the caller.
    return replace(policy, caller_values=tuple(sorted(needed)))


def check_allow(written: Allow | None, at: At, source: Source) -> ir.Allow:
    """The `allow` of the thing at `at`, or else the spec's."""
    if written is None:
        written, at = source.spec.allow or Allow(), ()
    roles, scopes = (each.split() if isinstance(each, str) else each or [] for each in (written.roles, written.scopes))
    for key, words in (("roles", roles), ("scopes", scopes)):
        if key in written.model_fields_set and not words:
            source.problems.add((*at, "allow", key), f"`{key}` is empty; to let anyone call, leave it out")
        elif isinstance(getattr(written, key), str) and any("," in word for word in words):
            source.problems.add((*at, "allow", key), f"write `{key}` as a list, in square brackets")
    if unfit := next((scope for scope in scopes if not _SCOPE.fullmatch(scope)), None):
        source.problems.add((*at, "allow", "scopes"), f"the scope {unfit!r} must be ASCII, with no space or quote")
    return ir.Allow(tuple(dict.fromkeys(roles)), tuple(dict.fromkeys(scopes)))


def _referred_tables(body: ir.Body, tables: dict[str, ir.Table]) -> list[ir.Table]:
    """A foreign key that a declared body always sets is checked against the caller's rows of its table."""
    if not isinstance(body, ir.DatabaseBody):
        return []
    names = {each.column.name for each in ir.find(body, ir.Assignment) if each.value and not each.value.optional}
    names.discard(body.table.owner or "")
    return [tables[key.table] for key in body.table.foreign_keys if names & {*key.columns} and key.table in tables]


def _rate(written: str, at: At, source: Source) -> ir.Rate | None:
    found = re.fullmatch(rf"\s*([1-9][0-9]{{0,8}})\s*/\s*({'|'.join(_SECONDS)})\s*", written)
    if found is None:
        source.problems.add(
            at, f"`rate` is a number of calls and a unit, as 30/minute; the units are {', '.join(_SECONDS)}"
        )
        return None
    return ir.Rate(int(found[1]), _SECONDS[found[2]])
