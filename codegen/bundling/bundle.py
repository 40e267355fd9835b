"""Gather a bundle's files, and write them."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import ir
from ..emit.rendering import MARK, render, render_folder
from ..problems import ProjectError
from ..project import Project
from ..runtime.db import engines
from ..runtime.toolset import BUNDLE_MARK
from .requirements import extra_requirements, requirements
from .user_code import UserCode, find_user_code

_CODEGEN = Path(__file__).parents[1]
# Hidden files hold secrets, as `.env` does, and a database file holds users' data.
_LEFT_OUT = shutil.ignore_patterns(".*", "__pycache__", "node_modules", "*.db", "*.db-*", "*.sqlite", "*.sqlite3")


@dataclass(frozen=True)
class Bundle:
    module: str
    """What `python -m` runs."""
    texts: dict[str, str]
    """The files that are rendered, by their path in the bundle."""
    code: UserCode
    files: dict[str, Path]
    """The files that resources serve, by their path from the project's folder."""
    warnings: list[str]


def plan_bundle(project: Project, name: str, more_requirements: Sequence[str] = ()) -> Bundle:
    """The bundle of one spec. Its package is rendered afresh, so it can't be stale."""
    packages = {package.name: package for package in project.packages()}
    if name not in packages:
        raise ProjectError(f"There is no spec named {name}; {project.specs} has {', '.join(packages) or 'none'}")
    root, parent = _import_root(project.out.resolve())
    roots = [root, Path.cwd().resolve(), project.specs.resolve().parent]
    included, code = _with_user_code(packages, name, roots, parent)
    folder = f"src/{parent.replace('.', '/')}"
    rendered = render(included, with_tests=False)
    texts = {f"{folder}/{path}": text for path, text in rendered.items() if path.split("/")[1] != "evals.py"}
    module, version = f"{parent}.{name}", packages[name].server.version
    context = {
        "package": packages[name],
        "module": module,
        "can_be_a_file": engines.can_be_a_file,
        # Under the spec's bare name, pip could take it for a library that the server needs.
        "distribution": f"{name.replace('_', '-')}-server",
        "version": version if re.fullmatch(r"[0-9]+(\.[0-9]+)*", version) else "0",
        "requirements": [*requirements(included, code), *more_requirements],
        "otel": extra_requirements("otel"),
        "python": f"{sys.version_info.major}.{sys.version_info.minor}",
    }
    header = f"# {MARK} {name}. Do not edit: run `python -m codegen bundle` again.\n"
    texts |= {path: header + text for path, text in render_folder("bundle", context).items()}
    texts |= {f"{folder}/{package.name}/{BUNDLE_MARK}": header for package in included}
    texts["src/codegen/__init__.py"] = '"""Toolspec\'s runtime, without the generator."""\n'
    return Bundle(module, texts, code, _served_files(included, root), list(_warnings(packages[name], code)))


def write_bundle(bundle: Bundle, folder: Path) -> None:
    """Write into a new or empty folder, or replace an earlier bundle's files. Others in the folder stay."""
    _check_target(bundle, folder.resolve())
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".bundling-") as scratch:
        new = Path(scratch, "new")
        shutil.copytree(_CODEGEN / "runtime", new / "src/codegen/runtime", ignore=_LEFT_OUT)
        shutil.rmtree(new / "src/codegen/runtime/testing")
        (new / "src/codegen/runtime/commands/eval.py").unlink()  # It needs `testing`.
        for source in bundle.code.sources.values():
            if source.is_dir():
                shutil.copytree(source, new / "src" / source.name, ignore=_LEFT_OUT)
            else:
                shutil.copy(source, new / "src")
        for path, source in bundle.files.items():
            (new / "src" / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, new / "src" / path)
        # The user's package may hold the generated ones, of which only those that were rendered belong here.
        shutil.rmtree(new.joinpath("src", *bundle.module.split(".")[:-1]), ignore_errors=True)
        for path, text in bundle.texts.items():
            (new / path).parent.mkdir(parents=True, exist_ok=True)
            (new / path).write_bytes(text.encode())
        if (folder / "src").exists():
            (folder / "src").rename(Path(scratch, "old"))
        for entry in new.iterdir():
            entry.replace(folder / entry.name)


def _check_target(bundle: Bundle, folder: Path) -> None:
    for source in [_CODEGEN, *bundle.code.sources.values()]:
        if folder.is_relative_to(source) or source.is_relative_to(folder / "src"):
            raise ProjectError(f"{folder} overlaps {source}, which is to be copied into it; choose another folder")
    manifest = folder / "pyproject.toml"
    is_bundle = manifest.is_file() and manifest.read_bytes().startswith(f"# {MARK}".encode())
    if folder.exists() and not is_bundle and any(folder.iterdir()):
        raise ProjectError(f"{folder} holds other files than a bundle; choose a new or empty folder")


def _import_root(out: Path) -> tuple[Path, str]:
    """The folder from which the generated packages are imported, and their parent's import name."""
    root = out.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    return root, ".".join(out.relative_to(root).parts)


def _with_user_code(
    packages: dict[str, ir.Package], name: str, roots: list[Path], parent: str
) -> tuple[list[ir.Package], UserCode]:
    """The spec's package and its handlers. A handler that imports another package brings that one's too."""
    names = {name}
    while True:
        included = [packages[each] for each in sorted(names)]
        modules = {path.partition(":")[0] for package in included for path in _import_paths(package) if path}
        code = find_user_code(modules, roots, parent)
        imported = {module.removeprefix(f"{parent}.").partition(".")[0] for module in code.generated} & packages.keys()
        if imported <= names:
            return included, code
        names |= imported


def _served_files(packages: Sequence[ir.Package], root: Path) -> dict[str, Path]:
    files = {}
    for body in (body for package in packages for body in package.bodies if isinstance(body, ir.FileBody)):
        if Path(body.file).is_absolute() or ".." in Path(body.file).parts:
            raise ProjectError(f"A resource serves {body.file}, which can't be bundled; move it inside {root}")
        if not (root / body.file).is_file():
            raise ProjectError(f"A resource serves {body.file}, but {root} has no such file")
        files[body.file] = root / body.file
    return files


def _import_paths(package: ir.Package) -> Iterator[str | None]:
    """Each place where a spec can name a Python object."""
    yield package.server.on_start
    yield package.sessions.store if package.sessions else None
    yield package.api.credentials if package.api else None
    for tool in package.served:
        yield from (tool.policy.before, tool.policy.after)
        yield from (body.handler for body in ir.find(tool.body, ir.Handler))


def _warnings(package: ir.Package, code: UserCode) -> Iterator[str]:
    for module in sorted(code.not_found):
        yield f"a handler imports {module}, which is not installed; if the server needs it, add it with --with"
    if package.upstream is not None and package.upstream.command:
        yield f"the upstream's command, {package.upstream.command[0]}, is not in the bundle; install it beside it"
