"""Read from PostgreSQL's catalogue where its policies bind a role, and which functions the role may call."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ..base.connections import Link
from ..base.row_security import Argument, Gap, LiveFunction, Survey

if TYPE_CHECKING:
    from ..base.reflection import Name

T = TypeVar("T")

_OWN_SCHEMAS = "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"
_ROLE = "SELECT current_user, rolsuper, rolbypassrls FROM pg_roles WHERE rolname = current_user"
_RELATIONS = f"""
    SELECT c.oid, nullif(n.nspname, 'public'), c.relname, c.relkind, c.relrowsecurity, row_security_active(c.oid),
      EXISTS (SELECT FROM pg_options_to_table(c.reloptions)
        WHERE CASE option_name WHEN 'security_invoker' THEN option_value::boolean END),
      ARRAY(SELECT DISTINCT d.refobjid FROM pg_rewrite r
        JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
        WHERE r.ev_class = c.oid AND r.ev_type = '1' AND d.refclassid = 'pg_class'::regclass),
      ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid),
      ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND {_OWN_SCHEMAS}
"""
_POLICIES = "SELECT concat(pg_get_expr(polqual, polrelid), ' ', pg_get_expr(polwithcheck, polrelid)) FROM pg_policy"
_FUNCTIONS = f"""
    SELECT nullif(n.nspname, 'public'), p.proname, pg_get_functiondef(p.oid), p.proretset, p.provolatile = 'v',
      obj_description(p.oid, 'pg_proc'),
      has_function_privilege(p.oid, 'EXECUTE') AND has_schema_privilege(n.oid, 'USAGE')
        AND p.prorettype <> ALL ('{{trigger,event_trigger,internal}}'::regtype[]),
      (SELECT coalesce(json_agg(json_build_array(
          coalesce(p.proargnames[place], ''), format_type(type, NULL), pg_get_function_arg_default(p.oid, place::int),
          ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = type ORDER BY enumsortorder)) ORDER BY place), '[]')
        FROM unnest(coalesce(p.proallargtypes, p.proargtypes::oid[])) WITH ORDINALITY AS given (type, place)
        WHERE coalesce(p.proargmodes[place], 'i') IN ('i', 'b', 'v'))
    FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
    WHERE p.prokind = 'f' AND {_OWN_SCHEMAS}
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e')
    ORDER BY n.nspname, p.proname, p.oid
"""
_CALL = re.compile(r'(\w+)"?\s*\(')
_READ = re.compile(r"current_setting\s*\(\s*'+(\w+\.[\w.]+)'")
_SET_BY_CALL = re.compile(r"""set_config"?\s*\(\s*(?:'+([\w.]+)'+\s*,)?""")
# Only at the start of a statement, which leaves out an UPDATE's SET and the function's own, undone as it returns.
_SET_BY_STATEMENT = re.compile(
    r"""(?:[;$']|\b(?:begin|then|else|loop)\b)\s*(?:re)?set\s+(?:local\s+|session\s+)*"?([\w.]+)"""
)
_COMMENT = re.compile(r"^\s*--.*", re.MULTILINE)
_MEANS = {"": "*", "all": "*", "authorization": "role", "session_authorization": "role"}


class _Relation(NamedTuple):
    oid: int
    schema: str | None
    table: str
    kind: str
    is_on: bool
    is_active: bool
    runs_as_invoker: bool
    sources: list[int]
    parents: list[int]
    children: list[int]

    @property
    def name(self) -> Name:
        return (self.schema, self.table)


def take_role(link: Link, role: str | None) -> None:
    link.cursor().execute("SELECT set_config('role', %s, true)", [role or "none"])


def survey(link: Link, role: str | None) -> Survey:
    def rows(query: str, *values: str) -> list[Any]:
        found: list[Any] = link.cursor().execute(query, values or None).fetchall()
        return found

    link.cursor().execute("BEGIN READ ONLY; SET LOCAL search_path = public")
    try:
        if role is not None:
            if not rows("SELECT FROM pg_roles WHERE rolname = %s", role):
                return Survey(f"the database has no role {role}")
            try:
                take_role(link, role)
            except Exception as error:
                if getattr(error, "sqlstate", None) != "42501":
                    raise
                return Survey(f"the URL's user may not take the role {role}; GRANT it to that user")
        ((name, is_superuser, bypasses),) = rows(_ROLE)
        fault = f"{name} is a superuser" if is_superuser else f"{name} has BYPASSRLS" if bypasses else None
        relations = {row[0]: _Relation(*row) for row in rows(_RELATIONS)}
        functions, read = _functions(rows(_FUNCTIONS), [text for (text,) in rows(_POLICIES)]) if role else ((), ())
    finally:
        link.rollback()
    return Survey(
        role_fault=fault and f"the role {fault}, so no policy binds it",
        protected=frozenset(each.name for each in relations.values() if _is_protected(each, relations)),
        gaps={each.name: list(_gaps(each, relations, name, fault)) for each in relations.values()},
        functions=tuple(functions),
        settings_read=frozenset(read),
    )


def _reached(start: Iterable[T], step: Callable[[T], Iterable[T]]) -> list[T]:
    found = list(dict.fromkeys(start))
    for each in found:
        found += [other for other in dict.fromkeys(step(each)) if other not in found]
    return found


def _is_protected(relation: _Relation, relations: Mapping[int, _Relation]) -> bool:
    """A partition holds rows of its parent, and a parent shows those of its children, past the other's policies."""

    def along(link: str, start: list[int]) -> list[int]:
        return _reached(start, lambda oid: (each for each in getattr(relations[oid], link) if each in relations))

    tables = along("sources", [relation.oid])
    return any(relations[oid].is_on for oid in (*along("parents", tables), *along("children", tables)))


def _gaps(relation: _Relation, relations: Mapping[int, _Relation], role: str, fault: str | None) -> Iterator[Gap]:
    def through(oid: int) -> Iterable[int]:
        return (each for each in relations[oid].sources if each in relations and relations[oid].runs_as_invoker)

    for each in (relations[oid] for oid in _reached([relation.oid], through)):
        if each.is_active or each.runs_as_invoker:
            continue
        subject = "it" if each is relation else f"it reads {each.table}, which"
        if fault and each.is_on:
            why = f"has policies, but {fault}"
        elif each.kind == "v":
            why = "is a view that runs as its owner; ALTER VIEW … SET (security_invoker = true)"
        elif each.kind in "mf":
            why = f"is a {'materialized view' if each.kind == 'm' else 'foreign table'}, on which no policy can be"
        elif not each.is_on:
            why = "has row security off; ALTER TABLE … ENABLE ROW LEVEL SECURITY"
        else:
            why = f"has policies, but they don't bind its owner {role}; ALTER TABLE … FORCE ROW LEVEL SECURITY"
        yield Gap(each.name, f"{subject} {why}")


def _functions(rows: list[Any], policies: list[str]) -> tuple[list[LiveFunction], list[str]]:
    """A function's source is only searched, so what it builds as text at run time is not seen."""
    sources: dict[str, str] = defaultdict(str)
    for _, name, source, *_ in rows:
        sources[name.lower()] += _COMMENT.sub("", source.lower())
    calls = {name: [each for each in _CALL.findall(source) if each in sources] for name, source in sources.items()}
    sets = {
        name: {_MEANS.get(each, each) for each in (*_SET_BY_CALL.findall(source), *_SET_BY_STATEMENT.findall(source))}
        for name, source in sources.items()
    }
    functions = [
        LiveFunction(
            name=(schema, name),
            arguments=tuple(Argument(given, kind, default, tuple(labels)) for given, kind, default, labels in listed),
            gives_many=gives_many,
            may_write=may_write,
            is_api=schema is None,
            changes=frozenset().union(*(sets[each] for each in _reached([name.lower()], calls.__getitem__))),
            comment=comment,
        )
        for schema, name, _, gives_many, may_write, comment, may_call, listed in rows
        if may_call
    ]
    conditions = " ".join(policies).lower()
    named = _reached((each for each in _CALL.findall(conditions) if each in sources), calls.__getitem__)
    return functions, _READ.findall(" ".join([conditions, *(sources[each] for each in named)]))
