"""The refactor_* tools."""

from codegen.runtime import Call
from codeplane.cancellation import cancellable
from codeplane.handlers.startup import open_workspace
from codeplane.refactor import apply_preview, preview_move, preview_rename
from codeplane.refactor.previews import next_page
from generated.codeplane import models


@cancellable
def rename(args: models.RefactorRenameInput, call: Call) -> models.Refactoring:
    workspace = open_workspace(call, args.repo_path, args.limit)
    if args.cursor:
        return next_page(workspace, args.cursor, owner=call.caller)
    return preview_rename(
        workspace,
        args.symbol,
        args.new_name,
        path=args.path,
        line=args.line,
        owner=call.caller,
        python=call.settings["python"],
    )


@cancellable
def move(args: models.RefactorMoveInput, call: Call) -> models.Refactoring:
    workspace = open_workspace(call, args.repo_path, args.limit)
    if args.cursor:
        return next_page(workspace, args.cursor, owner=call.caller)
    return preview_move(workspace, args.path, args.destination, owner=call.caller, python=call.settings["python"])


@cancellable
def apply(args: models.RefactorApplyInput, call: Call) -> models.Refactoring:
    return apply_preview(
        open_workspace(call, args.repo_path, args.limit),
        args.preview_id,
        owner=call.caller,
        dry_run=args.dry_run,
        allow_problems=args.allow_problems,
        include_prose=args.include_prose,
        cursor=args.cursor,
        verify_with=args.verify,
        python=call.settings["python"],
        checks=call.settings["checks"],
        timeout_seconds=args.timeout_seconds,
    )
