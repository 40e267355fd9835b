"""Any call can be undone. The oracle reads the disk and asks git, and knows nothing of what the tools keep."""

import os
import random
import re

import pytest

from codeplane import keeping
from codeplane.git import GitOps, snapshots
from codeplane.undo import undo
from generated.codeplane.registry import tool_registry

long = pytest.mark.long


def state(repo):
    files = {
        str(file.relative_to(repo.path)): (
            file.lstat().st_mode,
            os.readlink(file) if file.is_symlink() else file.read_bytes(),
        )
        for file in repo.path.rglob("*")
        if ".git" not in file.parts and (file.is_symlink() or file.is_file())
    }
    asked = (
        ("status", "--porcelain=v2", "--branch", "--untracked-files=all"),
        ("ls-files", "--stage", "-v"),
        ("for-each-ref", "refs/heads"),
        ("stash", "list", "--format=%H %gs"),
    )
    marks = [name for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge") if (repo / ".git" / name).exists()]
    # How far a branch is from its upstream depends on the remote, which no undo puts back.
    return files, marks, *(re.sub(r"(?m)^# branch\.ab .*\n?", "", repo.git(*each)).strip() for each in asked)


def call(tools, tool, **arguments):
    response = tools.respond(tool, **arguments)
    assert "result" in response, response
    return response["meta"]["request_id"]


def replace(path, old, new):
    return [{"path": path, "action": "replace", "old_text": old, "new_text": new}]


@pytest.fixture
def diverged(repo):
    repo.commit(
        {".gitignore": ".env\nlocal/\n", "a.txt": "base\n", "b.txt": "base\n", "c.txt": "base\n", "d/e.txt": ""}
    )
    repo.git("switch", "--quiet", "--create", "side")
    repo.commit({"a.txt": "side\n", "c.txt": "side\n", "from side.txt": "side\n"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"a.txt": "main\n"})


def test_one_edit_is_undone_and_redone_in_a_file_with_other_changes(repo, tools):
    repo.commit({"a.txt": "one\ntwo\n"})
    repo.write({"a.txt": b"mine\r\ntwo\r\n"})
    edit = call(tools, "file_edit", edits=replace("a.txt", "two", "three"))
    assert tools.code("file_edit", undo=edit, caller="bob") == "nothing_to_undo"
    assert not tools("file_edit", undo=edit, dry_run=True)["applied"]
    undone = call(tools, "file_edit", undo=edit)
    assert repo.read("a.txt") == "mine\r\ntwo\r\n"
    assert tools.code("file_edit", undo=edit) == "stale_file"
    tools("file_edit", undo=undone)
    assert repo.read("a.txt") == "mine\r\nthree\r\n"
    assert (
        tools.code("file_edit") == tools.code("file_edit", undo=edit, edits=replace("a", "b", "c")) == "invalid_input"
    )


def test_an_undo_is_refused_whole_if_a_file_has_changed_since(repo, tools):
    repo.commit({"a.txt": "one\n", "b.txt": "one\n"})
    repo.write({"a.txt": "mine\n", "b.txt": "mine\n", "new/c.txt": "mine\n"})
    discard = call(tools, "git_discard", paths=["."], untracked=True, confirm=True)
    for later in ("b.txt", "new", "new/c.txt/d"):
        repo.write({later: "later\n"})
        before = state(repo)
        error = tools.error("file_edit", undo=discard)
        assert (error["code"], later in error["message"], state(repo)) == ("stale_file", True, before)
        repo.git("checkout", ".")
        repo.git("clean", "-fd")
    tools("file_edit", undo=discard)
    assert {repo.read(name) for name in ("a.txt", "b.txt", "new/c.txt")} == {"mine\n"}


@pytest.mark.parametrize(
    ("start", "action"),
    [
        ("git_merge", "abort"),
        pytest.param("git_rebase", "abort", marks=long),
        pytest.param("git_rebase", "skip", marks=long),
        pytest.param("git_cherrypick", "abort", marks=long),
    ],
)
def test_other_work_survives_an_abort_and_the_mending_is_kept(repo, tools, diverged, start, action):
    tools(start, ref="side")
    repo.write({"a.txt": "mended\n", "b.txt": "mine\n", "new.txt": "mine\n"})
    tools("git_stage", paths=["."])
    before = state(repo)
    response = tools.respond("git_resolve", action=action)
    assert repo.git("status", "--porcelain") == " M b.txt\n?? new.txt"
    assert (repo.read("b.txt"), repo.read("new.txt")) == ("mine\n", "mine\n")
    assert response["meta"]["request_id"] in response["result"]["warnings"][1]
    tools("file_edit", undo=response["meta"]["request_id"])
    assert state(repo) == before
    assert tools("git_resolve", action="continue")["status"] == "done"


@long
def test_nothing_makes_git_forget_a_merge(repo, tools, diverged):
    tools("git_merge", ref="side")
    repo.write({"a.txt": "mended\n"})
    tools("git_stage", paths=["."])
    assert tools.code("git_stash") == tools.code("git_reset") == "operation_in_progress"
    assert len(tools("git_commit", message="Merge")["commit"]["parents"]) == 2


@long
def test_what_only_git_held_comes_back_after_git_has_collected_it(repo, tools, diverged):
    repo.write({"b.txt": "stashed\n"})
    repo.git("stash")
    repo.write({"b.txt": "staged\n", "c.txt": "hidden\n", "intended.txt": "new\n"})
    repo.git("add", "b.txt")
    repo.git("add", "--intent-to-add", "intended.txt")
    repo.git("update-index", "--assume-unchanged", "c.txt")
    repo.write({"b.txt": "unstaged\n"})
    before = state(repo)
    calls = [
        call(tools, "git_stash", action="drop", confirm=True),
        call(tools, "git_branch", action="delete", name="side", force=True),
        call(tools, "git_reset", ref="HEAD~1", mode="hard", confirm=True),
    ]
    repo.git("reflog", "expire", "--expire=all", "--all")
    repo.git("gc", "--quiet", "--prune=now")
    for each in reversed(calls):
        tools("file_edit", undo=each)
    assert (state(repo), repo.git("show", ":b.txt", "stash:b.txt")) == (before, "staged\nstashed")
    repo.git("fsck")


@long
def test_no_number_or_size_of_files_is_too_much(repo, tools, monkeypatch):
    monkeypatch.setattr(keeping, "_SETTLING_NS", 0)
    repo.commit({"a.txt": ""})
    repo.write({"big.bin": bytes(70 << 20), **{f"many/{number}": str(number) for number in range(2100)}})
    before = state(repo)
    tools("git_reset")
    tools("file_edit", undo=call(tools, "git_discard", paths=["."], untracked=True, confirm=True))
    assert state(repo) == before


@long
def test_an_undo_names_the_ignored_files_of_which_it_has_no_copy(repo, tools, diverged, monkeypatch):
    monkeypatch.setattr(snapshots, "_MOST_IGNORED_BYTES", 3)
    repo.write({".env": "secret\n"})
    repo.script(".git/hooks/pre-commit", "echo changed > .env")
    assert ".env" in tools("file_edit", undo=call(tools, "git_commit", message="M", allow_empty=True))["warnings"][-1]


@long
def test_files_that_stop_being_ignored_are_not_taken_for_new(repo, tools):
    repo.commit({".gitignore": ""})
    repo.write({".gitignore": "local/\n", "local/mine.txt": "mine\n"})
    before = state(repo)
    tools("file_edit", undo=call(tools, "git_discard", paths=["."], confirm=True))
    assert state(repo) == before


@long
def test_undo_works_in_a_subfolder_outside_a_repository_and_from_python(repo, tools, diverged, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    repo.write({"d/e.txt": "mine\n"})
    before = state(repo)
    GitOps(repo.path).discard(["."], confirm=True)
    undo(repo.path)
    tools.configure(root=repo / "d")
    calls = [call(tools, "git_stage", paths=["."]), call(tools, "git_checkout", ref="side")]
    for each in reversed(calls):
        tools("file_edit", undo=each)
    assert state(repo) == before
    (tmp_path / "plain").mkdir()
    tools.configure(root=tmp_path / "plain")
    tools("file_edit", undo=call(tools, "file_edit", edits=[{"path": "x/y", "action": "create", "content": ""}]))
    assert list((tmp_path / "plain").iterdir()) == []


@pytest.mark.parametrize("tool", ["git_stage", pytest.param("git_unstage", marks=long)])
def test_a_hunk_that_has_changed_since_it_was_shown_is_refused(repo, tools, tool):
    def change(text):
        repo.write({"a.txt": text + "same\n" * 9 + "long line\n" * 3000})
        if tool == "git_unstage":
            repo.git("add", "a.txt")

    repo.commit({"a.txt": "one\n" + "same\n" * 9})
    tools.configure(max_reply_bytes=16384)
    change("shown\n")
    patch = "".join(page["patch"] for page in tools.pages("git_diff", staged=tool == "git_unstage"))
    first, second = (line for line in patch.split("\n") if line.startswith("@@"))
    change("unseen\n")
    assert tools.code(tool, paths=["a.txt"], hunks=[first]) == "stale_file"
    tools(tool, paths=["a.txt"], hunks=[second])


NAMES = ["a.txt", "b.txt", "c.txt", "d/e.txt", "from side.txt", "new.txt", "n/ü*.txt", "d", ".env", "local/x"]
REFS = ["side", "main", "HEAD~1", "HEAD", "extra", "origin/main"]


def edit(pick, repo, tools):
    path = pick(NAMES)
    if not (repo / path).is_file():
        return [{"path": path, "action": "create", "content": "created\n"}]
    change = pick([{"action": "delete"}, {"action": "replace", "content": "e"}])
    return [{"path": path, "expected_hash": tools.hash(path), **change}]


def calls(pick):
    """A call of each tool that writes. The arguments of an edit and of a refactoring depend on the files."""
    flag, paths, ref = pick([True, False]), [pick([pick(NAMES), "."])], pick(REFS)
    return [
        ("file_edit", {}),
        ("refactor_move", {"path": pick(NAMES), "destination": pick(NAMES)}),
        ("refactor_rename", {"symbol": "pay", "new_name": "settle"}),
        ("test_discover", {}),
        ("test_run", {"check": "rewrite"}),
        ("git_stage", {"paths": paths}),
        ("git_unstage", {"paths": paths}),
        ("git_discard", {"paths": paths, "staged": flag, "untracked": pick([True, False]), "confirm": True}),
        ("git_commit", {"message": "Change", "amend": flag, **pick([{}, {"paths": paths}])}),
        ("git_branch", {"name": "extra", **pick([{}, {"action": "delete", "force": True}])}),
        ("git_checkout", {"ref": ref, "create": ref == "extra" and flag}),
        ("git_reset", {"ref": ref, "mode": pick(["soft", "mixed", "hard"]), "confirm": True}),
        ("git_stash", {"include_untracked": flag, "keep_index": pick([True, False])}),
        ("git_stash", {"action": pick(["pop", "apply", "drop"]), "confirm": True}),
        ("git_merge", {"ref": ref}),
        ("git_rebase", {"ref": ref}),
        ("git_cherrypick", {"ref": ref, "revert": flag}),
        ("git_fetch", {"prune": flag}),
        (pick(["git_merge", "git_rebase"]), {"ref": "origin/main"}),  # With a fetch, this is a pull.
        ("git_push", {"remote_branch": pick(["main", "mine"]), "force": flag, "set_upstream": pick([True, False])}),
        *[("git_resolve", {"action": pick(["abort", "skip"])})] * 2,
        ("git_resolve", {"action": "continue", "paths": ["."], "take": pick(["ours", "theirs"])}),
    ]


def test_the_random_run_calls_every_tool_that_writes():
    writing = {each["name"] for each in tool_registry.list_schemas() if not each["annotations"].get("readOnlyHint")}
    called = {tool for tool, _ in calls(random.Random(0).choice)} | {"refactor_apply"}
    assert writing - called == {"session_create", "session_close"}


@long
@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", 3))))
def test_a_random_run_is_undone_call_by_call(repo, tools, other, diverged, seed):
    chance = random.Random(seed)
    other.commit({"b.txt": "theirs\n", "new.txt": "theirs\n", chance.choice([".env", "far.txt"]): "theirs\n"})
    other.git("push", "--quiet", "origin", "main", "main:mirrored")
    # A fetch may be set to move a local branch, and a push may run a hook that rewrites a file.
    repo.git("config", "--add", "remote.origin.fetch", "+refs/heads/mirrored:refs/heads/mirrored")
    repo.git("branch", "mirrored", "side")
    repo.script(".git/hooks/pre-push", "echo $$ >> c.txt")
    tools.configure(checks='{"rewrite": ["sh", "-c", "echo $$ >> b.txt; rm -f new.txt .env"]}')
    if seed % 2:
        repo.git(chance.choice(["merge", "rebase", "cherry-pick"]), "side", check=False)
    repo.write({"b.txt": "staged\n", "d/added.txt": "staged\n", "shop.py": "def pay(): ...\n"})
    repo.git("add", "b.txt", "d")
    repo.write({"b.txt": "unstaged\n", "d/e.txt": "unstaged\n", "new.txt": "new\n", ".env": "secret", "local/x": "x"})
    repo.script("run.sh", "true")
    (repo / "link").symlink_to("b.txt")
    done, before, count = [], state(repo), len(calls(chance.choice))
    for place in chance.sample(range(count), count) + chance.sample(range(count), count):
        tool, arguments = made = calls(chance.choice)[place]
        if tool == "file_edit":
            arguments["edits"] = edit(chance.choice, repo, tools)
        response = tools.respond(tool, **arguments)
        if tool.startswith("refactor") and "result" in response:
            response = tools.respond("refactor_apply", preview_id=response["result"]["preview_id"], allow_problems=True)
        assert response.get("error", {}).get("code") != "internal_error", made
        request_id = response["meta"]["request_id"]
        if (after := state(repo)) != before:
            if chance.random() < 0.3:
                undone = call(tools, "file_edit", undo=request_id)
                assert state(repo) == before, made
                tools("file_edit", undo=undone)
                assert state(repo) == after, made
            done.append((request_id, before, made))
        before = after
    assert len(done) > 3
    for request_id, before, made in reversed(done):
        tools("file_edit", undo=request_id)
        assert state(repo) == before, made
