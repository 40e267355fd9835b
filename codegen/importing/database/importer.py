"""Write, or refresh, the folder of a spec for an existing database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...json_schema.keywords import JsonObject
from ...problems import ProjectError, SpecError
from ...project import Project
from ...runtime.db import engines
from ...runtime.db.engines.base.reflection import LiveTable, Name
from ...runtime.db.reflection import connect, reflect, with_partition_keys
from ...runtime.db.types import BIGINT, UUID
from ...runtime.db.urls import parse_url
from ...runtime.errors import SetupError
from ...runtime.testing.samples import sample_text
from ...spec.loading import load
from ...spec.reading import read_file
from ..changes import describe_changes
from ..install import REFRESH, Imported, Mode, check_spec, install, require_free_name
from ..merging import merge
from ..selection import Labels, Selection
from ..spec_files import SpecFiles, read_spec_files, top_level
from ..spec_yaml import spec_text
from ..yaml_editing import rewritten
from . import ownership, sampling
from .starters import IDENTITY, secret_columns, starter_tools
from .tables import Describer, place_of, spec_names, with_declared_keys

TABLES_FILE, TOOLS_FILE = "tables.yaml", "starters.yaml"
_HEAD_KEYS = ("spec", "identity", "caller")

_TABLES_HEADER = """\
# The database's tables. `import --database` refreshes this file: it keeps what you set here, and your comments.
# Review each `shared: true`, since every caller sees all the rows of such a table.
"""
_TOOLS_HEADER = "# Tools to start from. `import --database` refreshes those that you haven't changed.\n"


@dataclass(frozen=True)
class _Earlier:
    """What the spec's folder holds already."""

    texts: dict[Path, str] = field(default_factory=dict)
    whole: JsonObject = field(default_factory=dict)
    tables_file: JsonObject = field(default_factory=dict)


@dataclass(frozen=True)
class _Found:
    """A database, as a spec has it."""

    database: JsonObject
    tables: dict[str, JsonObject]
    caller: dict[str, str]
    partitions: set[str]
    notes: list[str]


def import_database(
    project: Project, name: str, url: str, owner_flags: Sequence[str], selection: Selection, mode: Mode = REFRESH
) -> Imported:
    """Raises ProjectError, and then nothing has been written."""
    folder = project.specs / name
    require_free_name(project, name, folder)
    earlier = _read_folder(folder, name, force=mode.force)
    found = _read_database(url, owner_flags, selection, earlier)
    files = _files(folder, name, found, earlier)
    package = check_spec(earlier.texts | files, is_folder=True)
    changed = {path: text for path, text in files.items() if earlier.texts.get(path) != text}
    before = top_level(read_spec_files(folder))
    after = top_level({path.name: text for path, text in (earlier.texts | files).items()})
    changes = describe_changes(before, after) if before else []
    return replace(install(project, package, changed, check=mode.check), notes=found.notes, changes=changes)


def tables_text(url: str, owner_flags: Sequence[str], written: JsonObject) -> tuple[str, list[str]]:
    """The YAML that a spec needs beyond what is `written`, and what the person should review in it."""
    found = _read_database(url, owner_flags, Selection(), _Earlier(whole=written))
    return spec_text({**_who_calls(found, written), "database": found.database, "tables": found.tables}), found.notes


def _read_database(url: str, owner_flags: Sequence[str], given: Selection, earlier: _Earlier) -> _Found:
    stored = earlier.whole.get("database", {})
    selection = (
        given if given.include or given.exclude else Selection(stored.get("include", ()), stored.get("exclude", ()))
    )
    try:
        with connect(url) as connection:
            dialect, live = connection.dialect.name, with_partition_keys(reflect(connection))
            imported = [place for place in live if selection.admits(_labels(place))]
            misfits = {place: sampling.misfits(connection, live[place]) for place in imported}
    except SetupError as error:
        raise ProjectError(str(error).replace("DATABASE_URL", "--database")) from None
    if not live:
        raise ProjectError("The database has no table that this user may read")
    given.require_matches(map(_labels, live))
    if not imported:
        raise ProjectError("--include and --exclude leave no table to import")
    owners = ownership.owner_columns(owner_flags, live)
    caller = _caller(owners, earlier.whole)
    tables = _describe(dialect, live, imported, owners, caller, misfits, earlier)
    database = {"dialect": dialect, "external": True, "include": [*selection.include], "exclude": [*selection.exclude]}
    if not engines.dialect(dialect).default_schema:  # Statements qualify a table with its database's name instead.
        database["name"] = stored.get("name") or parse_url(url).database
    return _Found(
        database={key: value for key, value in (stored | database).items() if value},
        tables=tables,
        caller=caller,
        partitions={name for name, table in tables.items() if live[place_of(name, table)].partition_of},
        notes=_notes(tables, dialect, misfits) + _unused_identity(tables, earlier.whole),
    )


def _caller(owners: Mapping[Name, ownership.Owner], whole: JsonObject) -> dict[str, str]:
    """A `caller` that the spec has already is the person's, so the import adds no claim to it."""
    written = whole["caller"] if isinstance(whole.get("caller"), dict) else {}
    caller = ownership.caller_of(owners.values(), written)
    if "caller" in whole and (added := [f"`{name}: {caller[name]}`" for name in caller if name not in written]):
        raise ProjectError(f"--owner names a claim that the spec's `caller` lacks; add {' and '.join(added)} to it")
    return caller


def _labels(place: Name) -> Labels:
    schema = place[0] or "public"
    return {"name": [place[1], f"{schema}.{place[1]}"], "schema": [schema]}


def _read_folder(folder: Path, name: str, *, force: bool) -> _Earlier:
    """A spec that has no tables yet, such as one for a REST API, gets them beside its own tools."""
    files = read_spec_files(folder)
    if force:
        files = {file: text for file, text in files.items() if file not in (TABLES_FILE, TOOLS_FILE)}
        if "spec" not in top_level({file: text for file, text in files.items() if file != f"{name}.yaml"}):
            files.pop(f"{name}.yaml", None)
    texts = {folder / file: text for file, text in files.items()}
    if force or not texts:
        return _Earlier(texts, {key: value for key, value in top_level(files).items() if key in _HEAD_KEYS})
    source = load(folder)
    if source.problems.found:
        raise SpecError(source.problems.found)
    tables_file = read_file(folder / TABLES_FILE, TABLES_FILE)[0].data() if folder / TABLES_FILE in texts else None
    if source.data.keys() & {"tables", "database"} and not (tables_file or {}).get("database", {}).get("external"):
        raise ProjectError(
            f"{folder} has tables that weren't imported from a database. Choose another --name, or add --force."
        )
    return _Earlier(texts, source.data, tables_file or {})


def _describe(
    dialect: str,
    live: dict[Name, LiveTable],
    imported: Sequence[Name],
    owners: Mapping[Name, ownership.Owner],
    caller: Mapping[str, str],
    misfits: Mapping[Name, list[str]],
    earlier: _Earlier,
) -> dict[str, JsonObject]:
    """The `tables` of the tables' file. One that the person has moved to another file stays there, as it is."""
    known = earlier.whole.get("tables", {})
    before = {place_of(name, table): table for name, table in known.items()}
    names = spec_names(imported, {place_of(name, table): name for name, table in known.items()})
    for _ in range(2):  # A declared foreign key may lead to a key that is itself only declared.
        by_name = {name: live[place] for place, name in names.items()}
        live = live | {place: with_declared_keys(live[place], before.get(place, {}), by_name) for place in names}
    decided = ownership.decide(live, names, ownership.written_owners(owners, caller, live, before), before)
    describer = Describer(dialect, live, names)
    elsewhere = known.keys() - earlier.tables_file.get("tables", {}).keys()
    return {
        names[place]: describer.table(live[place], decided[place], misfits.get(place, ()), before.get(place, {}))
        for place in imported
        if names[place] not in elsewhere
    }


def _files(folder: Path, name: str, found: _Found, earlier: _Earlier) -> dict[Path, str]:
    tables, partitions, dialect = found.tables, found.partitions, found.database["dialect"]
    tables_file = earlier.tables_file | {"database": found.database, "tables": tables}
    written = earlier.texts.get(folder / TABLES_FILE)
    text = rewritten(written, tables_file, TABLES_FILE) if written else _TABLES_HEADER + spec_text(tables_file)
    files = {folder / TABLES_FILE: text}
    identity = _who_calls(found, earlier.whole)

    def starters(described: Mapping[str, JsonObject]) -> dict[str, JsonObject]:
        return starter_tools({key: table for key, table in described.items() if key not in partitions}, dialect)

    if "spec" not in earlier.whole:
        main = "spec.yaml" if f"{name}.yaml" in (TABLES_FILE, TOOLS_FILE) else f"{name}.yaml"
        files[folder / main] = spec_text({"spec": 1, "name": name, **identity})
        files[folder / TOOLS_FILE] = _TOOLS_HEADER + spec_text({"tools": starters(tables)})
        return files
    if identity:
        path = folder / "identity.yaml"
        files[path] = earlier.texts.get(path, "") + spec_text(identity)
    old = starters(earlier.tables_file.get("tables", {}))
    return _refreshed(folder, old, starters(tables), earlier) | files


def _who_calls(found: _Found, whole: JsonObject) -> JsonObject:
    """The keys that say who is calling, unless the spec has them."""
    if "caller" in whole:
        return {}
    if found.caller or any(isinstance(table.get("owner"), dict) for table in found.tables.values()):
        return {"caller": found.caller}
    return {} if "identity" in whole else _identity(found.tables)


def _unused_identity(tables: Mapping[str, JsonObject], whole: JsonObject) -> list[str]:
    """The parameter keeps the type of the column that it was made for, and would refuse the ids of a tenant's users."""
    owners = [table["owner"] for table in tables.values() if "owner" in table]
    if whole.get("identity") != IDENTITY or not owners or not all(isinstance(owner, dict) for owner in owners):
        return []
    return [f"No table is owned by `{IDENTITY}` any more, so remove it from `identity` and `common`"]


def _identity(tables: Mapping[str, JsonObject]) -> JsonObject:
    """The parameter that says who is calling. It has the type of the owner columns, or is text if they differ."""
    owners = [
        table["columns"].get(table["owner"], {}) for table in tables.values() if isinstance(table.get("owner"), str)
    ]
    if not owners:
        return {}
    schemas = [{key: column[key] for key in ("type", "format") if key in column} for column in owners]
    is_shared_type = schemas[0].get("type") in ("string", "integer") and all(each == schemas[0] for each in schemas)
    example = sample_text(UUID if any(each.get("format") == "uuid" for each in schemas) else BIGINT)
    schema = {
        **(schemas[0] if is_shared_type else {"type": "string", "examples": [example]}),
        "description": "Who is calling.",
    }
    if schema.keys() == {"type", "description"} and schema["type"] == "string":
        schema["examples"] = [example]  # The generated tests store it, and a longer text may not fit the column.
    return {"identity": IDENTITY, "common": {"properties": {IDENTITY: schema}, "required": [IDENTITY]}}


def _refreshed(folder: Path, old: JsonObject, new: JsonObject, earlier: _Earlier) -> dict[Path, str]:
    """The files of tools, in which each starter that is still as it was written follows its table."""
    texts = {path.name: text for path, text in earlier.texts.items()}
    spec = SpecFiles(texts)
    merge(spec, {TOOLS_FILE: {"tools": new}}, {"tools": old})
    merged = spec.texts()
    return {folder / name: merged.get(name, "") for name in {*texts, *merged} if merged.get(name) != texts.get(name)}


def _notes(tables: Mapping[str, JsonObject], dialect: str, misfits: Mapping[Name, list[str]]) -> list[str]:
    """What the person should review."""

    shared = {name: each for name, each in tables.items() if each.get("shared")}
    scopes = (each.get("owner") or each.get("parent") for each in tables.values())
    scope_names = {scope.lower() for scope in scopes if isinstance(scope, str)} - {"id"}

    def refers_to_owned(table: JsonObject) -> bool:
        keys = (*table["columns"].values(), *table.get("foreign_keys", ()))
        return any(key["references"] in tables.keys() - shared.keys() for key in keys if "references" in key)

    lists = {
        "Limited to the caller's rows": [name for name, each in tables.items() if each.keys() & {"owner", "parent"}],
        "Shared, so every caller sees all their rows": list(shared),
        "Of those, these refer to owned rows, and may need a `parent`": [
            name for name, each in shared.items() if refers_to_owned(each)
        ],
        "Of those, these have a column named like another table's owner or parent, and may need an --owner": [
            f"{name}.{column}"
            for name, each in shared.items()
            for column, described in each["columns"].items()
            if column.lower() in scope_names and "references" not in described
        ],
        "Closed to tools until you give each an `owner` or `shared: true`, since they may show owned rows": [
            name for name, each in tables.items() if not each.keys() & {"owner", "parent", "shared"}
        ],
        "Left out of the starter tools, since they look like secrets": [
            f"{name}.{column}" for name, each in tables.items() for column in secret_columns(each, dialect)
        ],
        "Given as they are held, since some of their values are not of their type": [
            f"{name}.{column}" for (_, name), columns in misfits.items() for column in columns
        ],
    }
    return [f"{heading}: {', '.join(names)}" for heading, names in lists.items() if names]
