"""Keeping a preview until it is applied, and reporting it a page at a time."""

import contextlib
import re
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, ValidationError

from codegen.runtime import Conflict, InvalidInput, NotFound
from codeplane.git.program import Git
from codeplane.index.grammars import grammar_of
from codeplane.index.scan import Hit, grep
from codeplane.keeping import undoable
from codeplane.mutation.editor import check_folders
from codeplane.mutation.report import edited_files, unified_diff
from codeplane.paging import Budget, Cursors, remaining
from codeplane.projects import Projects
from codeplane.refactor.leftovers import find_leftovers
from codeplane.refactor.plan import Plan
from codeplane.storage import Stored, save
from codeplane.text import listing, shown
from codeplane.transaction import Change, changed_since, commit, exclusive, verify
from codeplane.workspace import Place, Workspace
from generated.codeplane.models import EditedFile, Leftover, Problem, Refactoring

_KEPT_SECONDS = 24 * 3600
_FIRST_LEFTOVERS = 20
_CURSORS = Cursors(NonNegativeInt)


class _Preview(Stored):
    version: Literal[1] = 1
    id: str
    owner: str | None
    summary: str
    applied: bool = False
    changes: list[Change]
    moves: dict[str, str]
    warnings: list[str]
    problems: list[Problem] = Field(default_factory=list)
    leftovers: list[Leftover]
    prose: list[Leftover] = Field(default_factory=list)
    words: list[str]
    # How many lines of each source file held one of the words. More of them later may be a use that was missed.
    uses: dict[str, int]


def mentions(git: Git, words: Sequence[str]) -> list[Hit]:
    """Every line that holds one of these as a whole word, but for those of installed packages."""
    projects = Projects(git.workspace)
    hits = grep(git, words[0], ["-F", "-w", *(part for word in words[1:] for part in ("-e", word))])
    return [hit for hit in hits if not projects.is_installed(hit.path)]


def keep_preview(git: Git, plan: Plan, *, owner: str | None, words: list[str], hits: Sequence[Hit]) -> Refactoring:
    """Store a preview and give its first page. `hits` are the mentions of `words` before the changes."""
    check_folders(git.workspace, plan.changes)
    leftovers, prose = find_leftovers(git.workspace, plan, words, hits)
    problems = {(problem.path, problem.line): problem for problem in reversed(plan.problems)}
    preview = _Preview(
        id=uuid.uuid4().hex,
        owner=owner,
        summary=plan.summary,
        changes=plan.changes,
        moves=plan.moves,
        warnings=plan.warnings,
        problems=[problems[place] for place in sorted(problems)],
        leftovers=leftovers,
        prose=prose,
        words=words,
        uses=_uses(hits),
    )
    file = _file(git.workspace, preview.id)
    for old in file.parent.glob("*.json"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                old.unlink()
    save(file, preview)
    return _page(git.workspace, preview)


def apply_preview(
    place: Place,
    preview_id: str,
    *,
    owner: str | None = None,
    dry_run: bool = False,
    allow_problems: bool = False,
    include_prose: bool = False,
    cursor: str | None = None,
) -> Refactoring:
    """Apply a preview that `owner` made. A dry run checks it and shows it, even after it has been applied."""
    if (cursor or include_prose) and not dry_run:
        raise InvalidInput("cursor and include_prose are for a dry run. Set dry_run, or leave them out.")
    git = Git(place)
    workspace = git.workspace
    with exclusive(workspace):
        preview = _load(workspace, preview_id, owner)
        if preview.applied and not dry_run:
            raise Conflict("This preview has been applied already.", code="already_applied")
        if not preview.applied and not cursor:
            verify(workspace, preview.changes)
            if grown := _uses(mentions(git, preview.words)) - Counter(preview.uses):
                raise changed_since(list(grown))
        if dry_run:
            return _page(workspace, preview, _CURSORS.read(preview.id, cursor) if cursor else 0, include_prose)
        if preview.problems and not allow_problems:
            places = listing([f"{problem.path}:{problem.line}" for problem in preview.problems])
            raise Conflict(
                f"Nothing was written, because this may break {places}. {preview.problems[0].message}\n"
                "Set allow_problems to true to apply it, and then mend those lines.",
                code="would_break",
            )
        with undoable(workspace, [change.path for change in preview.changes]):
            commit(workspace, preview.changes)
        preview.applied = True
        # The files have changed, so the call must not fail now. Their hashes refuse a second application.
        with contextlib.suppress(OSError):
            save(_file(workspace, preview.id), preview)
    return _reply(preview, files=Budget(workspace.room // 2).items(edited_files(preview.changes)))


def _file(workspace: Workspace, preview_id: str) -> Path:
    return workspace.private / "previews" / f"{preview_id}.json"


def _load(workspace: Workspace, preview_id: str, owner: str | None) -> _Preview:
    if re.fullmatch(r"[0-9a-f]{32}", preview_id):
        with contextlib.suppress(FileNotFoundError, ValidationError):
            preview = _Preview.model_validate_json(_file(workspace, preview_id).read_bytes())
            if preview.owner == owner:
                return preview
    raise NotFound("There is no such preview in this repository. A preview is kept for a day.")


def _page(workspace: Workspace, preview: _Preview, done: int = 0, include_prose: bool = False) -> Refactoring:
    diff, files = unified_diff(preview.changes, preview.moves), edited_files(preview.changes)
    leftovers = preview.leftovers + (preview.prose if include_prose else [])
    parts: list[Sequence[object]] = [preview.problems, diff, files, leftovers]
    first_problem, first_character, first_file, first_leftover = remaining(parts, done)
    budget = Budget(workspace.room - len(repr((preview.summary, preview.warnings)).encode()))
    page = _reply(preview)
    page.warnings = preview.warnings
    page.problems = budget.items(preview.problems[first_problem:]) or None
    page.diff = budget.text(diff[first_character:])
    page.files = budget.items(files[first_file:])
    page.leftovers = budget.items(leftovers[first_leftover:], None if done or include_prose else _FIRST_LEFTOVERS)
    done += len(page.problems or ()) + len(page.diff) + len(page.files) + len(page.leftovers)
    page.next_cursor = _CURSORS.write(preview.id, done) if done < sum(map(len, parts)) else None
    return page


def _reply(preview: _Preview, files: Sequence[EditedFile] = ()) -> Refactoring:
    """The counts, which every reply gives."""
    return Refactoring(
        preview_id=preview.id,
        summary=preview.summary,
        applied=preview.applied,
        total_problems=len(preview.problems),
        diff="",
        leftovers=[],
        total_leftovers=len(preview.leftovers) + len(preview.prose),
        prose_leftovers=len(preview.prose),
        warnings=[],
        files_changed=len(preview.changes),
        files=list(files),
    )


def _uses(hits: Sequence[Hit]) -> Counter[str]:
    return Counter(shown(hit.file) for hit in hits if grammar_of(hit.path))
