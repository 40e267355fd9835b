"""Running as the caller, under PostgreSQL's own policies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from ....errors import Conflict, Forbidden, ToolError
from ..base.connections import Link
from ..base.dialect import words
from ..base.row_security import Policies, Survey
from .dialect import DIALECT
from .surveying import survey, take_role

if TYPE_CHECKING:
    from ...policy.statement import Statement
    from ..base.reflection import Name

_CLAIMS = "request.jwt.claims"
_FIRST_WORDS = words("select with values ( table insert update delete merge lock show call")


class _Policies(Policies):
    default_settings = {_CLAIMS: "$caller.claims"}  # noqa: RUF012
    # An update of pg_settings calls set_config, and the others run SQL that is given to them as text.
    changing_functions = words("""
        set_config pg_settings query_to_xml query_to_xmlschema query_to_xml_and_xmlschema ts_stat ts_rewrite
        crosstab crosstab2 crosstab3 crosstab4 connectby xpath_table
    """)

    def survey(self, link: Link, role: str | None) -> Survey:
        return survey(link, role)

    def take_role(self, link: Link, role: str | None) -> None:
        take_role(link, role)

    def to_send(self, role: str, settings: Mapping[str, str], claims: Mapping[str, object]) -> dict[str, str]:
        if _CLAIMS not in settings:
            return {**settings, "role": role}
        # Supabase's auth.uid() and its kin look at these first, and a pooled session may hold another client's.
        known = {"sub": "", "email": "", "role": role} | {
            name: value for name in ("sub", "email", "role") if isinstance(value := claims.get(name), str)
        }
        older = {f"request.jwt.claim.{name}": value if value.isprintable() else "" for name, value in known.items()}
        return {"request.jwt.claim": settings[_CLAIMS], **older, **settings, "role": role}

    def vet(self, statement: Statement) -> None:
        if statement[0].key not in _FIRST_WORDS:
            raise statement.refuse(f"{statement[0].text} could change the caller's role or settings", 0)
        for index in statement.whole:
            if statement[index].is_name and statement.name(index) in self.changing_functions:
                raise statement.refuse(f"{statement.name(index)} could change the caller's role or settings", index)

    def refusal(self, error: BaseException) -> ToolError | None:
        cause = getattr(error, "orig", error)
        state, details = getattr(cause, "sqlstate", None), getattr(cause, "diag", None)
        if details is None or state not in ("42501", "P0001"):
            return None
        # The application wrote what it raises for this very caller, as whom its own API would have run it.
        is_raised = details.source_function == "exec_stmt_raise"
        if state == "P0001":
            return Conflict(details.message_primary) if is_raised else None
        return Forbidden(details.message_primary if is_raised else "The database doesn't let the caller do this")

    def in_a_copy(self, role: str, tables: Mapping[Name, bool]) -> Iterator[str]:
        quoted = DIALECT.quote(role)
        creation = f"BEGIN CREATE ROLE {quoted}; EXCEPTION WHEN duplicate_object THEN END"
        yield "DO '" + creation.replace("'", "''") + "'"
        for schema in dict.fromkeys(schema or DIALECT.default_schema for schema, _ in tables):
            yield f"GRANT USAGE ON SCHEMA {DIALECT.quote(schema)} TO {quoted}"
        for name, has_policies in tables.items():
            yield f"GRANT ALL ON {DIALECT.quote(*name)} TO {quoted}"
            if has_policies:
                yield f"ALTER TABLE {DIALECT.quote(*name)} ENABLE ROW LEVEL SECURITY"
                yield f"CREATE POLICY every_row ON {DIALECT.quote(*name)} USING (true)"


POLICIES = _Policies()
