"""Keeping a preview until it is applied, and reporting it a page at a time."""

import contextlib
import re
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, ValidationError

from codegen.runtime import InvalidInput, NotFound
from codeplane.git.program import Git
from codeplane.index.scan import Hit, grep, list_files
from codeplane.keeping import stamp_at
from codeplane.mutation.editor import check_folders
from codeplane.mutation.report import edited_files, unified_diff
from codeplane.paging import Budget, Cursors, fingerprint, remaining
from codeplane.progress import report
from codeplane.projects import Projects
from codeplane.refactor.leftovers import find_leftovers
from codeplane.refactor.plan import Plan
from codeplane.storage import Stored, save
from codeplane.transaction import Change
from codeplane.workspace import Workspace
from generated.codeplane.models import EditedFile, Leftover, Problem, Refactoring

_KEPT_SECONDS = 24 * 3600
_FIRST_LEFTOVERS = 20
_CURSORS = Cursors(tuple[str, NonNegativeInt])


class Preview(Stored):
    version: Literal[2] = 2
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
    # The planner's arguments, and the version of the work tree that it read.
    request: dict[str, Any]
    work_tree: str


def mentions(git: Git, words: Sequence[str]) -> list[Hit]:
    """Every line that holds one of these as a whole word, but for those of installed packages."""
    projects = Projects(git.workspace)
    hits = grep(git, words[0], ["-F", "-w", *(part for word in words[1:] for part in ("-e", word))])
    return [hit for hit in hits if not projects.is_installed(hit.path)]


def work_tree_version(git: Git) -> str:
    """A value that differs after any file is written, added or removed."""
    return fingerprint([(path, stamp_at(git.workspace, path)) for path in list_files(git)], 32)


def distinct(problems: Sequence[Problem]) -> list[Problem]:
    """The first on each line, in order."""
    first = {(problem.path, problem.line): problem for problem in reversed(problems)}
    return [first[place] for place in sorted(first)]


def make_preview(git: Git, planner: Callable[..., Plan], owner: str | None, **request: Any) -> Refactoring:
    """Work out a request, store the result and give its first page."""
    report("Reading the repository")
    version = work_tree_version(git)
    plan = planner(git, **request)
    check_folders(git.workspace, plan.changes)
    leftovers, prose = find_leftovers(git.workspace, plan, plan.words, mentions(git, plan.words))
    preview = Preview(
        id=uuid.uuid4().hex,
        owner=owner,
        summary=plan.summary,
        changes=plan.changes,
        moves=plan.moves,
        warnings=plan.warnings,
        problems=distinct(plan.problems),
        leftovers=leftovers,
        prose=prose,
        words=plan.words,
        request=request,
        work_tree=version,
    )
    file = _file(git.workspace, preview.id)
    for old in file.parent.glob("*.json"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                old.unlink()
    save(file, preview)
    return page(git.workspace, preview)


def store(workspace: Workspace, preview: Preview) -> None:
    save(_file(workspace, preview.id), preview)


def next_page(
    workspace: Workspace, cursor: str, *, owner: str | None, preview_id: str | None = None, include_prose: bool = False
) -> Refactoring:
    found, done = _CURSORS.read("preview", cursor)
    if preview_id not in (None, found):
        raise InvalidInput("The cursor belongs to another preview.", code="invalid_cursor")
    return page(workspace, load(workspace, found, owner), done, include_prose)


def applied(workspace: Workspace, preview: Preview, verified: str | None) -> Refactoring:
    reply = _reply(preview, files=Budget(workspace.room // 2).items(edited_files(preview.changes)))
    reply.verified = verified
    return reply


def _file(workspace: Workspace, preview_id: str) -> Path:
    return workspace.private / "previews" / f"{preview_id}.json"


def load(workspace: Workspace, preview_id: str, owner: str | None) -> Preview:
    if re.fullmatch(r"[0-9a-f]{32}", preview_id):
        with contextlib.suppress(FileNotFoundError, ValidationError):
            preview = Preview.model_validate_json(_file(workspace, preview_id).read_bytes())
            if preview.owner == owner:
                return preview
    raise NotFound("There is no such preview in this repository. A preview is kept for a day.")


def page(workspace: Workspace, preview: Preview, done: int = 0, include_prose: bool = False) -> Refactoring:
    diff, files = unified_diff(preview.changes, preview.moves), edited_files(preview.changes)
    leftovers = preview.leftovers + (preview.prose if include_prose else [])
    parts: list[Sequence[object]] = [preview.problems, diff, files, leftovers]
    first_problem, first_character, first_file, first_leftover = remaining(parts, done)
    budget = workspace.budget(len(repr((preview.summary, preview.warnings)).encode()))
    reply = _reply(preview)
    reply.warnings = preview.warnings
    reply.problems = budget.items(preview.problems[first_problem:]) or None
    reply.diff = budget.text(diff[first_character:])
    reply.files = budget.items(files[first_file:])
    reply.leftovers = budget.items(
        leftovers[first_leftover:], None if done or include_prose or workspace.limit else _FIRST_LEFTOVERS
    )
    done += len(reply.problems or ()) + len(reply.diff) + len(reply.files) + len(reply.leftovers)
    reply.next_cursor = _CURSORS.write("preview", (preview.id, done)) if done < sum(map(len, parts)) else None
    return reply


def _reply(preview: Preview, files: Sequence[EditedFile] = ()) -> Refactoring:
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
