"""The status_get tool."""

import shutil
import time
from importlib import metadata

from codegen.runtime import SyncCall
from codeplane.git import GitOps
from codeplane.handlers.startup import open_workspace
from codeplane.index.grammars import GRAMMARS
from codeplane.index.python.mirror import find_pyrefly
from codeplane.index.symbols import SymbolIndex
from codeplane.process import Running, environment
from codeplane.projects import Projects
from codeplane.text import shown
from codeplane.workspace import Workspace
from generated.codeplane import models

_STARTED = time.monotonic()
_EXTRA = "pip install 'toolspec[codeplane]'"


def get(args: models.StatusGetInput, call: SyncCall) -> models.ServerStatus:
    workspace = open_workspace(call, args.repo_path)
    git = _git_version(workspace)
    packages = ["tree_sitter", *sorted({grammar.wheel for grammar in GRAMMARS.values()})]
    files, symbols = SymbolIndex(workspace.top).size()
    return models.ServerStatus(
        version=_version("toolspec") or "unknown",
        uptime_seconds=round(time.monotonic() - _STARTED, 1),
        root=shown(str(call.settings["root"])),
        max_reply_bytes=workspace.reply_bytes,
        repository=_repository(workspace) if git and workspace.git_dir else None,
        index=models.IndexState(files=files, symbols=symbols),
        engines=[
            _engine("git", git, "Install git 2.30 or later"),
            *(_engine(package.replace("_", "-"), _version(package), _EXTRA) for package in packages),
            _engine("pyrefly", find_pyrefly(), _EXTRA),
            _engine(
                "python",
                Projects(workspace).interpreter(workspace.focus, call.settings["python"]),
                "Name one with --python",
            ),
        ],
    )


def _repository(workspace: Workspace) -> models.RepositorySummary:
    status = GitOps(workspace).status(include_untracked=False)
    path = shown(str(workspace.top))
    return models.RepositorySummary(path=path, branch=status.branch, head=status.head, operation=status.operation)


def _engine(name: str, detail: str | None, remedy: str) -> models.Engine:
    return models.Engine(name=name, found=detail is not None, detail=shown(detail or remedy))


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _git_version(workspace: Workspace) -> str | None:
    if not shutil.which("git"):
        return None
    with Running(["git", "--version"], workspace.top, environment(), workspace.timeout) as running:
        return shown(b"".join(running.chunks())).strip().removeprefix("git version ")
