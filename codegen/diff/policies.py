"""The changes to who may call a tool, and to how callers are recognised."""

from collections.abc import Iterator

from .. import ir
from ..problems import At
from . import rules
from .meaning import meaning
from .rules import Change
from .values import new_gone_or_changed, was_and_is

_DEFAULT_CLAIMS = {"id": "sub", "roles": "roles"}


def team_changes(old: ir.Package, new: ir.Package) -> Iterator[Change]:
    """The spec's `allow` shows in the tools that take it, but for what an upstream passes on."""
    yield from _caller_changes(old, new)
    if old.passed_on and new.passed_on:
        yield from allow_changes(old.allow, new.allow, ("allow",))
    if old.audit != new.audit:
        rule, state = (rules.ADDED, "now") if new.audit else (rules.OTHER_CHANGE, "no longer")
        yield Change(rule, f"calls are {state} recorded in the audit trail", ("audit",))


def _caller_changes(old: ir.Package, new: ir.Package) -> Iterator[Change]:
    was, now = (_DEFAULT_CLAIMS | (each.caller or {}) for each in (old, new))
    had_roles = "roles" in (old.caller or {}) or any(tool.policy.allow.roles for tool in old.tools)
    for name in {**was, **now}:
        if name not in now:
            yield Change(rules.OTHER_CHANGE, f"`caller.{name}` is gone", ("caller",))
        elif name not in was or (name == "roles" and not had_roles and was[name] != now[name]):
            yield Change(rules.ADDED, f"`caller.{name}` is new", ("caller", name))
        elif was[name] != now[name]:
            yield Change(rules.IDENTITY_CHANGED, was_and_is(f"caller.{name}", was[name], now[name]), ("caller", name))


def policy_changes(old: ir.Tool, new: ir.Tool) -> Iterator[Change]:
    was, now, at = old.policy, new.policy, ("tools", new.name)
    yield from allow_changes(was.allow, now.allow, (*at, "allow"))
    for name in sorted({*now.caller_values} - {*was.caller_values, "id"}):
        yield Change(rules.ALLOW_TIGHTER, f"a caller now needs the claim behind `$caller.{name}`", at)
    if (was.confirm is None) != (now.confirm is None):
        rule, state = (rules.LIMIT_TIGHTER, "now") if now.confirm else (rules.ALLOW_LOOSER, "no longer")
        yield Change(rule, f"the person must {state} confirm each call", (*at, "confirm"))
    elif was.confirm != now.confirm:
        yield Change(rules.REWORDED, "the question of `confirm` changed", (*at, "confirm"))
    if was.rate != now.rate:
        rule = rules.LIMIT_TIGHTER if _is_slower(now.rate, was.rate) else rules.OTHER_CHANGE
        yield Change(rule, was_and_is("rate", _rate(was.rate), _rate(now.rate)), (*at, "rate"))
    if was.timeout != now.timeout:
        is_shorter = now.timeout is not None and (was.timeout is None or now.timeout < was.timeout)
        rule = rules.LIMIT_TIGHTER if is_shorter else rules.OTHER_CHANGE
        yield Change(rule, was_and_is("timeout", was.timeout, now.timeout), (*at, "timeout"))
    if was.once != now.once:
        rule, state = (rules.ADDED, "now") if now.once else (rules.BODY_STRICTER, "no longer")
        yield Change(rule, f"a repeat with the same key {state} gives the first result", (*at, "once"))
    for key in ("before", "after"):
        if getattr(was, key) != getattr(now, key):
            change = new_gone_or_changed(key, meaning(getattr(was, key)), meaning(getattr(now, key)))
            yield Change(rules.BODY_CHANGED, change, (*at, key))


def allow_changes(old: ir.Allow, new: ir.Allow, at: At) -> Iterator[Change]:
    """One edit can be both: replacing a role shuts some callers out and lets others in."""
    if old.roles and new.roles:
        for role in (each for each in old.roles if each not in new.roles):
            yield Change(rules.ALLOW_TIGHTER, f"the role `{role}` is no longer allowed", at)
        for role in (each for each in new.roles if each not in old.roles):
            yield Change(rules.ALLOW_LOOSER, f"the role `{role}` is now allowed", at)
    elif new.roles:
        yield Change(rules.ALLOW_TIGHTER, f"a caller now needs the role `{'` or `'.join(new.roles)}`", at)
    elif old.roles:
        yield Change(rules.ALLOW_LOOSER, "a caller no longer needs any role", at)
    for scope in (each for each in new.scopes if each not in old.scopes):
        yield Change(rules.ALLOW_TIGHTER, f"a token now needs the scope `{scope}`", at)
    for scope in (each for each in old.scopes if each not in new.scopes):
        yield Change(rules.ALLOW_LOOSER, f"a token no longer needs the scope `{scope}`", at)


def _is_slower(new: ir.Rate | None, old: ir.Rate | None) -> bool:
    """Whether it refuses a burst, or a steady flow, that was let through."""
    if new is None or old is None:
        return new is not None
    return new.calls < old.calls or new.calls * old.seconds < old.calls * new.seconds


def _rate(rate: ir.Rate | None) -> str | None:
    return f"{rate.calls} in {rate.seconds} s" if rate else None
