"""Write, or refresh, the folder of a spec for an existing database."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...json_schema.keywords import JsonObject
from ...problems import ProjectError, SpecError
from ...project import Project
from ...runtime.db.types import BIGINT, UUID
from ...runtime.testing.samples import sample_text
from ...spec.loading import load
from ...spec.reading import read_file
from ..changes import describe_changes
from ..install import REFRESH, Imported, Mode, check_spec, install, require_free_name
from ..merging import Entries, merge
from ..record import Record, read_record, record_path
from ..selection import Selection
from ..spec_files import SpecFiles, read_spec_files, top_level
from ..spec_yaml import spec_text
from ..yaml_editing import rewritten
from .placing import Why
from .proposals import with_comments
from .reading import Flags, Found, read_database
from .security import function_tools
from .starters import IDENTITY, starter_tools

TABLES_FILE, TOOLS_FILE = "tables.yaml", "starters.yaml"
_HEAD_KEYS = ("spec", "identity", "caller")

_TABLES_HEADER = """\
# The database's tables. `import --database` refreshes this file: it keeps what you set here, and your comments.
# A table with no `owner`, `parent`, `shared` or `access` is closed to tools. Review a proposed rule, then uncomment it.
"""
_TOOLS_HEADER = "# Tools to start from. `import --database` refreshes those that you haven't changed.\n"


@dataclass(frozen=True)
class _Earlier:
    """What the spec's folder holds already."""

    texts: dict[Path, str] = field(default_factory=dict)
    whole: JsonObject = field(default_factory=dict)
    tables_file: JsonObject = field(default_factory=dict)


def import_database(
    project: Project,
    name: str,
    url: str,
    owner_flags: Sequence[str],
    selection: Selection,
    mode: Mode = REFRESH,
    *,
    shared: Sequence[str] = (),
    role: str | None = None,
    settings: Sequence[str] = (),
) -> Imported:
    """Raises ProjectError, and then nothing has been written."""
    folder = project.specs / name
    require_free_name(project, name, folder)
    earlier = _read_folder(folder, name, force=mode.force)
    found = read_database(url, Flags(owner_flags, shared, role, settings, selection), earlier.whole)
    files, record = _files(folder, name, found, earlier)
    before = top_level(read_spec_files(folder))
    after = top_level({path.name: text for path, text in (earlier.texts | files).items()})
    if len(found.closed) == len(found.tables) and not after.keys() & {"tools", "resources", "prompts"}:
        reasons = [f"  {name}: {each.reason}" for name, each in found.closed.items()][:10]
        raise ProjectError("\n".join(["Every table would be closed, so nothing was written:", *reasons, *found.advice]))
    package = check_spec(earlier.texts | files, is_folder=True)
    changed = {path: text for path, text in files.items() if earlier.texts.get(path) != text}
    if read_record(folder / TOOLS_FILE) != record:
        changed[record_path(folder / TOOLS_FILE)] = record.text()
    steps = _next_steps(found, folder, f"{project.out.name}.{name}", after)
    notes = [*found.notes, *_unused_identity(found.tables, earlier.whole), "Next:"]
    notes += [f"{number}. {step}" for number, step in enumerate(steps, 1)]
    changes = describe_changes(before, after) if before else []
    return replace(install(project, package, changed, check=mode.check), notes=notes, changes=changes)


def tables_text(
    url: str, owner_flags: Sequence[str], written: JsonObject, shared: Sequence[str] = ()
) -> tuple[str, list[str]]:
    """The YAML that a spec needs beyond what is `written`, and what the person should review in it."""
    found = read_database(url, Flags(owner_flags, shared), written)
    text = spec_text({**_who_calls(found, written), "database": found.database, "tables": found.tables})
    return _commented(text, found, ()), found.notes + (found.advice if owner_flags else [])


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


def _files(folder: Path, name: str, found: Found, earlier: _Earlier) -> tuple[dict[Path, str], Record]:
    """A table that the person has moved to another file stays there, as it is."""
    before = earlier.tables_file.get("tables", {})
    elsewhere = earlier.whole.get("tables", {}).keys() - before.keys()
    tables = {key: table for key, table in found.tables.items() if key not in elsewhere}
    tables_file = earlier.tables_file | {"database": found.database, "tables": tables}
    written = earlier.texts.get(folder / TABLES_FILE)
    text = rewritten(written, tables_file, TABLES_FILE) if written else _TABLES_HEADER + spec_text(tables_file)
    record = read_record(folder / TOOLS_FILE) if before else None
    explained = record.choices.get("closed", ()) if record else ()
    files = {folder / TABLES_FILE: _commented(text, found, explained) if tables else text}
    identity = _who_calls(found, earlier.whole)
    if "spec" not in earlier.whole:
        main = "spec.yaml" if f"{name}.yaml" in (TABLES_FILE, TOOLS_FILE) else f"{name}.yaml"
        files[folder / main] = spec_text({"spec": 1, "name": name, **identity})
    elif identity:
        path = folder / "identity.yaml"
        files[path] = earlier.texts.get(path, "") + spec_text(identity)
    starters, base = _starters(folder, tables, found, earlier, record)
    return starters | files, Record(base=base, choices={"closed": list(found.closed)})


def _commented(text: str, found: Found, explained: Collection[str]) -> str:
    """Only a table that is closed for the first time gets comments, so those that the person deleted stay deleted."""
    closed = {
        name: (each.reason, each.proposal.read if each.proposal else None)
        for name, each in found.closed.items()
        if name not in explained
    }
    return with_comments(text, closed, found.tables.keys() - found.closed.keys())


def _starters(
    folder: Path, tables: Mapping[str, JsonObject], found: Found, earlier: _Earlier, record: Record | None
) -> tuple[dict[Path, str], Entries]:
    """The files of tools, in which each starter that is still as it was written follows its table."""
    dialect = found.database["dialect"]
    texts = {each.name: text for each, text in earlier.texts.items()}
    spec, before = SpecFiles(texts), earlier.tables_file.get("tables", {})

    def starters(described: Mapping[str, JsonObject], by_offset: set[str]) -> dict[str, JsonObject]:
        return starter_tools({k: v for k, v in described.items() if k not in found.partitions}, dialect, by_offset)

    if record is not None:
        base = record.base.get("tools", {})
    else:  # With no record, the starters are those of its tables as they are.
        paged = {name for name, tool in spec.entries("tools").items() if isinstance(tool, dict) and tool.get("paged")}
        base = starters(before, starters(before, set()).keys() - paged)
    by_offset = {name for name, tool in base.items() if tool and "input" in tool}
    merged = merge(spec, {TOOLS_FILE: {"tools": starters(tables, by_offset)}}, {"tools": base})
    written = spec.texts()
    if TOOLS_FILE in written.keys() - texts.keys():
        written[TOOLS_FILE] = _TOOLS_HEADER + written[TOOLS_FILE]
    if spec.file_of("tools") and list(top_level({TOOLS_FILE: written.get(TOOLS_FILE, "{}")}))[-1:] == ["tools"]:
        written[TOOLS_FILE] += function_tools(found.functions, spec.entries("tools"), dialect)
    changed = (name for name in {*texts, *written} if written.get(name) != texts.get(name))
    return {folder / name: written.get(name, "") for name in changed}, merged.base


def _next_steps(found: Found, folder: Path, package: str, spec: JsonObject) -> Iterator[str]:
    shown = Path(os.path.relpath(folder)) if folder.resolve().is_relative_to(Path.cwd()) else folder
    if found.closed:
        has_proposals = any(each.why is Why.PROPOSED for each in found.closed.values())
        how = "Uncomment each proposed rule that is right, or write" if has_proposals else "To open one, write"
        yield f"{shown / TABLES_FILE} says why each table is closed. {how} an `access` rule."
        yield "Then import again, for the starter tools of the tables that you opened."
    yield from found.advice
    if any(each.is_api for each in found.functions):
        yield f"{shown / TOOLS_FILE} ends with a tool for each of the database's functions. Uncomment those you want."
    yield f"Add your own tools to any YAML file in {shown}, and run: python -m codegen"
    user = " --user ID" * bool(spec.keys() & {"identity", "caller"})
    claims = "".join(f" --claim {claim}=…" for name, claim in found.caller.items() if name not in ("id", "roles"))
    yield f"With DATABASE_URL set, check the spec: python -m {package} verify"
    yield f"See what a caller may reach: python -m {package} access{user}{claims}"


def _who_calls(found: Found, whole: JsonObject) -> JsonObject:
    """The keys that say who is calling, unless the spec has them."""
    if "caller" in whole:
        return {}
    has_tenants = any(isinstance(table.get("owner"), dict) for table in found.tables.values())
    if found.caller or has_tenants or "row_security" in found.database:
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
