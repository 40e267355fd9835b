"""Import a document as a folder of spec files, or bring such a folder up to date."""

import dataclasses
from collections.abc import Mapping

from ...json_schema.keywords import JsonObject
from ...problems import ProjectError
from ...project import Project
from ...runtime.rest.auth import variables
from ...runtime.rest.settings import BASE_URL, BASE_URL_RULE
from ..changes import describe_changes
from ..install import REFRESH, Imported, InvalidSpec, Mode, check_spec, install, require_free_name
from ..merging import Entries, Merged, entries_of
from ..record import Record, read_record, record_path, recorded_source
from ..spec_files import SpecFiles, read_spec_files, top_level
from . import pinning
from .document import Document, Unsupported, mapping
from .links import follow_operations
from .operations import list_operations
from .refreshing import Refresh
from .sources import Source
from .spec import HEAD_FILE, Choices, ImportedSpec, Taken, build_spec

_IMPORTED_KEYS = {"spec", "name", "server", "lenient", "strict", "api", "tools", "types"}


def import_openapi(project: Project, name: str, source: Source, choices: Choices, mode: Mode = REFRESH) -> Imported:
    """With `force`, the API's part of the spec is written afresh, and only what it takes from the caller is kept."""
    if choices.base_url is not None and not (variables(choices.base_url) or BASE_URL.fullmatch(choices.base_url)):
        raise ProjectError(f"--base-url must be {BASE_URL_RULE}")
    folder = project.specs / name
    require_free_name(project, name, folder)
    existing, record = read_spec_files(folder), read_record(folder)
    whole = top_level(existing)
    if record and not existing:
        record = Record(choices=record.choices)  # The spec's files were removed to start afresh.
    if record is None and "api" in whole and not mode.force:
        raise ProjectError(
            f"{folder} has an `api` already, without a readable {record_path(folder).name} that tells which tools "
            "were edited. Choose another --name, or replace its `api` and its `http` tools with --force."
        )
    kept, record = _without_api(existing, whole, record) if mode.force else (existing, record or Record())
    document = Document(source)
    in_effect = _with_earlier(choices, Choices(**record.choices))
    refresh = _read_document(name, document, choices, in_effect, record, top_level(kept) if mode.force else whole)
    refresh = dataclasses.replace(refresh, keep=mode.keep)
    if "base_url" not in (api := refresh.imported.files[HEAD_FILE]["api"]):
        # A document that was fetched has a server, though the same document in a file may have none.
        own, variable = mapping(whole.get("api")).get("base_url"), f"{name.upper()}_BASE_URL"
        api["base_url"] = record.base.get("api", {}).get("base_url") or own or f"${{{variable}}}"
        if own in (None, f"${{{variable}}}"):
            document.warnings.append(f"api: the document names no server; give --base-url, or set {variable}")
    paths = [key.partition(" ")[2] for key in (*refresh.imported.names, *record.names)]
    from_caller = pinning.callers_values(whole, paths)

    def attempt() -> tuple[dict[str, str], Merged, list[str], list[str]]:
        spec = SpecFiles(kept)
        base = refresh.upgrade(spec)
        before = spec.whole()
        _add_head(spec, refresh.imported.files[HEAD_FILE], choices, base)
        merged = refresh.merge_into(spec, base)
        if pins := mapping(mapping(whole.get("api")).get("pin")) | dict(choices.pins):
            spec.put("api", "pin", pins, spec.file_of("api") or HEAD_FILE)
        pinned = pinning.callers_values({"api": {"pin": pins}, "tools": spec.entries("tools")}, paths)
        notes = pinning.pin_new_parameters(spec, before, pinned | from_caller)
        notes += pinning.lost_pins(whole, spec.whole())
        changes = describe_changes(whole if mode.force else before, spec.whole()) if existing else []
        return spec.texts(), merged, changes, notes

    texts, merged, changes, notes = attempt()
    try:
        package = check_spec({folder / file: text for file, text in texts.items()}, is_folder=True)
    except InvalidSpec as error:
        refresh = _without_refused(refresh, error, mapping(top_level(kept).get("tools")), document.warnings)
        texts, merged, changes, notes = attempt()
        package = check_spec({folder / file: text for file, text in texts.items()}, is_folder=True)
    record = Record(
        source=recorded_source(project, source.location),
        choices={key: value for key, value in dataclasses.asdict(in_effect).items() if value},
        names=refresh.imported.names,
        ids={key: label for key, label in refresh.imported.ids.items() if label != key},
        base=merged.base,
    )
    files = {folder / file: texts.get(file) for file in texts | existing if texts.get(file) != existing.get(file)}
    imported = install(project, package, files | {record_path(folder): record.text()}, check=mode.check)
    named = variables(str([refresh.imported.files[HEAD_FILE]["api"].get(key) for key in ("headers", "auth")]))
    notes += [f"Credentials are read from these variables, if they are set: {', '.join(named)}"] if named else []
    return dataclasses.replace(
        imported,
        written=[folder, project.out / name],
        warnings=document.warnings,
        notes=notes,
        changes=changes,
        drift=merged.drift,
    )


def _read_document(
    name: str, document: Document, given: Choices, choices: Choices, record: Record, spec: JsonObject
) -> Refresh:
    recorded_types = {*record.base.get("types", ()), *record.digests.get("types", ())}
    taken = Taken(mapping(spec.get("tools")).keys(), mapping(spec.get("types")).keys() - recorded_types)
    try:
        operations = list_operations(document)
        followed = follow_operations(record, operations)
        names = {now: record.names[key] for key, now in followed.items()}
        imported = build_spec(name, document, operations, choices, given, names, taken)
    except Unsupported as error:
        raise ProjectError(f"{document.source.root} can't be imported: {error}") from None
    except RecursionError:
        raise ProjectError(f"{document.source.root} can't be imported: its schemas are nested too deeply") from None
    entries = entries_of(imported.files)
    pinning.require_matches(given.pins, entries["tools"], entries.get("types", {}))
    return Refresh(record, followed, imported)


def _add_head(spec: SpecFiles, head: JsonObject, given: Choices, base: Entries) -> None:
    """Add the keys that imported tools need, and let the flags that were given replace the spec's own values."""
    if spec.file_of("api") is None:
        is_new = not spec.whole()
        spec.add_keys(HEAD_FILE, {key: head[key] for key in head if key != "api" and (is_new or key != "server")})
    if claims := pinning.claims_named([*given.pins.values(), *given.headers.values()]):
        spec.add_keys(spec.file_of("api") or HEAD_FILE, {"caller": claims})
    api, recorded = spec.entries("api"), base.setdefault("api", {})
    if given.base_url:
        spec.put("api", "base_url", given.base_url, spec.file_of("api") or HEAD_FILE)
        recorded["base_url"] = given.base_url
    if given.headers:
        own = {
            key: value
            for key, value in mapping(api.get("headers")).items()
            if key not in mapping(recorded.get("headers"))
        }
        spec.put("api", "headers", own | dict(given.headers), spec.file_of("api") or HEAD_FILE)
        recorded["headers"] = dict(given.headers)


def _without_refused(refresh: Refresh, error: InvalidSpec, tools: JsonObject, warnings: list[str]) -> Refresh:
    """One operation that the language refuses must not cost the others their tools."""
    refused = dict(error.problems)
    imported: ImportedSpec = refresh.imported
    new = {key: name for key, name in imported.names.items() if name in refused and name not in tools}
    if not refused.keys() <= {*new.values(), *tools} or len(new) == len(imported.names):
        raise error
    warnings += [f"{key} is left out: {refused[name]}" for key, name in new.items()]
    return dataclasses.replace(refresh, imported=imported.without(new.values()), refused=refused)


def _without_api(texts: Mapping[str, str], whole: JsonObject, record: Record | None) -> tuple[dict[str, str], Record]:
    """What `--force` leaves of a spec, and a record by which the API's types are replaced."""
    tools = {name: mapping(tool) for name, tool in mapping(whole.get("tools")).items()}
    if all("http" in tool for tool in tools.values()) and whole.keys() <= _IMPORTED_KEYS:
        return {}, Record()
    spec = SpecFiles(texts)
    for name, tool in tools.items():
        if "http" in tool and (record is None or "operation" in tool or name in record.digests.get("tools", ())):
            spec.remove("tools", name)
    for key in spec.entries("api"):
        spec.remove("api", key)
    recorded = {*record.base.get("types", ()), *record.digests.get("types", ())} if record else set()
    return spec.texts(), Record(base={"types": {k: v for k, v in spec.entries("types").items() if k in recorded}})


def _with_earlier(given: Choices, earlier: Choices) -> Choices:
    """A flag that is left out keeps its value, so that a spec never falls back to the document's own server.

    Pins are not recorded: they are the spec's own once they are written.
    """
    selection = given if given.include or given.exclude else earlier
    return Choices(
        given.base_url or earlier.base_url,
        given.headers or earlier.headers,
        selection.include,
        selection.exclude,
        given.outputs or earlier.outputs,
    )
