"""Import a tool list as one spec file. Its tools forward to their server, or get handlers to fill in."""

import dataclasses
from pathlib import Path

from ...emit.rendering import render_handlers
from ...json_schema.keywords import JsonObject
from ...problems import ProjectError
from ...project import Project
from ...runtime.mcp.upstream import Upstream
from ..changes import describe_changes
from ..install import REFRESH, Imported, Mode, check_spec, install, require_free_name
from ..merging import Entries, entries_of, merge
from ..record import Record, read_record, record_path
from ..spec_files import SpecFiles, read_spec_files
from .spec import build_spec, handlers_module
from .tool_list import ToolList


def spec_path(project: Project, name: str, mode: Mode) -> Path:
    """Where the spec goes. Raises ProjectError if that would replace one unasked, or repeat another's name."""
    path = project.specs / f"{name}.yaml"
    if path.exists() and not (mode.force or mode.check or read_record(path)):
        raise ProjectError(f"{path} exists already. Choose another --name, or replace it with --force.")
    require_free_name(project, name, path)
    return path


def import_tools(
    project: Project,
    path: Path,
    tool_list: ToolList,
    upstream: Upstream | None = None,
    mode: Mode = REFRESH,
    origin: Record | None = None,
) -> Imported:
    """Write or refresh the spec at `path`, whose stem is its name. `origin` has the source and flags to record."""
    name, folder = path.stem, project.out.resolve().name
    if upstream is None and not folder.isidentifier():
        raise ProjectError(f"Handlers import their models from {project.out}, so its name must be fit for Python")
    existing = {} if mode.force else read_spec_files(path)
    spec, imported = SpecFiles(existing), build_spec(name, tool_list, upstream)
    before, record = spec.whole(), read_record(path)
    # A spec without a record can only be checked, and every difference then counts.
    base = {} if not existing else record.base if record else entries_of({path.name: before})
    if not existing:
        spec.add_keys(path.name, imported)
    else:
        imported, base = _under_own_names(imported, base, spec.entries("tools"))
    merged = merge(spec, {path.name: imported}, base, keep=mode.keep)
    files = {path: spec.texts()[path.name]}
    package = check_spec(files, is_folder=False)
    changes = describe_changes(before, spec.whole()) if existing else []
    files[record_path(path)] = (origin or Record()).model_copy(update={"base": merged.base}).text()
    handlers = project.out.parent / f"{handlers_module(name)}.py"
    if upstream is None and not handlers.exists():
        files[handlers] = render_handlers(package, f"{folder}.{name}")
    elif upstream is None and (changes or not existing):
        tool_list.warnings.append(f"{handlers} exists and is left as it is; add the handlers of any new tools to it")
    done = install(project, package, files, check=mode.check)
    return dataclasses.replace(done, warnings=tool_list.warnings, changes=changes, drift=merged.drift)


def _under_own_names(imported: JsonObject, base: Entries, ours: JsonObject) -> tuple[JsonObject, Entries]:
    """A tool that was renamed names the upstream's in `forward`, and follows that one."""
    theirs, earlier = dict(imported["tools"]), dict(base.get("tools", {}))
    for name, tool in ours.items():
        target = tool.get("forward") if isinstance(tool, dict) else None
        if isinstance(target, str) and target != name:
            if name not in earlier and target in earlier:
                earlier[name] = earlier[target]
            if target in imported["tools"]:
                theirs[name] = imported["tools"][target]
                earlier.setdefault(name, theirs[name])
                earlier.setdefault(target, theirs[name])
    return imported | {"tools": theirs}, base | {"tools": earlier}
