"""search_code and the file_* tools."""

from codegen.runtime import Call, InvalidInput, Page
from codeplane import index
from codeplane.cancellation import cancellable
from codeplane.handlers.startup import open_workspace
from codeplane.mutation import Editor
from codeplane.undo import undo
from generated.codeplane import models


@cancellable
def search(args: models.SearchCodeInput, call: Call) -> Page[models.Match]:
    return index.search(
        open_workspace(call, args.repo_path),
        args.query,
        args.mode,
        paths=args.paths,
        glob=args.glob,
        ignore_case=args.ignore_case,
        context_lines=args.context_lines,
        limit=args.limit,
        cursor=args.cursor,
        python=call.settings["python"],
    )


@cancellable
def read(args: models.FileReadInput, call: Call) -> models.FileContents:
    workspace = open_workspace(call, args.repo_path, args.limit)
    return index.read_files(
        workspace,
        args.paths,
        ranges=args.ranges,
        symbol=args.symbol,
        sides=args.conflict_sides,
        encoding=args.encoding,
        cursor=args.cursor,
    )


@cancellable
def map_files(args: models.FileMapInput, call: Call) -> models.FileMap:
    return index.map_files(
        open_workspace(call, args.repo_path),
        args.path,
        depth=args.depth,
        include_symbols=args.include_symbols,
        glob=args.glob,
        limit=args.limit,
        cursor=args.cursor,
    )


@cancellable
def edit(args: models.FileEditInput, call: Call) -> models.EditResult:
    workspace = open_workspace(call, args.repo_path, args.limit)
    if args.undo and not (args.edits or args.cursor):
        return undo(workspace, args.undo, dry_run=args.dry_run)
    if args.undo or not args.edits:
        raise InvalidInput("Give either edits or undo.")
    return Editor(workspace).edit(args.edits, dry_run=args.dry_run, cursor=args.cursor)
