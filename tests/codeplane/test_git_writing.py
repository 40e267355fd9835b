from concurrent.futures import ThreadPoolExecutor

import pytest

long = pytest.mark.long


@long
def test_staging_takes_deletions_twice_and_refuses_a_typo(repo, tools):
    repo.commit({"a.txt": "one\n"})
    (repo / "a.txt").unlink()
    for _ in range(2):
        assert tools("git_stage", paths=["a.txt"])["staged"] == [{"path": "a.txt", "status": "deleted"}]
    for tool in ("git_stage", "git_unstage"):
        assert tools.code(tool, paths=["typo.txt"]) == "not_found"
    assert tools("git_unstage", paths=["."])["unstaged"] == [{"path": "a.txt", "status": "deleted"}]


def test_commit_takes_the_index_or_only_the_paths(repo, tools):
    repo.commit({"a.txt": "one\n"})
    assert tools.code("git_commit", message="Nothing") == "nothing_to_commit"
    assert tools.code("git_commit", message=" ") == tools.code("git_commit") == "invalid_input"
    repo.write({"a.txt": "two\n", "b.txt": "new\n"})
    tools("git_stage", paths=["a.txt"])
    assert tools("git_commit", message="#12 Add b\n\nWhy", paths=["b.txt"])["commit"]["message"] == "#12 Add b\n\nWhy"
    assert repo.git("status", "--short") == "M  a.txt"
    tools("git_commit", message="Both", amend=True)
    assert (repo.git("status", "--short"), repo.git("log", "--format=%s")) == ("", "Both\nChange")


@long
def test_a_hook_that_leaves_a_process_behind_does_not_hold_up_the_commit(repo, tools):
    repo.script(".git/hooks/post-commit", "echo noted; (while [ ! -e .git/stop ]; do sleep 0.1; done) &")
    try:
        assert tools("git_commit", message="Start", allow_empty=True)["output"] == "noted"
    finally:
        (repo / ".git/stop").touch()


@long
def test_whatever_throws_work_away_needs_an_explicit_argument(repo, tools):
    repo.commit({"a.txt": "one\n"})
    repo.git("switch", "--quiet", "--create", "unmerged")
    sha = repo.commit({"b.txt": "new\n"})
    repo.git("switch", "--quiet", "main")
    repo.write({"a.txt": "stashed\n"})
    repo.git("stash")
    repo.write({"a.txt": "two\n"})
    assert tools.code("git_discard", paths=["a.txt"]) == "confirmation_required"
    assert tools.code("git_reset", mode="hard") == "confirmation_required"
    assert tools.code("git_stash", action="drop") == "confirmation_required"
    assert tools.code("git_branch", action="delete", name="unmerged") == "confirmation_required"
    assert repo.read("a.txt") == "two\n"
    assert tools("git_reset", mode="hard", confirm=True)["clean"]
    assert tools("git_branch", action="delete", name="unmerged", force=True)["sha"] == sha
    tools("git_stash", action="drop", confirm=True)
    assert repo.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"


@long
def test_discard_goes_only_as_far_as_it_is_told(repo, tools):
    repo.commit({"a.txt": "one\n", ".gitignore": ""})
    repo.write({"a.txt": "staged\n", "added.txt": "new\n"})
    repo.git("add", ".")
    repo.write({"a.txt": "unstaged\n", "new/loose.txt": "x", ".gitignore": "*.env\n", "keys.env": "kept"})
    assert tools.code("git_discard", paths=["new/loose.txt"], confirm=True) == "invalid_input"
    tools("git_discard", paths=["a.txt"], confirm=True)
    assert repo.read("a.txt") == "staged\n"
    status = tools("git_discard", paths=["."], staged=True, untracked=True, confirm=True)
    assert (status["staged"], status["unstaged"], status["untracked"]) == ([], [], ["keys.env"])


@long
def test_reset_keeps_the_changes_where_its_mode_says(repo, tools):
    repo.commit({"a.txt": "one\n"})
    repo.commit({"a.txt": "two\n"})
    assert tools("git_reset", ref="HEAD~1", mode="soft")["staged"] == [{"path": "a.txt", "status": "modified"}]
    assert tools("git_reset")["unstaged"] == [{"path": "a.txt", "status": "modified"}]


@long
def test_branches_are_made_renamed_and_switched_to_without_losing_changes(repo, tools):
    first = repo.commit({"a.txt": "one\n"})
    repo.commit({"a.txt": "two\n"})
    assert tools("git_branch", name="old", ref=first) == {"name": "old", "sha": first}
    assert tools.code("git_branch", name="old") == "already_exists"
    assert tools.code("git_branch", name="a..b") == "invalid_ref"
    tools("git_branch", action="rename", name="old", new_name="a.txt")
    repo.write({"a.txt": "mine\n"})
    assert tools.code("git_checkout", ref="a.txt") == "local_changes"
    assert repo.read("a.txt") == "mine\n"
    repo.write({"a.txt": "two\n"})
    assert tools("git_checkout", ref="a.txt")["branch"] == "a.txt"
    assert tools.code("git_checkout", ref="absent") == "unknown_ref"


def test_a_stash_goes_and_comes_back(repo, tools):
    repo.commit({"a.txt": "one\n"})
    assert tools.code("git_stash") == "nothing_to_stash"
    repo.write({"a.txt": "two\n", "new.txt": "new\n"})
    before = repo.snapshot()
    tools("git_stash", message="Aside", include_untracked=True)
    assert repo.snapshot() == {"a.txt": b"one\n"}
    assert tools("git_stash", action="pop")["status"] == "done"
    assert repo.snapshot() == before
    assert tools.code("git_stash", action="pop") == "unknown_ref"


@long
def test_writes_to_one_repository_take_turns(repo, tools):
    def add(number):
        repo.write({f"{number}.txt": "new\n"})
        tools("git_commit", message=str(number), paths=[f"{number}.txt"])
        tools("file_edit", edits=[{"path": "list", "action": "replace", "old_text": "$", "new_text": f"{number}$"}])

    repo.commit({"list": "$"})
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, range(6)))
    assert repo.git("rev-list", "--count", "HEAD") == "7"
    assert sorted(repo.read("list")) == list("$012345")


@long
def test_another_processs_lock_is_worth_a_retry(repo, tools):
    repo.write({"a.txt": "one\n", ".git/index.lock": ""})
    error = tools.error("git_stage", paths=["a.txt"])
    assert (error["code"], error["retryable"]) == ("busy", True)


def test_fetch_lists_what_moved(repo, tools, other):
    old, new = repo.git("rev-parse", "HEAD"), other.commit({"b.txt": "new\n"})
    other.git("push", "--quiet", "origin", "main", "main:topic")
    assert tools("git_fetch")["updates"] == [
        {"ref": "refs/remotes/origin/main", "old": old, "new": new},
        {"ref": "refs/remotes/origin/topic", "old": None, "new": new},
    ]
    assert tools("git_status")["behind"] == 1
    assert tools("git_merge", ref="origin/main", fast_forward="only")["head"] == new
    assert tools("git_merge", ref="origin/main")["status"] == "up_to_date"
    assert tools("git_checkout", ref="topic")["upstream"] == "origin/topic"


def test_push_says_what_it_did(repo, tools, other):
    tools("git_checkout", ref="topic", create=True)
    assert tools("git_push", set_upstream=True)["status"] == "created"
    sha = repo.commit({"b.txt": "new\n"})
    assert [tools("git_push")["status"] for _ in range(2)] == ["updated", "up_to_date"]
    repo.git("tag", "v1")
    assert tools("git_push", ref="v1")["ref"] == "refs/tags/v1"
    assert other.git("ls-remote", "origin", "topic").startswith(sha)
    assert tools("git_status")["upstream"] == "origin/topic"


@long
def test_a_forced_push_holds_a_lease(repo, tools, other):
    theirs = other.commit({"b.txt": "theirs\n"})
    other.git("push", "--quiet")
    ours = repo.commit({"b.txt": "ours\n"})
    assert tools.code("git_push") == "push_rejected"
    assert tools.code("git_push", force=True) == "stale_lease"
    tools("git_fetch")
    assert tools.code("git_push", force=True, expected_sha=ours) == "stale_lease"
    assert other.git("ls-remote", "origin", "main").startswith(theirs)
    assert tools("git_push", force=True)["status"] == "forced"
    assert other.git("ls-remote", "origin", "main").startswith(ours)


@long
@pytest.mark.parametrize("ref", ["+main", ":main", "main:other"])
def test_a_push_takes_no_refspec(repo, tools, other, ref):
    assert tools.code("git_push", ref=ref) == "unknown_ref"


@long
def test_only_a_configured_remote_is_reached(repo, tools, other):
    for tool in ("git_fetch", "git_push"):
        assert tools.code(tool, remote=str(other.path)) == "unknown_remote"
