"""Opening the workspace that a call names, and tidying up after a server that was killed."""

import contextlib
import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from codegen.runtime import Call, SyncCall, ToolError
from codeplane import transaction
from codeplane.testing.checks import configured_checks
from codeplane.workspace import Workspace

_log = logging.getLogger(__name__)


def open_workspace(call: Call | SyncCall, repo_path: str | None, limit: int | None = None) -> Workspace:
    workspace = _open(call.settings, repo_path)
    state_dir = call.settings["state_dir"]
    return replace(workspace, limit=limit, caller=call.caller, call_id=call.request_id, state_dir=state_dir)


def _open(settings: Mapping[str, Any], repo_path: str | None) -> Workspace:
    """The workspace, once any batch of edits that is under way has ended or been undone."""
    workspace = Workspace.open(
        repo_path or ".",
        root=settings["root"],
        reply_bytes=settings["max_reply_bytes"],
        timeout=settings["git_timeout"],
    )
    transaction.recover(workspace)
    return workspace


def start(settings: Mapping[str, Any]) -> None:
    configured_checks(settings["checks"])  # A mistake in this setting stops the server now, not a call later.
    _recover(settings)


def _recover(settings: Mapping[str, Any]) -> None:
    """Undo unfinished edits in the root and the repositories just below it. Deeper ones wait for their first call."""
    folders = ["."]
    with contextlib.suppress(OSError):
        folders += [marker.parent.name for marker in settings["root"].glob("*/.git")]
    for folder in folders:
        try:
            _open(settings, folder)
        except (ToolError, OSError) as error:
            _log.warning("Could not check %s for an unfinished edit: %s", folder, error)
