"""The changes to who may read and write a table's rows."""

from collections.abc import Iterator, Mapping

from ..ir import Table
from ..problems import At
from ..runtime.db.policy.review import OPERATIONS, rule_text
from . import rules
from .rules import Change


def access_changes(old: Table, new: Table, columns: Mapping[str, str]) -> Iterator[Change]:
    """`columns` has the present name of each earlier column. No rule is proved wider or narrower than another."""
    at: At = ("tables", new.name)
    for operation in OPERATIONS if old.access or new.access else ():
        if (was := rule_text(old, operation)) != (now := rule_text(new, operation)):
            message = f"`{new.name}`: `{operation}` reached `{was}` and now reaches `{now}`"
            yield Change(rules.ACCESS_CHANGED, message, (*at, "access", operation))
    for earlier, name in columns.items():
        for flag in ("hidden", "writable", "any_row"):
            if (value := getattr(new.columns[name], flag)) != getattr(old.columns[earlier], flag):
                message = f"`{new.name}.{name}` now has `{flag}: {str(value).lower()}`"
                yield Change(rules.ACCESS_CHANGED, message, (*at, "columns", name, flag))
