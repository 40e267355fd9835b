"""Commits: the log, one commit, and the commit behind each line."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt

from codegen.runtime import InvalidInput, NotFound, Page, Pagination
from codeplane.git.diffs import POSITIONS, DiffReader, Pinned, Position, Window
from codeplane.git.program import flags, split_range
from codeplane.git.shortcuts import log_version
from codeplane.paging import Budget, Cursors, clip, stale_cursor
from codeplane.storage import read_state
from codeplane.text import excerpt, shown
from generated.codeplane.models import BlameHunk, Commit, CommitDetail

_LOG = ("log", "-z", "--no-show-signature", "--no-notes", "--no-follow", "--encoding=UTF-8")
_COMMIT_FORMAT = "--format=%H%x00%P%x00%aN%x00%aE%x00%aI%x00%B"
_LOG_CURSORS = Cursors(tuple[Pinned, NonNegativeInt, list[NonNegativeInt | None]])
_BLAME_CURSORS = Cursors(tuple[Pinned | None, PositiveInt, str])
_REFLOG_CURSORS = Cursors(NonNegativeInt)
_SHALLOW = "This shallow clone has no history before this commit, so the lines may be older, and by someone else."
_RELATIVE_DATE = re.compile(r"yesterday|midnight|now|\d{1,4}[ .](second|minute|hour|day|week|month|year)s?([ .]ago)?")
_HUNK_CHARACTERS = 2000

_latest_commits: dict[Path, tuple[object, list[Commit]]] = {}


class HistoryReader(DiffReader):
    def log(
        self,
        ref: str | None = None,
        *,
        paths: Sequence[str] | None = None,
        author: str | None = None,
        query: str | None = None,
        since: str | None = None,
        until: str | None = None,
        follow: bool = False,
        changed_text: str | None = None,
        reflog: bool = False,
        limit: int = 20,
        cursor: str | None = None,
    ) -> Page[Commit]:
        """Commits, newest first. The cursor holds where the walk began, so new commits don't shift the pages."""
        if reflog:
            if paths or author or query or since or until or follow or changed_text:
                raise InvalidInput("reflog takes a ref, and no filter.")
            return self._reflog(ref or "HEAD", limit, cursor)
        if follow and len(paths or ()) != 1:
            raise InvalidInput("follow needs exactly one file in paths.")
        specs = self.pathspecs(paths)
        question = ("log", ref, specs, author, query, since, until, follow, changed_text)
        filters = [f"--{name}={text}" for name, text in (("author", author), ("grep", query)) if text]
        if cursor:
            start, skip, times = _LOG_CURSORS.read(question, cursor)
        else:
            start, skip, times = ref or "HEAD", 0, [self._moment(since), self._moment(until)]
        filters += [
            f"--{name}={time}" for name, time in zip(("max-age", "min-age"), times, strict=False) if time is not None
        ]
        # The plain log of HEAD starts with HEAD's own commit, which saves a process to look it up.
        plain = start == "HEAD" and not filters and not specs and not changed_text
        try:
            if not plain and not cursor:
                start = self._revisions(start)
            # git has one switch for case, so changed_text is exact only when there is no author or query.
            options = ["--fixed-strings", *flags(regexp_ignore_case=bool(author or query), follow=follow), *filters]
            if changed_text:
                options += ["--no-textconv", f"-S{changed_text}"]
            if follow or changed_text:
                # --skip would count commits before these filters have dropped any.
                commits = self._commits(start, skip + limit + 1, options, specs)[skip:]
            else:
                commits = (
                    self._latest(limit + 1)
                    if plain
                    else self._commits(start, limit + 1, [*options, f"--skip={skip}"], specs)
                )
        except NotFound:
            if start != "HEAD":
                raise
            commits = []
        results = Budget(self.workspace.room).items(commits, limit)
        if len(results) == len(commits):
            return Page(results=results, pagination=Pagination(next_cursor=None, total_estimate=skip + len(results)))
        more = _LOG_CURSORS.write(question, (commits[0].sha if plain else start, skip + len(results), times))
        return Page(results=results, pagination=Pagination(next_cursor=more, total_estimate=None))

    def show(
        self,
        ref: str = "HEAD",
        *,
        paths: Sequence[str] | None = None,
        path: str | None = None,
        message_only: bool = False,
        context_lines: int = 3,
        cursor: str | None = None,
    ) -> CommitDetail:
        """A commit with its changes; or with the content of `path`; or with the whole of its message."""
        if bool(paths) + bool(path) + message_only > 1:
            raise InvalidInput("Give only one of paths, path and message_only.")
        specs = self.pathspecs(paths)
        file = self.workspace.relative(path) if path else None
        question = ("show", ref, specs, file, message_only, context_lines)
        position = POSITIONS.read(question, cursor) if cursor else Position([])
        pinned, offset = position.revisions, position.characters
        commit = self._commits(pinned[-1] if pinned else self._commit_id(ref), 1)[0]
        budget = self.workspace.budget(len(commit.model_dump_json().encode()))
        if file or message_only:
            window = self._content(commit.sha, file, offset, budget.left)
            content = budget.text(window.text)
            after = Position([commit.sha], characters=offset + len(content))
            more = None if window.ends_with(content) else POSITIONS.write(question, after)
            return CommitDetail(commit=commit, content=content, next_cursor=more)
        compared = [commit.parents[0] if commit.parents else self._empty_tree(), commit.sha]
        diff = self._diff_page(question, position._replace(revisions=compared), ["--", *specs], context_lines, budget)
        warnings = [_SHALLOW] if commit.sha in self._shallow_commits() else None
        return CommitDetail(
            commit=commit, files=diff.files, patch=diff.patch, warnings=warnings, next_cursor=diff.next_cursor
        )

    def blame(
        self,
        path: str,
        ref: str | None = None,
        *,
        start_line: int | None = None,
        end_line: int | None = None,
        limit: int = 20,
        cursor: str | None = None,
    ) -> Page[BlameHunk]:
        """The runs of lines in a file that came from one commit."""
        file = self.workspace.relative(path)
        if end_line and end_line < (start_line or 1):
            raise InvalidInput("end_line comes before start_line.")
        question = ("blame", file, ref, start_line, end_line)
        state = None if ref else read_state(self.workspace.top, file)
        if not ref and state is None:
            raise NotFound(f"There is no file {file!r}. Give a ref to blame one that was deleted.")
        version = state.hash[:12] if state else ""
        if cursor:
            sha, first, seen = _BLAME_CURSORS.read(question, cursor)
            if seen != version:
                raise stale_cursor(file)
        else:
            sha, first = self._commit_id(ref) if ref else None, start_line or 1
        span = [f"-L{first},{end_line or ''}"] if first > 1 or end_line else []
        blamed = self.attempt("blame", "--porcelain", "--no-textconv", *span, *([sha] if sha else []), "--", file)
        if blamed.status:
            absent = b"no such path" in blamed.errors or b"no such ref" in blamed.errors
            raise blamed.failure(f"{file} can't be blamed", "not_found" if absent else "git_failed")
        hunks = list(_hunks(shown(blamed.data)))
        shallow = self._shallow_commits()
        for hunk in hunks:
            hunk.warning = _SHALLOW if hunk.sha in shallow else None
        results = Budget(self.workspace.room).items(hunks, limit)
        more = None
        if len(results) < len(hunks):
            more = _BLAME_CURSORS.write(question, (sha, results[-1].end_line + 1, version))
        return Page(
            results=results, pagination=Pagination(next_cursor=more, total_estimate=None if cursor else len(hunks))
        )

    def _reflog(self, ref: str, limit: int, cursor: str | None) -> Page[Commit]:
        """Where a ref has been, newest first. The cursor counts from the oldest entry, which new ones don't move."""
        if split_range(ref) or "@{" in ref:
            raise InvalidInput("A reflog belongs to HEAD or to a branch. Give its name alone.", code="invalid_ref")
        if ref == "HEAD" and not self._lookup(ref):
            return Page(results=[], pagination=Pagination(next_cursor=None, total_estimate=0))
        self._commit_id(ref)
        listed = self.run(*_LOG, "--walk-reflogs", "--format=%gd: %gs", "--end-of-options", ref, "--")
        entries = shown(listed.data).split("\0")[:-1]
        skip = max(0, len(entries) - _REFLOG_CURSORS.read(("reflog", ref), cursor)) if cursor else 0
        commits = self._commits(ref, limit, ["--walk-reflogs", f"--skip={skip}"])
        for commit, entry in zip(commits, entries[skip:], strict=False):
            commit.reflog = excerpt(entry)
        results = Budget(self.workspace.room).items(commits)
        older = len(entries) - skip - len(results)
        more = _REFLOG_CURSORS.write(("reflog", ref), older) if older > 0 else None
        return Page(results=results, pagination=Pagination(next_cursor=more, total_estimate=len(entries)))

    def _shallow_commits(self) -> set[str]:
        """The commits at which a shallow clone's history is cut off."""
        try:
            return set(Path(f"{self.workspace.common_dir}/shallow").read_text().split())
        except FileNotFoundError:
            return set()

    def _latest(self, count: int) -> list[Commit]:
        """The top of HEAD's log, which is asked for far more often than it changes."""
        version = count, log_version(self.workspace.top, self._git_dir)
        seen, commits = _latest_commits.get(self._git_dir, (None, []))
        if seen != version:
            commits = self._commits("HEAD", count)
            if version == (count, log_version(self.workspace.top, self._git_dir)):
                _latest_commits[self._git_dir] = version, commits
        return [commit.model_copy(update={"parents": [*commit.parents]}) for commit in commits]

    def _moment(self, date: str | None) -> int | None:
        """Read a date once, so that '2 weeks ago' means the same on every page."""
        if date is None:
            return None
        if _RELATIVE_DATE.fullmatch(date):
            return int(self.run("rev-parse", f"--since={date}").line.partition("=")[2])
        # git would take anything that it can't read for now, and a bare day for that day at this hour.
        try:
            return max(0, int(datetime.fromisoformat(date).timestamp()))
        except (ValueError, OverflowError):
            raise InvalidInput(
                f"{date!r} is not a date such as 2031-03-09, 2031-03-09T12:00Z or '2 weeks ago'."
            ) from None

    def _commits(self, start: str, count: int, options: Sequence[str] = (), specs: Sequence[str] = ()) -> list[Commit]:
        logged = self.attempt(*_LOG, _COMMIT_FORMAT, f"-{count}", *options, "--end-of-options", start, "--", *specs)
        if logged.status:
            self._commit_id(start.partition("..")[0])
            raise logged.failure("git log failed")
        fields = iter(shown(logged.data).split("\0")[:-1])
        return [
            Commit(
                sha=sha,
                parents=parents.split(),
                author=excerpt(author),
                email=excerpt(email),
                date=date,
                message=clip(message.rstrip("\n"), 4000, "git_show with message_only gives them"),
            )
            for sha, parents, author, email, date, message in zip(*[fields] * 6, strict=True)
        ]

    def _content(self, sha: str, file: str | None, offset: int, size: int) -> Window:
        command = ("cat-file", "blob", f"{sha}:./{file}") if file else (*_LOG, "-1", "--format=format:%B", sha, "--")
        with self.stream(*command) as running:
            window = Window(running.chunks(), offset, size)
            if window.ended and running.status:
                raise NotFound(f"Commit {sha[:12]} has no file {file!r}.")
        if not offset and "\0" in window.text[:8000]:
            raise InvalidInput(f"{file!r} is a binary file.", code="binary_file")
        return window


def _hunks(porcelain: str) -> Iterator[BlameHunk]:
    commits: dict[str, dict[str, str]] = {}
    hunk, size = None, 0
    rows = iter(porcelain.split("\n")[:-1])
    for header in rows:
        sha, _, number = header.split(" ")[:3]
        about = commits.setdefault(sha, {})
        while not (row := next(rows)).startswith("\t"):
            key, _, value = row.partition(" ")
            about[key] = value
        if hunk is None or hunk.sha != sha or size > _HUNK_CHARACTERS:
            if hunk:
                yield hunk
            size = 0
            hunk = BlameHunk(
                start_line=int(number),
                end_line=int(number),
                sha=sha,
                author=excerpt(about.get("author", "")),
                date=_date(about["author-time"], about["author-tz"]),
                summary=excerpt(about.get("summary", "")),
                lines=[],
            )
        hunk.end_line = int(number)
        hunk.lines.append(excerpt(row[1:]))
        size += len(hunk.lines[-1]) + 3
    if hunk:
        yield hunk


def _date(seconds: str, zone: str) -> str:
    try:
        offset = timedelta(hours=int(zone[:-2]), minutes=int(zone[0] + zone[-2:]))
        return datetime.fromtimestamp(int(seconds), timezone(offset)).isoformat()
    except (ValueError, OverflowError):
        # Imported histories hold dates that no calendar has.
        return f"{seconds} {zone}"
