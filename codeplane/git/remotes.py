"""Fetching and pushing, to remotes that the repository already names."""

from codegen.runtime import InvalidInput, NotFound, ToolError
from codeplane.git.program import Finished, checked, flags
from codeplane.git.rollback import Rollback
from codeplane.paging import Budget
from codeplane.text import listing, shown
from codeplane.transaction import exclusive
from generated.codeplane.models import Fetched, Pushed, RefUpdate

_PUSH_FLAGS = {"*": "created", " ": "updated", "+": "forced", "=": "up_to_date"}
_NO_ENTRY = (b"terminal prompts disabled", b"Authentication failed", b"Permission denied (", b"Host key verification")
_NO_ROUTE = (b"Could not resolve host", b"Failed to connect", b"Connection refused", b"timed out", b"Connection reset")


class Remotes(Rollback):
    def fetch(self, remote: str | None = None, *, prune: bool = False) -> Fetched:
        # A remote's settings may map its branches onto local ones.
        with exclusive(self.workspace), self._recorded(with_files=False):
            remote = self._remote(remote, self._current_branch())
            before = self._fetched_refs()
            fetched = self.attempt("fetch", "--quiet", "--prune" if prune else "--no-prune", "--end-of-options", remote)
            if fetched.status:
                raise _failure(fetched, "The fetch failed")
            after = self._fetched_refs()
        moved = [ref for ref in sorted(before.keys() | after.keys()) if before.get(ref) != after.get(ref)]
        updates = Budget(self.workspace.room).items(
            RefUpdate(ref=ref, old=before.get(ref), new=after.get(ref)) for ref in moved
        )
        more = f"{len(moved)} refs moved. git_refs lists them." if len(updates) < len(moved) else None
        return Fetched(remote=remote, updates=updates, truncated=more)

    def push(
        self,
        remote: str | None = None,
        ref: str | None = None,
        *,
        remote_branch: str | None = None,
        set_upstream: bool = False,
        force: bool = False,
        expected_sha: str | None = None,
    ) -> Pushed:
        """Push one ref. A forced push holds a lease: it fails if the remote has commits that were never fetched."""
        if expected_sha and not force:
            raise InvalidInput("expected_sha is for a forced push. Set force to true.")
        # A pre-push hook may set uncommitted changes aside while it runs.
        with self._writing():
            source = self._source(ref)
            if remote_branch:
                target = f"refs/heads/{self._branch_name(remote_branch)}"
            elif source.startswith("refs/"):
                target = source
            else:
                raise InvalidInput("That is not a local branch or tag. Give remote_branch to say where it goes.")
            remote = self._remote(remote, source.removeprefix("refs/heads/"), pushing=True)
            sha = self._commit_id(source)
            options = flags(set_upstream=set_upstream)
            if force:
                options.append(f"--force-with-lease={target}" + (f":{expected_sha}" if expected_sha else ""))
            pushed = self.attempt("push", "--porcelain", *options, "--end-of-options", remote, f"{source}:{target}")
            rows = (row.split("\t") for row in pushed.line.split("\n"))
            flag, _, reason = next(
                (row for row in rows if len(row) == 3 and row[1].endswith(f":{target}")), ("", "", "")
            )
            if flag == "!":
                advice = "Call git_fetch, then merge or rebase. " if reason.startswith("[rejected]") else ""
                code = "stale_lease" if "stale info" in reason else "push_rejected"
                raise ToolError(f"The push was rejected. {advice}\n{pushed.output}", code=code)
            if pushed.status:
                raise _failure(pushed, "The push failed")
        status = _PUSH_FLAGS.get(flag, "updated")
        return Pushed.model_validate(
            {"remote": remote, "ref": shown(target), "sha": sha, "status": status, "output": pushed.output}
        )

    def _source(self, ref: str | None) -> str:
        """A full name or a commit id, so that neither '+main' nor ':main' is ever read as a refspec."""
        if ref in (None, "HEAD"):
            ref = self._current_branch()
        ref = checked(ref or "HEAD")
        names = [ref] if ref.startswith(("refs/heads/", "refs/tags/")) else [f"refs/heads/{ref}", f"refs/tags/{ref}"]
        return next(filter(self._has_ref, names), None) or self._commit_id(ref)

    def _remote(self, name: str | None, branch: str | None, *, pushing: bool = False) -> str:
        remotes = self.run("remote").line.split()
        if name is None:
            keys = [f"branch.{branch}.pushRemote", "remote.pushDefault"] if pushing else []
            keys.append(f"branch.{branch}.remote")
            configured = (self.attempt("config", "--get", key).line for key in keys)
            usual = remotes[0] if len(remotes) == 1 else "origin"
            name = next((remote for remote in configured if remote in remotes), usual)
        if checked(name) not in remotes:
            known = listing(remotes) or "none"
            raise NotFound(f"{name!r} is not a configured remote. The remotes are: {known}.", code="unknown_remote")
        return name

    def _fetched_refs(self) -> dict[str, str]:
        rows = self.run("for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/remotes", "refs/tags")
        fields = (row.split(" ") for row in shown(rows.data).split("\n")[:-1])
        return {name: sha for name, sha, alias in fields if not alias}


def _failure(finished: Finished, what: str) -> ToolError:
    if any(sign in finished.errors for sign in _NO_ENTRY):
        advice = "The server never prompts: set up a credential helper or an SSH agent for it"
        return finished.failure(f"{what}. {advice}", "authentication_failed")
    if any(sign in finished.errors for sign in _NO_ROUTE):
        return ToolError(f"{what}:\n{finished.output}", code="remote_unreachable", retryable=True)
    return finished.failure(what)
