"""The checks that a repository or the server's settings declare. A caller names one, and never writes a command."""

import contextlib
import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from codegen.runtime import SetupError, ToolError
from codeplane.projects import Projects, folders_above, join
from codeplane.storage import read_state
from codeplane.text import shown
from codeplane.workspace import Workspace

_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_RULE = re.compile(r"^(\w[\w./ -]*?) *::?(?![:=])(?![^\n;#]*=)", re.MULTILINE)
_SETS_UP_RUNNER = re.compile(r"(?=.*(?:\b[A-Z_]+=|^node | --config\b| -c ))[^&|;]*")
_INCLUDE = re.compile(r"^-?include +(?:\$\(wildcard +)?([\w./* -]+)\)?\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Check:
    name: str
    command: tuple[str, ...]
    folder: str = "."
    # What a package script runs, for the listing.
    script: str | None = None
    # The arguments that `paths` replaces. None if the program takes no paths.
    targets: tuple[str, ...] | None = None
    # The argument that comes before `keyword`. None if the program takes no filter.
    filter_flag: str | None = None
    # The command that applies its fixes, in place of the one that only reports.
    fixing: tuple[str, ...] | None = None
    # Whether it starts Vitest or Jest, which can then be narrowed to some tests.
    runs_js_tests: bool = False
    # Whether any output means failure, whatever the exit status.
    lists_problems: bool = False


def _fixer(name: str, command: str, reporting: str, fixing: str, targets: tuple[str, ...] | None = (".",)) -> Check:
    words = command.split()
    return Check(name, (*words, *reporting.split()), targets=targets, fixing=(*words, *fixing.split()))


_RUFF = [
    _fixer("ruff", "ruff check --no-cache --output-format=concise", "--no-fix", "--fix"),
    _fixer("ruff:format", "ruff format --no-cache", "--check --output-format=concise", ""),
]
_MYPY = Check("mypy", ("mypy",), targets=(".",))
_PYRIGHT = Check("pyright", ("pyright",), targets=())
_PYREFLY = Check("pyrefly", ("pyrefly", "check", "--output-format=min-text"), targets=())
_FLAKE8 = Check("flake8", ("flake8",), targets=())
_ESLINT = _fixer("eslint", "eslint", "", "--fix")
_PRETTIER = _fixer("prettier", "prettier --ignore-unknown", "--check", "--write")
_BY_TOOL_TABLE = {
    "ruff": _RUFF,
    "black": [_fixer("black", "black", "--check", "")],
    "isort": [_fixer("isort", "isort", "--check-only", "")],
    **{check.name: [check] for check in (_MYPY, _PYRIGHT, _PYREFLY)},
}
_BY_PACKAGE = {
    "vitest": Check("vitest", ("vitest", "run"), runs_js_tests=True),
    "jest": Check("jest", ("jest",), runs_js_tests=True),
    "prettier": _PRETTIER,
    "eslint": _ESLINT,
}
_SCRIPT_SUFFIXES = ("js", "mjs", "cjs", "ts", "mts")
_BY_FILE = {
    "go.mod": [
        Check("go:test", ("go", "test", "-json"), targets=("./...",), filter_flag="-run"),
        Check("go:vet", ("go", "vet"), targets=("./...",)),
        replace(_fixer("go:fmt", "gofmt -l", "", "-w"), lists_problems=True),
    ],
    "Cargo.toml": [
        Check("cargo:test", ("cargo", "test", "--no-fail-fast", "--message-format=short"), filter_flag="--"),
        Check("cargo:check", ("cargo", "check", "--all-targets", "--message-format=short")),
        _fixer("cargo:clippy", "cargo clippy --all-targets --message-format=short", "", "--fix --allow-dirty", None),
        _fixer("cargo:fmt", "cargo fmt", "--check", "", None),
    ],
    "tsconfig.json": [Check("tsc", ("tsc", "--noEmit", "--pretty", "false"))],
    **{f"{name}.config.{suffix}": [check] for name, check in _BY_PACKAGE.items() for suffix in _SCRIPT_SUFFIXES},
    **{f".prettierrc{suffix}": [_PRETTIER] for suffix in ("", ".json", ".yaml", ".yml", ".js", ".cjs")},
    **{name: [_fixer("biome", "biome check", "", "--write")] for name in ("biome.json", "biome.jsonc")},
    **dict.fromkeys(("ruff.toml", ".ruff.toml"), _RUFF),
    **{name: [_MYPY] for name in ("mypy.ini", ".mypy.ini")},
    "pyrightconfig.json": [_PYRIGHT],
    "pyrefly.toml": [_PYREFLY],
    ".flake8": [_FLAKE8],
}
_READ = ("package.json", "pyproject.toml", "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini", *_MAKEFILES)


def configured_checks(setting: str | None) -> list[Check]:
    """Read the `checks` setting: a JSON object of names and commands. A command is split into words, with no shell."""
    try:
        commands = {
            name: shlex.split(each) if isinstance(each, str) else each
            for name, each in json.loads(setting or "{}").items()
        }
        if all(
            isinstance(words, list) and words and all(isinstance(word, str) for word in words)
            for words in commands.values()
        ):
            return [Check(name, tuple(words)) for name, words in commands.items()]
    except (ValueError, AttributeError):
        pass
    raise SetupError("""checks must be a JSON object of names and commands, such as '{"lint": "ruff check ."}'""")


def declared_checks(workspace: Workspace, files: Sequence[str]) -> tuple[list[Check], list[str]]:
    """The checks that these files declare, those of the top folder first, and a warning for each unreadable file."""
    projects = Projects(workspace)
    checks: dict[tuple[str, str], Check] = {}
    warnings = []
    wanted = (file for file in files if os.path.basename(file) in (*_BY_FILE, *_READ) and shown(file) == file)
    for file in sorted(wanted, key=lambda file: (file.count("/"), file)):
        folder = os.path.dirname(file) or "."
        try:
            for check in () if projects.is_installed(file) else _declared_in(workspace, file):
                checks.setdefault((folder, check.name), replace(check, folder=folder))
        except (ValueError, AttributeError, TypeError, ToolError) as error:
            warnings.append(f"The checks in {file} could not be read: {error}")
    return list(checks.values()), warnings


def _declared_in(workspace: Workspace, file: str) -> Iterator[Check]:
    folder, name = os.path.split(file)
    text = _text(workspace, file) if name in _READ else ""
    if not (workspace.top / file).exists():
        return
    if name == "package.json":
        locks = ((join(above, lock), tool) for above in folders_above(file)[1:] for lock, tool in _LOCK_FILES.items())
        manager = next((tool for lock, tool in locks if (workspace.top / lock).exists()), "npm")
        yield from _package_checks(json.loads(text), manager)
    elif name in _MAKEFILES:
        yield from (Check(f"make:{target}", ("make", target)) for target in _make_targets(workspace, folder, text))
    elif name == "pyproject.toml":
        tools: dict[str, Any] = tomllib.loads(text).get("tool", {})
        for tool in filter(tools.__contains__, _BY_TOOL_TABLE):
            yield from (
                [_mypy(lists_files=not {"files", "packages"}.isdisjoint(tools[tool]))]
                if tool == "mypy"
                else _BY_TOOL_TABLE[tool]
            )
    elif name in _READ:
        if re.search(r"^\[mypy\]", text, re.MULTILINE):
            yield _mypy(lists_files=bool(re.search(r"^(files|packages) *=", text, re.MULTILINE)))
        if re.search(r"^\[flake8\]", text, re.MULTILINE):
            yield _FLAKE8
    else:
        yield from _BY_FILE[name]


def _package_checks(package: dict[str, Any], manager: str) -> Iterator[Check]:
    scripts = {name: str(line) for name, line in package.get("scripts", {}).items() if not name.startswith("-")}
    runners = {name: _runners_of(scripts, name, set()) for name in scripts}
    for name, line in scripts.items():
        yield Check(f"npm:{name}", (manager, "run", name), script=line, runs_js_tests=bool(runners[name]))
    used = {*package, *package.get("dependencies", ()), *package.get("devDependencies", ())}
    for name, check in _BY_PACKAGE.items():
        # The runner may need the variables or the settings that the test script gives it.
        if name in runners.get("test", ()) and _SETS_UP_RUNNER.fullmatch(scripts["test"]):
            yield replace(check, command=(manager, "run", "test"), script=scripts["test"])
        elif name in used.union(*runners.values()):
            yield check


def _runners_of(scripts: dict[str, str], name: str, seen: set[str]) -> set[str]:
    """The test runners that a script starts, itself or through other scripts."""
    seen.add(name)
    called = re.findall(r"\b(?:npm|pnpm|yarn|bun) +(?:run +)?([\w:.-]+)", scripts[name])
    nested = (_runners_of(scripts, each, seen) for each in called if each in scripts and each not in seen)
    return set(re.findall(r"(?<![\w.:-])(vitest|jest)(?:\.m?js)?(?![\w./:-])", scripts[name])).union(*nested)


def _mypy(*, lists_files: bool) -> Check:
    return replace(_MYPY, targets=()) if lists_files else _MYPY


def _make_targets(workspace: Workspace, folder: str, text: str) -> list[str]:
    """Read from the text, since asking make would run the file's `$(shell …)` calls. Most file targets are left out."""
    for pattern in " ".join(_INCLUDE.findall(text)).split():
        with contextlib.suppress(ToolError, NotImplementedError):  # It is outside the folder served.
            text += "".join(
                f"\n{_text(workspace, str(file))}" for file in sorted((workspace.top / folder).glob(pattern))
            )
    phony = " ".join(re.findall(r"^\.PHONY *:(.*)", text, re.MULTILINE)).split()
    targets = " ".join(_RULE.findall(text)).split()
    return [each for each in targets if each[0] != "-" and (each in phony or not re.search(r"[./]", each))]


def _text(workspace: Workspace, file: str) -> str:
    state = read_state(workspace.top, workspace.real(file))
    return state.data.decode("utf-8-sig", "replace") if state else ""
