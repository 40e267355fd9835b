"""Check `database.row_security`."""

import re
from contextlib import suppress

from ..problems import At
from ..runtime.db import engines
from ..runtime.db.row_security import AS_JSON, CALLER, policies_of
from ..runtime.db.schema import RowSecurity
from ..spec import language
from ..spec.loading import Source
from .callers import check_caller_name
from .expressions import Reported

# The database's own settings have no dot, so an application's can't be one of them.
SETTING_NAME = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+", re.ASCII)
_AT: At = ("database", "row_security")


def row_security_of(spec: language.Spec) -> RowSecurity | None:
    database = spec.database
    if database is None or database.row_security is None or database.dialect not in engines.WITH_ROW_SECURITY:
        return None
    written = database.row_security.settings
    settings = policies_of(database.dialect).default_settings if written is None else written
    return RowSecurity(database.row_security.role, {name.lower(): value for name, value in settings.items()})


def check_row_security(source: Source) -> None:
    database, problems = source.spec.database, source.problems
    if database is None or (written := database.row_security) is None:
        return
    if not database.external or database.dialect not in engines.WITH_ROW_SECURITY:
        dialects = " or ".join(engines.WITH_ROW_SECURITY)
        problems.add(_AT, f"`row_security` needs `dialect: {dialects}` and `external: true`", key=True)
        return
    if not source.spec.tables and not source.broken:
        problems.add(_AT, "`row_security` needs the database's `tables`; `import --database` writes them", key=True)
    if written.role == "none" or not written.role.strip() or not written.role.isprintable():
        problems.add((*_AT, "role"), "`role` must name a role of the database, such as authenticated")
    seen: set[str] = set()
    for name, value in (written.settings or {}).items():
        at = (*_AT, "settings", name)
        if not SETTING_NAME.fullmatch(name):
            problems.add(at, "a setting's name is words joined by dots, as app.tenant", key=True)
        elif name.lower() in seen:
            problems.add(at, f"`{name}` is set twice, since the case of a setting's name doesn't count", key=True)
        seen.add(name.lower())
        if value.startswith(CALLER) and value.removeprefix(CALLER) not in AS_JSON:
            with suppress(Reported):
                check_caller_name(value.removeprefix(CALLER), at, source)
        elif not value.startswith(CALLER) and ("$" in value or "{caller" in value or not value.isprintable()):
            problems.add(at, "a setting is one of the caller's values, as `$caller.id`, or else plain text")
    for index, name in enumerate(database.functions):
        if name.rpartition(".")[2] in policies_of(database.dialect).changing_functions:
            problems.add(("database", "functions", index), f"`{name}` could change the caller's role or settings")
