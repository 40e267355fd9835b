"""The changes to what a spec says once, for all its tools."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from .. import ir
from ..naming import names
from ..problems import At
from ..runtime.mcp.upstream import VARIABLE
from . import rules
from .meaning import meaning
from .policies import team_changes
from .rules import Change
from .values import differ, spelling, was_and_is

_DEFAULT_ERROR = {"error": {"code": "$error.code", "message": "$error.message"}}
_WORDING = {("server", "instructions"), ("server", "version"), ("agent", "instructions"), ("agent", "name")}
# What has rules of its own, or shows in the tools' schemas and names, and what only `lint` reads.
_ELSEWHERE = names(
    "tools internal_tools tables models invalid_input envelope settings identity ignored_rules "
    "resources prompts passed_on providers strict caller allow audit"
)


def toolset_changes(old: ir.Package, new: ir.Package) -> Iterator[Change]:
    if old.identity != new.identity:
        yield Change(rules.IDENTITY_CHANGED, was_and_is("identity", old.identity, new.identity), ("identity",))
    if _database(old) != _database(new) and new.database is not None:
        yield Change(rules.SETTING_CHANGED, f"the tools now need {_database(new)}", ("database",))
    yield from _row_security(old, new)
    yield from team_changes(old, new)
    yield from _envelope(old, new)
    yield from _settings(old, new)
    for name in sorted(_upstream_variables(new) - _upstream_variables(old)) if old.upstream else ():
        yield Change(rules.SETTING_CHANGED, f"the upstream now needs the variable {name}", ("upstream",))
    keys = [field.name for field in fields(new) if field.compare and field.name not in _ELSEWHERE]
    was, now = ({key: meaning(getattr(each, key)) for key in keys} for each in (old, new))
    if old.agent and not new.agent:
        del was["agent"], now["agent"]
        yield Change(rules.AGENT_REMOVED, "the agent is gone", ("agent",))
    for key in (key for key in now if differ(was[key], now[key])):
        if was[key] is None or now[key] is None:
            rule, state = (rules.ADDED, "new") if was[key] is None else (rules.OTHER_CHANGE, "gone")
            yield Change(rule, f"`{key}` is {state}", (key,))
            continue
        before, after = _leaves(was[key], (key,)), _leaves(now[key], (key,))
        for at in (at for at in {**before, **after} if differ(before.get(at), after.get(at))):
            yield Change(rules.REWORDED if at in _WORDING else rules.OTHER_CHANGE, f"`{_dotted(at)}` changed", at)


def _database(package: ir.Package) -> str | None:
    database = package.database
    return f"{'an external' if database.external else 'their own'} {database.dialect} database" if database else None


def _row_security(old: ir.Package, new: ir.Package) -> Iterator[Change]:
    """The database's policies go by the role and the settings, so any change may show a caller other rows."""
    at = ("database", "row_security")
    was, now = (each.database.row_security if each.database else None for each in (old, new))
    if was and now:
        before, after = (_leaves({"role": each.role, "settings": dict(each.settings)}) for each in (was, now))
        for path in (path for path in {**before, **after} if (before.get(path) or None) != (after.get(path) or None)):
            message = was_and_is(f"row_security.{_dotted(path)}", before.get(path), after.get(path))
            yield Change(rules.OWNERSHIP_CHANGED, message, (*at, *path))
    elif was or now:
        state = f"now run as {now.role}" if now else "no longer run as the caller"
        yield Change(rules.OWNERSHIP_CHANGED, f"the tools {state}, under the database's policies", at)


def _envelope(old: ir.Package, new: ir.Package) -> Iterator[Change]:
    for kind, bare in (("success", "$result"), ("error", _DEFAULT_ERROR)):
        was, now = (_leaves(meaning(getattr(each.envelope, kind)) or bare) for each in (old, new))
        for path in {**was, **now}:
            at = ("envelope", kind, *path)
            subject = f"`{_dotted(path)}` of the {kind} envelope" if path else "the bare result"
            if path not in was:
                yield Change(rules.ADDED, f"{subject} is new", at)
            elif path not in now:
                yield Change(rules.ENVELOPE_CHANGED, f"{subject} is gone", at)
            elif differ(was[path], now[path]):
                message = f"in the {kind} envelope, {was_and_is(_dotted(path), was[path], now[path])}"
                yield Change(rules.ENVELOPE_CHANGED, message, at)
    if differ(*(meaning([each.envelope.success_sentence, each.envelope.error_sentence]) for each in (old, new))):
        yield Change(rules.REWORDED, "the sentence that an agent reads changed", ("envelope", "sentence"))


def _settings(old: ir.Package, new: ir.Package) -> Iterator[Change]:
    earlier, present = ({setting.name: setting for setting in each.settings} for each in (old, new))
    for name in {**earlier, **present}:
        at, was, now = ("settings", name), earlier.get(name), present.get(name)
        if now is None:
            yield Change(rules.SETTING_CHANGED, f"the setting `{name}` is gone", at)
        elif was is None:
            rule, state = (rules.SETTING_CHANGED, "new and required") if _is_needed(now) else (rules.ADDED, "new")
            yield Change(rule, f"the setting `{name}` is {state}", at)
        else:
            before, after = meaning(was), meaning(now)
            harmless = {"required": not _is_needed(now), "secret": not now.secret, "default": was.default is None}
            for key in (key for key in after if differ(before[key], after[key])):
                rule = rules.OTHER_CHANGE if harmless.get(key) else rules.SETTING_CHANGED
                message = f"the setting `{name}`: {was_and_is(key, before[key], after[key])}"
                if key == "description" or (key == "default" and (was.secret or now.secret)):
                    message = f"the `{key}` of the setting `{name}` changed"
                yield Change(rules.REWORDED if key == "description" else rule, message, (*at, key))


def _upstream_variables(package: ir.Package) -> set[str]:
    if package.upstream is None:
        return set()
    named = [name for escaped, name in VARIABLE.findall(spelling(meaning(package.upstream))) if not escaped]
    return {*package.upstream.env, *named}


def _is_needed(setting: ir.Setting) -> bool:
    return setting.required and setting.default is None


def _leaves(value: Any, at: At = ()) -> dict[At, Any]:
    if not isinstance(value, dict) or not value:
        return {at: value}
    return {path: leaf for key, each in value.items() for path, leaf in _leaves(each, (*at, key)).items()}


def _dotted(at: At) -> str:
    return ".".join(map(str, at))
