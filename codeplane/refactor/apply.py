"""Applying a preview, if it is still what the same request would give."""

import contextlib
from collections.abc import Iterator

from codegen.runtime import Conflict, InvalidInput
from codeplane.cancellation import uncancellable
from codeplane.git.program import Git
from codeplane.keeping import Keeper, Record, undoable
from codeplane.refactor import previews
from codeplane.refactor.move import plan_move
from codeplane.refactor.previews import Preview
from codeplane.refactor.proof import Proof
from codeplane.refactor.rename import plan_rename
from codeplane.text import listing
from codeplane.transaction import Change, changed_since, commit, exclusive, verify
from codeplane.workspace import Place
from generated.codeplane.models import Refactoring


def apply_preview(
    place: Place,
    preview_id: str,
    *,
    owner: str | None = None,
    dry_run: bool = False,
    allow_problems: bool = False,
    include_prose: bool = False,
    cursor: str | None = None,
    verify_with: str | None = None,
    python: str | None = None,
    checks: str | None = None,
    timeout_seconds: float = 600,
) -> Refactoring:
    """Apply a preview that `owner` made. A dry run checks it and shows it, even after it has been applied.

    `verify_with` is "tests" or the name of a check. It is run before and after, and a new failure undoes the change.
    """
    if (cursor or include_prose) and not dry_run:
        raise InvalidInput("cursor and include_prose are for a dry run. Set dry_run, or leave them out.")
    if verify_with and dry_run:
        raise InvalidInput("verify has to apply the change, so it can't go with dry_run.")
    git = Git(place)
    workspace = git.workspace
    if cursor:
        return previews.next_page(workspace, cursor, owner=owner, preview_id=preview_id, include_prose=include_prose)
    preview = previews.load(workspace, preview_id, owner)
    if dry_run:
        if not preview.applied:
            _refuse_stale(git, preview)
        return previews.page(workspace, preview, include_prose=include_prose)
    _refuse_unfit(git, preview, allow_problems)
    proof = Proof(git, preview, verify_with, python, checks, timeout_seconds) if verify_with else None
    with exclusive(workspace):
        _refuse_stale(git, preview)
        with undoable(workspace, [change.path for change in preview.changes]) as keeper:
            commit(workspace, preview.changes)
    verified = None
    if proof:
        with _undone_on_failure(git, preview, keeper):
            verified = proof.conclude()
    preview.applied = True
    # The files have changed, so the call must not fail now. Their hashes refuse a second application.
    with contextlib.suppress(OSError):
        previews.store(workspace, preview)
    return previews.applied(workspace, preview, verified)


def _refuse_unfit(git: Git, preview: Preview, allow_problems: bool) -> None:
    if preview.applied:
        try:
            verify(git.workspace, preview.changes)  # It holds again once the change has been undone.
        except Conflict:
            raise Conflict("This preview has been applied already.", code="already_applied") from None
    _refuse_stale(git, preview)
    if preview.problems and not allow_problems:
        places = listing([f"{problem.path}:{problem.line}" for problem in preview.problems])
        raise Conflict(
            f"Nothing was written, because this may break {places}. {preview.problems[0].message}\n"
            "Set allow_problems to true to apply it, and then mend those lines.",
            code="would_break",
        )


def _refuse_stale(git: Git, preview: Preview) -> None:
    """Any file may have gained a use, so after any change the refactoring is worked out again and compared."""
    verify(git.workspace, preview.changes)
    if (version := previews.work_tree_version(git)) == preview.work_tree:
        return
    try:
        plan = (plan_move if preview.moves else plan_rename)(git, **preview.request)
    except (Conflict, InvalidInput) as error:
        raise Conflict(f"Nothing was written. Since the preview: {error.message}", code="stale_file") from None
    known = {(problem.path, problem.message) for problem in preview.problems}
    stale = {
        each.path
        for each in (*plan.changes, *preview.changes)
        if each not in preview.changes or each not in plan.changes
    }
    stale |= {each.path for each in previews.distinct(plan.problems) if (each.path, each.message) not in known}
    if stale:
        raise changed_since(sorted(stale))
    preview.work_tree = version


@contextlib.contextmanager
def _undone_on_failure(git: Git, preview: Preview, keeper: Keeper) -> Iterator[None]:
    try:
        yield
    except BaseException:
        reverse = [Change(path=each.path, before=each.after, after=each.before) for each in preview.changes]
        with uncancellable(), exclusive(git.workspace):
            try:
                commit(git.workspace, reverse)
            except Conflict as error:
                message = f"The change is not verified, and is still applied, since it can't be undone. {error.message}"
                raise Conflict(message, code="stale_file") from None
        keeper.finish(Record())
        raise
