"""`--row-security` and `--setting`: the keys of a spec that runs under its database's own policies."""

import re
from collections.abc import Collection, Iterator, Sequence

from ...analysis.row_security import SETTING_NAME
from ...json_schema.keywords import JsonObject
from ...naming import Namespace, snake
from ...problems import ProjectError
from ...runtime.db import engines
from ...runtime.db.engines.base.row_security import LiveFunction, Survey
from ...runtime.db.row_security import CALLER, changes_settings, needed_values, policies_of
from ...runtime.db.schema import RowSecurity
from ...runtime.db.types import is_type_name
from ...sql.schemas import schema_of
from ..spec_yaml import OneLine, entry_text

_VALUE = re.compile(r"\$caller\.[a-z][a-z0-9_]*|[^$.][^$]*")
_FUNCTIONS_HEADER = "  # A tool for each function that the role may call. Uncomment those that you want.\n"


def row_security(dialect: str, role: str | None, flags: Sequence[str], stored: JsonObject) -> RowSecurity | None:
    """`stored` is the spec's `database`, whose role and settings stay unless a flag replaces them."""
    earlier = stored.get("row_security") or {}
    if (role := earlier.get("role") if role is None else role) is None:
        if flags:
            raise ProjectError("--setting goes with --row-security ROLE")
        return None
    if dialect not in engines.WITH_ROW_SECURITY:
        raise ProjectError(f"--row-security needs a database that has policies, and {dialect} has none")
    written = earlier.get("settings")
    settings = policies_of(dialect).default_settings if written is None else written
    settings = {name.lower(): value for name, value in settings.items()}
    for name, _, value in (flag.partition("=") for flag in flags):
        if not (SETTING_NAME.fullmatch(name) and _VALUE.fullmatch(value)):
            example = "--setting app.tenant='$caller.org'"
            raise ProjectError(f"--setting takes a name with a dot, and a value in single quotes: {example}")
        settings[name.lower()] = value
    return RowSecurity(role, settings)


def claims_needed(security: RowSecurity | None) -> list[str]:
    return sorted(needed_values(security) - {"id"}) if security else []


def callable_functions(policies: Survey, security: RowSecurity, dialect: str) -> list[LiveFunction]:
    """They run as the caller too, so the database confines them as it does for its own clients."""
    return [each for each in policies.functions if not changes_settings(each, security, dialect)]


def function_tools(functions: Sequence[LiveFunction], taken: Collection[str], dialect: str) -> str:
    """Comments that end a file's `tools`. A function may do anything, so a person chooses which a model gets."""
    names, entries = Namespace(taken), []
    for function in functions:
        if function.is_api and all(is_type_name(each.sql_type) for each in function.arguments):
            stem = snake(function.name[1], "function").strip("_")[:55]
            text = entry_text(names.claim(f"call_{stem}" if stem in taken else stem), _tool(function, dialect))
            entries.append("".join(f"  # {line[2:]}\n" for line in text.rstrip("\n").split("\n")))
    return "\n".join(["", _FUNCTIONS_HEADER, *entries]) if entries else ""


def _tool(function: LiveFunction, dialect: str) -> JsonObject:
    syntax, names = engines.dialect(dialect), Namespace([CALLER.strip("$.")])
    properties, required, given = {}, [], []
    for argument in function.arguments:
        name = names.claim(snake(argument.name, "value").strip("_"))
        labels = {"enum": list(argument.labels)} if argument.labels else {}
        stored = syntax.parse_type(argument.sql_type)
        properties[name] = OneLine((schema_of(stored) or {"type": ["object", "array"]}) | labels)
        value = f"CAST(:{name} AS {stored.name if stored else argument.sql_type})"
        if argument.default is None:
            required.append(name)
        elif not argument.default.startswith("NULL"):
            value = f"coalesce({value}, {argument.default})"
        given.append(value)
    query = "\n".join(_call(syntax.quote(*function.name), given)) + "\n"
    parts = {
        "description": function.comment or f"{snake(function.name[1]).replace('_', ' ').strip().capitalize()}.",
        "annotations": {} if function.may_write else {"read_only": True},
        "input": {key: each for key, each in (("properties", properties), ("required", required)) if each},
        "sql": query if function.gives_many else {"query": query.strip() if not given else query, "rows": "one"},
    }
    return {key: value for key, value in parts.items() if value}


def _call(name: str, arguments: Sequence[str]) -> Iterator[str]:
    """As JSON, a result of any type fits one column."""
    if not arguments:
        yield f"SELECT to_jsonb({name}()) AS result"
        return
    yield f"SELECT to_jsonb({name}("
    yield ",\n".join(f"  {each}" for each in arguments)
    yield ")) AS result"
