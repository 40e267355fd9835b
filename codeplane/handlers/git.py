"""The git_* tools."""

from codegen.runtime import Page, SyncCall
from codeplane.git import GitOps
from codeplane.handlers.startup import open_workspace
from generated.codeplane import models


def _git(call: SyncCall, repo_path: str | None) -> GitOps:
    return GitOps(open_workspace(call.settings, repo_path))


def status(args: models.GitStatusInput, call: SyncCall) -> models.RepoStatus:
    return _git(call, args.repo_path).status(
        include_untracked=args.include_untracked, paths=args.paths, cursor=args.cursor
    )


def diff(args: models.GitDiffInput, call: SyncCall) -> dict[str, object]:
    result = _git(call, args.repo_path).diff(
        args.ref,
        staged=args.staged,
        paths=args.paths,
        context_lines=args.context_lines,
        summary_only=args.summary_only,
        cursor=args.cursor,
    )
    # The dispatcher would drop each file's empty fields too, but only after failing them against the schema.
    return result.model_dump(exclude_none=True)


def log(args: models.GitLogInput, call: SyncCall) -> Page[models.Commit]:
    return _git(call, args.repo_path).log(
        args.ref,
        paths=args.paths,
        author=args.author,
        query=args.query,
        since=args.since,
        until=args.until,
        limit=args.limit,
        cursor=args.cursor,
    )


def show(args: models.GitShowInput, call: SyncCall) -> models.CommitDetail:
    return _git(call, args.repo_path).show(
        args.ref,
        paths=args.paths,
        path=args.path,
        message_only=args.message_only,
        context_lines=args.context_lines,
        cursor=args.cursor,
    )


def blame(args: models.GitBlameInput, call: SyncCall) -> Page[models.BlameHunk]:
    return _git(call, args.repo_path).blame(
        args.path, args.ref, start_line=args.start_line, end_line=args.end_line, limit=args.limit, cursor=args.cursor
    )


def refs(args: models.GitRefsInput, call: SyncCall) -> Page[models.RefEntry]:
    return _git(call, args.repo_path).refs(args.kind, limit=args.limit, cursor=args.cursor)


def stage(args: models.GitStageInput, call: SyncCall) -> models.RepoStatus:
    return _git(call, args.repo_path).stage(args.paths)


def unstage(args: models.GitUnstageInput, call: SyncCall) -> models.RepoStatus:
    return _git(call, args.repo_path).unstage(args.paths)


def discard(args: models.GitDiscardInput, call: SyncCall) -> models.RepoStatus:
    return _git(call, args.repo_path).discard(
        args.paths, staged=args.staged, untracked=args.untracked, confirm=args.confirm
    )


def commit(args: models.GitCommitInput, call: SyncCall) -> models.NewCommit:
    return _git(call, args.repo_path).commit(
        args.message, paths=args.paths, amend=args.amend, allow_empty=args.allow_empty
    )


def branch(args: models.GitBranchInput, call: SyncCall) -> models.BranchChange:
    return _git(call, args.repo_path).branch(
        args.name, args.action, ref=args.ref, new_name=args.new_name, force=args.force
    )


def checkout(args: models.GitCheckoutInput, call: SyncCall) -> models.RepoStatus:
    return _git(call, args.repo_path).checkout(args.ref, create=args.create, start_point=args.start_point)


def reset(args: models.GitResetInput, call: SyncCall) -> models.RepoStatus:
    return _git(call, args.repo_path).reset(args.ref, args.mode, confirm=args.confirm)


def stash(args: models.GitStashInput, call: SyncCall) -> models.Outcome:
    return _git(call, args.repo_path).stash(
        args.action,
        message=args.message,
        paths=args.paths,
        include_untracked=args.include_untracked,
        ref=args.ref,
        confirm=args.confirm,
    )


def merge(args: models.GitMergeInput, call: SyncCall) -> models.Outcome:
    return _git(call, args.repo_path).merge(args.ref, message=args.message, fast_forward=args.fast_forward)


def rebase(args: models.GitRebaseInput, call: SyncCall) -> models.Outcome:
    return _git(call, args.repo_path).rebase(args.ref, onto=args.onto, autosquash=args.autosquash)


def cherrypick(args: models.GitCherrypickInput, call: SyncCall) -> models.Outcome:
    return _git(call, args.repo_path).cherrypick(args.ref, revert=args.revert, mainline=args.mainline)


def resolve(args: models.GitResolveInput, call: SyncCall) -> models.Outcome:
    return _git(call, args.repo_path).resolve(
        args.action, paths=args.paths, take=args.take, allow_markers=args.allow_markers
    )


def fetch(args: models.GitFetchInput, call: SyncCall) -> models.Fetched:
    return _git(call, args.repo_path).fetch(args.remote, prune=args.prune)


def push(args: models.GitPushInput, call: SyncCall) -> models.Pushed:
    return _git(call, args.repo_path).push(
        args.remote,
        args.ref,
        remote_branch=args.remote_branch,
        set_upstream=args.set_upstream,
        force=args.force,
        expected_sha=args.expected_sha,
    )
