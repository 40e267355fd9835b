"""A kernel's scratch folder, and the packages that it has loaded."""

import importlib
import os
import shutil
import sys
import tempfile
import weakref
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .. import ir
from ..emit.rendering import Tidied, render
from ..output import compare, update
from ..project import Project
from ..runtime.client import BaseClient, ClientHandle
from ..runtime.toolset import Toolset
from .reloading import loaded_toolsets, reload
from .scratch import Policy

# A form follows when a magic replaces its client.
open_forms: weakref.WeakSet[Any] = weakref.WeakSet()


@dataclass(frozen=True)
class Place:
    """The project around the kernel's current folder, and how its packages are imported."""

    project: Project
    root: Path
    prefix: tuple[str, ...]

    @classmethod
    def enter(cls) -> "Place":
        """Find the project, and put it first on the path, so that its packages win over installed ones."""
        project = Project.find()
        out = project.out.resolve()
        root = Path(os.path.commonpath([Path.cwd().resolve(), project.specs.resolve().parent]))
        # A project with a `src` folder on the path imports its packages from there.
        bases = [root, *(path for entry in sys.path if (path := Path(entry).resolve()).is_relative_to(root))]
        base = max((each for each in bases if each in out.parents), key=lambda p: len(p.parts), default=out.parent)
        first = list(dict.fromkeys([str(base), str(root)]))
        sys.path[:] = [*first, *(entry for entry in sys.path if entry not in first)]
        return cls(project, root, () if out == root else out.relative_to(base).parts)

    def package(self, name: str) -> str:
        return ".".join([*self.prefix, name])

    def shown(self, path: Path) -> str:
        """A path that means the same on any machine, since outputs are saved with the notebook."""
        return Path(os.path.relpath(path.resolve(), self.root)).as_posix()


class Workspace:
    """From its making on, a tool set in this process uses a scratch database unless `configure` names another."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names
        self._scratch = tempfile.TemporaryDirectory(prefix="toolspec-", ignore_cleanup_errors=True)
        self._versions: dict[str, Path] = {}
        self._tidied: Tidied = {}
        self._unsaved: dict[str, ir.Package] = {}
        # For each package, the `--database` of the magic that last loaded it.
        self._databases: dict[str, str | None] = {}
        # For each client, the cell whose `--user` it has.
        self._user_cells: dict[str, str | None] = {}
        self.cell_id: str | None = None
        self.blank_lines = 0
        self.folder = Path(self._scratch.name).resolve()
        Toolset.scratch_folder = self.folder
        for toolset in loaded_toolsets().values():
            toolset.close()

    def load_cell(self, package: ir.Package, place: Place, policy: Policy, *, saved: bool) -> None:
        """Generate and load a package under the name that it will have once its spec is saved."""
        name = place.package(package.name)
        # A folder for each version, so that the old one is whole if the new one is refused.
        version = Path(tempfile.mkdtemp(dir=self.folder))
        out = version.joinpath(*place.prefix)
        try:
            update(render([package], with_tests=False, tidied=self._tidied), out)
            self._provide_parent(place)
            self.load(name, out / package.name, place, policy)
        except BaseException:
            shutil.rmtree(version, ignore_errors=True)
            raise
        toolset = loaded_toolsets()[name]
        if toolset.upstream is not None:
            # Its command starts in the project, as it will once saved, and not beside the scratch package.
            toolset.upstream = replace(toolset.upstream, directory=str(place.root / toolset.upstream.directory))
        self._versions[name] = version
        if not saved:
            self._unsaved[name] = package

    def load(self, package: str, folder: Path, place: Place, policy: Policy | None) -> None:
        """With no `policy`, as when a magic names only other specs, the package stays on the database that it has."""
        earlier, before = self._databases.get(package), _named_database(package)
        chosen = policy or Policy(database=earlier if earlier == before else None)
        reload(package, folder, place.root, self._names, lambda toolset: chosen.apply(toolset, earlier))
        self._databases[package] = chosen.database
        if before is not None and _named_database(package) is None:
            print(f"{folder.name} no longer uses the real database. Give the magic --database to go on with that.")
        self._unsaved.pop(package, None)
        if package in self._versions:
            shutil.rmtree(self._versions.pop(package), ignore_errors=True)

    def bind(
        self, name: str, place: Place, user: str | None, claims: dict[str, object]
    ) -> tuple[ClientHandle, list[str]]:
        """Put a client in the notebook under the spec's name, and give it with the notices that go with that.

        Without `user`, a client that is there already stays, unless this very cell had named its user before.
        """
        kind = importlib.import_module(f"{place.package(name)}.client").Client
        old = self._names.get(name)
        notices: list[str] = []
        is_user_removed = user is None and self.cell_id is not None and self._user_cells.get(name) == self.cell_id
        if user is not None or is_user_removed:
            self._user_cells[name] = None if is_user_removed else self.cell_id
        if isinstance(old, BaseClient) and type(old) is kind:
            handle = ClientHandle(old)
            if not is_user_removed and (user, claims) in ((None, {}), (handle.user, handle.claims)):
                return handle, notices
            if not handle.is_in_process:
                notices.append(f"{name} was a client of a server. It now runs the tools in this kernel.")
        elif name in self._names:
            notices.append(f"Your variable {name}, of type {type(old).__name__}, was replaced by the spec's client.")
        client: BaseClient = kind(user=user, claims=claims)
        self._names[name] = client
        for form in list(open_forms):
            form.follow(old, client)
        return ClientHandle(client), notices

    def has_unsaved_edits(self, package: str, folder: Path) -> bool:
        """Whether a cell's version of the package is loaded, and differs from the one in the project's folder."""
        return package in self._unsaved and bool(compare(render([self._unsaved[package]]), folder.parent, only=()))

    def note_cell(self, cell: Any) -> None:
        """IPython calls this before it runs a cell. It drops a cell's leading blank lines before a magic sees it."""
        text = cell.raw_cell or ""
        self.cell_id = cell.cell_id
        self.blank_lines = text[: len(text) - len(text.lstrip())].count("\n")

    def is_free(self, name: str) -> bool:
        """Whether binding the name would replace nothing of the user's."""
        return name not in self._names or isinstance(self._names[name], BaseClient)

    def _provide_parent(self, place: Place) -> None:
        """In a project that has never been generated, the folder of packages doesn't exist yet."""
        stand_in = self.folder / "parents"
        stand_in.joinpath(*place.prefix).mkdir(parents=True, exist_ok=True)
        if str(stand_in) not in sys.path:
            sys.path.append(str(stand_in))


def _named_database(package: str) -> str | None:
    toolset = loaded_toolsets().get(package)
    return None if toolset is None else toolset.configuration["database_url"]
