"""The git_* tools. With a cursor, a tool that writes only gives the next page of the status that it returned."""

from codegen.runtime import Call, Page, SyncCall
from codeplane.cancellation import cancellable
from codeplane.git import GitOps
from codeplane.handlers.startup import open_workspace
from generated.codeplane import models


def _git(call: Call | SyncCall, repo_path: str | None, limit: int | None = None) -> GitOps:
    return GitOps(open_workspace(call, repo_path, limit))


@cancellable
def status(args: models.GitStatusInput, call: Call) -> models.RepoStatus:
    return _git(call, args.repo_path, args.limit).status(
        include_untracked=args.include_untracked, paths=args.paths, cursor=args.cursor
    )


@cancellable
def diff(args: models.GitDiffInput, call: Call) -> dict[str, object]:
    result = _git(call, args.repo_path, args.limit).diff(
        args.ref,
        staged=args.staged,
        paths=args.paths,
        context_lines=args.context_lines,
        summary_only=args.summary_only,
        include_untracked=args.include_untracked,
        cursor=args.cursor,
    )
    # The dispatcher would drop each file's empty fields too, but only after failing them against the schema.
    return result.model_dump(exclude_none=True)


@cancellable
def log(args: models.GitLogInput, call: Call) -> Page[models.Commit]:
    return _git(call, args.repo_path).log(
        args.ref,
        paths=args.paths,
        author=args.author,
        query=args.query,
        since=args.since,
        until=args.until,
        follow=args.follow,
        changed_text=args.changed_text,
        reflog=args.reflog,
        limit=args.limit,
        cursor=args.cursor,
    )


@cancellable
def show(args: models.GitShowInput, call: Call) -> models.CommitDetail:
    return _git(call, args.repo_path, args.limit).show(
        args.ref,
        paths=args.paths,
        path=args.path,
        message_only=args.message_only,
        context_lines=args.context_lines,
        cursor=args.cursor,
    )


@cancellable
def blame(args: models.GitBlameInput, call: Call) -> Page[models.BlameHunk]:
    return _git(call, args.repo_path).blame(
        args.path, args.ref, start_line=args.start_line, end_line=args.end_line, limit=args.limit, cursor=args.cursor
    )


def refs(args: models.GitRefsInput, call: SyncCall) -> Page[models.RefEntry]:
    return _git(call, args.repo_path).refs(args.kind, limit=args.limit, cursor=args.cursor)


@cancellable
def stage(args: models.GitStageInput, call: Call) -> models.RepoStatus:
    git = _git(call, args.repo_path, args.limit)
    if args.cursor:
        return git.status(cursor=args.cursor)
    return git.stage(args.paths, hunks=args.hunks, context_lines=args.context_lines)


@cancellable
def unstage(args: models.GitUnstageInput, call: Call) -> models.RepoStatus:
    git = _git(call, args.repo_path, args.limit)
    if args.cursor:
        return git.status(cursor=args.cursor)
    return git.unstage(args.paths, hunks=args.hunks, context_lines=args.context_lines)


@cancellable
def discard(args: models.GitDiscardInput, call: Call) -> models.RepoStatus:
    git = _git(call, args.repo_path, args.limit)
    if args.cursor:
        return git.status(cursor=args.cursor)
    return git.discard(args.paths, staged=args.staged, untracked=args.untracked, confirm=args.confirm)


@cancellable
def commit(args: models.GitCommitInput, call: Call) -> models.NewCommit:
    return _git(call, args.repo_path).commit(
        args.message, paths=args.paths, amend=args.amend, allow_empty=args.allow_empty, allow_markers=args.allow_markers
    )


@cancellable
def branch(args: models.GitBranchInput, call: Call) -> models.BranchChange:
    return _git(call, args.repo_path).branch(
        args.name, args.action, ref=args.ref, new_name=args.new_name, force=args.force
    )


@cancellable
def checkout(args: models.GitCheckoutInput, call: Call) -> models.RepoStatus:
    git = _git(call, args.repo_path, args.limit)
    if args.cursor:
        return git.status(cursor=args.cursor)
    return git.checkout(args.ref, create=args.create, start_point=args.start_point)


@cancellable
def reset(args: models.GitResetInput, call: Call) -> models.RepoStatus:
    git = _git(call, args.repo_path, args.limit)
    if args.cursor:
        return git.status(cursor=args.cursor)
    return git.reset(args.ref, args.mode, confirm=args.confirm)


@cancellable
def stash(args: models.GitStashInput, call: Call) -> models.Outcome:
    return _git(call, args.repo_path).stash(
        args.action,
        message=args.message,
        paths=args.paths,
        include_untracked=args.include_untracked,
        keep_index=args.keep_index,
        restore_index=args.restore_index,
        ref=args.ref,
        confirm=args.confirm,
    )


@cancellable
def merge(args: models.GitMergeInput, call: Call) -> models.Outcome:
    return _git(call, args.repo_path).merge(args.ref, message=args.message, fast_forward=args.fast_forward)


@cancellable
def rebase(args: models.GitRebaseInput, call: Call) -> models.Outcome:
    return _git(call, args.repo_path).rebase(args.ref, onto=args.onto, autosquash=args.autosquash)


@cancellable
def cherrypick(args: models.GitCherrypickInput, call: Call) -> models.Outcome:
    return _git(call, args.repo_path).cherrypick(args.ref, revert=args.revert, mainline=args.mainline)


@cancellable
def resolve(args: models.GitResolveInput, call: Call) -> models.Outcome:
    return _git(call, args.repo_path).resolve(
        args.action, paths=args.paths, take=args.take, allow_markers=args.allow_markers
    )


@cancellable
def fetch(args: models.GitFetchInput, call: Call) -> models.Fetched:
    return _git(call, args.repo_path).fetch(args.remote, prune=args.prune)


@cancellable
def push(args: models.GitPushInput, call: Call) -> models.Pushed:
    return _git(call, args.repo_path).push(
        args.remote,
        args.ref,
        remote_branch=args.remote_branch,
        set_upstream=args.set_upstream,
        force=args.force,
        expected_sha=args.expected_sha,
    )
