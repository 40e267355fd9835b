"""Which projects a call's tests are in, and which check a name means."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from codegen.runtime import InvalidInput, NotFound
from codeplane.git.program import Git
from codeplane.index.grammars import language_of
from codeplane.index.scan import list_files
from codeplane.process import missing_engine
from codeplane.projects import Projects, folders_above, is_test_file, is_within, join
from codeplane.testing.checks import Check, declared_checks
from codeplane.testing.javascript import RUNNERS
from codeplane.text import listing
from codeplane.workspace import Workspace

_PYTEST_SETTINGS = {
    "pytest.ini": b"",
    "pyproject.toml": b"[tool.pytest",
    "setup.cfg": b"[tool:pytest]",
    "tox.ini": b"[pytest]",
}


class Selection:
    def __init__(self, workspace: Workspace, configured: Sequence[Check]) -> None:
        self._workspace, self._configured = workspace, configured
        self.projects = Projects(workspace)

    @cached_property
    def files(self) -> list[str]:
        """Outside a repository, only those in the top folder."""
        if self._workspace.git_dir is None:
            return sorted(file.name for file in self._workspace.top.iterdir())
        return [file for file in list_files(Git(self._workspace)) if not self.projects.is_installed(file)]

    @property
    def has_python(self) -> bool:
        focus = self._workspace.focus
        return self._workspace.git_dir is None or any(
            file.endswith(".py") and is_within(file, focus) for file in self.files
        )

    def existing(self, path: str) -> str:
        file = self._workspace.relative(path)
        if not (self._workspace.top / file).exists():
            raise NotFound(f"There is no file or folder {path!r}.")
        return file

    def pytest_arguments(self, targets: Sequence[str] | None) -> dict[str, list[str]]:
        """For each project that holds some of the targets, the arguments that select them from its folder."""
        arguments: dict[str, list[str]] = defaultdict(list)
        for target in targets or [self._workspace.focus]:
            path, separator, test = target.partition("::")
            file = self.existing(path)
            project = self.projects.nearest(file)
            nested = self._nested_projects(file, project)
            for each in nested:
                arguments[each] += [
                    f"--ignore={_spelt_from(each, other)}"
                    for other in nested
                    if other != each and is_within(other, each)
                ]
            if not nested or any(self.projects.nearest(each) == project for each in self._test_files(file)):
                arguments[project] += [f"--ignore={_spelt_from(project, each)}" for each in nested]
                # With no path, pytest goes by the project's own `testpaths`.
                arguments[project] += (
                    [_spelt_from(project, file) + separator + test] if targets or file != project else []
                )
        return arguments

    def packages(self, project: str) -> list[str]:
        """The names of a project's top-level packages."""
        folders = {file.removesuffix("/__init__.py") for file in self.files if file.endswith("/__init__.py")}
        tops = (
            folder
            for folder in folders
            if folder.rpartition("/")[0] not in folders and self.projects.nearest(folder) == project
        )
        names = (folder.rpartition("/")[2] for folder in tops if not {"test", "tests"}.intersection(folder.split("/")))
        return sorted(filter(str.isidentifier, names))

    @cached_property
    def checks(self) -> tuple[list[Check], list[str]]:
        """Those in and around the folder that the caller named, and warnings. A configured one hides its namesake."""
        declared, warnings = declared_checks(self._workspace, self.files)
        focus, taken = self._workspace.focus, {check.name for check in self._configured}
        near = (each for each in declared if is_within(each.folder, focus) or is_within(focus, each.folder))
        return [*self._configured, *(each for each in near if each.folder != "." or each.name not in taken)], warnings

    def check(self, name: str, paths: Sequence[str]) -> Check:
        """A check by its listed name. Its folder or its runner may be left out, and the nearest one is then meant."""
        checks = self.checks[0]
        exact = [each for each in checks if name in (each.name, listed_name(each))]
        named = exact or [each for each in checks if each.name.partition(":")[2] == name]
        above = (
            [each for each in named if each.folder == folder]
            for folder in folders_above(paths[0] if paths else self._workspace.focus)
        )
        found = next(filter(None, above), named)
        if not found:
            raise NotFound(
                f"There is no check {name!r}. The checks are: {listing(list(map(listed_name, checks))) or 'none'}."
            )
        if len(found) > 1:
            raise InvalidInput(f"{name} may be {listing(list(map(listed_name, found)))}.", code="ambiguous")
        return found[0]

    def js_runner(self, targets: Sequence[str]) -> Check | None:
        """Vitest or Jest, if the targets hold scripts and no Python tests."""
        paths = [self.existing(target.partition("::")[0]) for target in targets] or [self._workspace.focus]
        files = [*paths, *(file for file in self.files if any(is_within(file, path) for path in paths))]
        scripts = [file for file in files if language_of(file) in ("JavaScript", "TypeScript")]
        if not scripts or any(is_test_file(file) or (file in paths and file.endswith(".py")) for file in files):
            return None
        runners = [check for check in self.checks[0] if check.name in RUNNERS]
        nearest = (
            next((check for folder in folders_above(path) for check in runners if check.folder == folder), None)
            for path in paths
        )
        found = set(nearest)
        if len(found) > 1:
            raise InvalidInput("These tests belong to several packages. Run each package's in a call of its own.")
        if found == {None} and set(paths) <= set(scripts):
            raise missing_engine("Vitest or Jest", "Name the script that runs these tests as check.")
        return found.pop()

    def _test_files(self, folder: str) -> list[str]:
        return [file for file in self.files if is_test_file(file) and is_within(file, folder)]

    def _nested_projects(self, folder: str, project: str) -> list[str]:
        """The projects with tests below a folder. A project with settings for pytest decides that for itself."""
        settings = ((self._workspace.top / project / name, mark) for name, mark in _PYTEST_SETTINGS.items())
        found = sorted({self.projects.nearest(file) for file in self._test_files(folder)} - {project})
        has_own = any(self.projects.nearest(file) == project for file in self._test_files(project))
        return [] if has_own and any(file.is_file() and mark in file.read_bytes() for file, mark in settings) else found


def listed_name(check: Check) -> str:
    return check.name if check.folder == "." else f"{check.folder}/{check.name}"


def _spelt_from(project: str, path: str) -> str:
    # The './' keeps pytest from reading an option, or a file of arguments ('@file').
    return "./" + join(".", path.removeprefix(project).lstrip("/") if project != "." else path)
