import pytest

pytestmark = pytest.mark.long

STARTS = {
    "merge": ("git_merge", {"ref": "side"}),
    "rebase": ("git_rebase", {"ref": "side"}),
    "cherry-pick": ("git_cherrypick", {"ref": "side"}),
    "revert": ("git_cherrypick", {"ref": "HEAD~1", "revert": True}),
    "stash": ("git_stash", {"action": "pop"}),
}


@pytest.fixture(autouse=True)
def _diverged(repo):
    repo.commit({"a.txt": "base\n", "b.txt": "base\n"})
    repo.write({"a.txt": "stashed\n", "loose.txt": "stashed\n"})
    repo.git("stash", "--include-untracked")
    repo.git("switch", "--quiet", "--create", "side")
    repo.commit({"a.txt": "side\n"}, "#1 Side")
    repo.git("switch", "--quiet", "main")
    repo.commit({"a.txt": "early\n"}, "#2 Early")
    repo.commit({"a.txt": "main\n"}, "#3 Main")


@pytest.mark.parametrize("operation", STARTS)
def test_a_conflict_is_a_result_from_which_the_agent_goes_on(repo, tools, operation):
    tool, arguments = STARTS[operation]
    outcome = tools(tool, **arguments)
    assert (outcome["status"], outcome["operation"]) == ("conflict", operation)
    assert outcome["conflicts"] == tools("git_status")["conflicts"] == [{"path": "a.txt", "kind": "both_modified"}]
    assert tools("git_status")["operation"] == operation
    diff = tools("git_diff")
    assert ([file["status"] for file in diff["files"]], "+<<<<<<<" in diff["patch"]) == (["conflicted"], True)
    assert tools.code("git_resolve", action="continue") == "unresolved_conflicts"
    assert tools.code("git_commit", message="Too soon") == "unresolved_conflicts"
    assert tools.code("git_resolve", action="continue", paths=["a.txt"]) == "conflict_markers"
    for attempt in range(2):
        if outcome["status"] == "conflict":
            repo.write({"a.txt": f"mended {attempt}\n"})
            outcome = tools("git_resolve", action="continue", paths=["a.txt"])
    status = tools("git_status")
    assert (outcome["status"], status.get("operation"), status["branch"]) == ("done", None, "main")
    assert repo.read("a.txt").startswith("mended")
    messages = [commit["message"] for commit in tools.all("git_log")]
    assert {"#2 Early", "#3 Main"} <= set(messages)
    assert not [message for message in messages if "Conflicts" in message or "Please enter" in message]


@pytest.mark.parametrize("operation", STARTS)
def test_abort_goes_back_to_the_start(repo, tools, operation):
    before = repo.snapshot(), tools("git_status")
    tool, arguments = STARTS[operation]
    tools(tool, **arguments)
    assert tools("git_resolve", action="abort")["status"] == "aborted"
    assert (repo.snapshot(), tools("git_status")) == before
    assert tools.code("git_resolve", action="abort") == "no_operation"


def test_aborting_a_stash_keeps_earlier_changes_and_the_stash(repo, tools):
    repo.write({"b.txt": "staged\n"})
    repo.git("add", "b.txt")
    repo.write({"b.txt": "unstaged\n"})
    before = repo.snapshot(), tools("git_status")
    assert tools("git_stash", action="pop")["status"] == "conflict"
    tools("git_resolve", action="abort")
    assert (repo.snapshot(), tools("git_status")) == before
    assert len(tools.all("git_refs", kind="stash")) == 1


def test_markers_that_were_staged_do_not_get_committed(repo, tools):
    tools("git_merge", ref="side")
    assert tools.code("git_rebase", ref="side") == "operation_in_progress"
    tools("git_stage", paths=["."])
    assert tools.code("git_resolve", action="continue") == "conflict_markers"
    assert tools("git_resolve", action="continue", allow_markers=True)["status"] == "done"


@pytest.mark.parametrize(("take", "kept"), [("ours", False), ("theirs", b"side\n")])
def test_one_side_can_be_taken_whole_even_if_it_deleted_the_file(repo, tools, take, kept):
    (repo / "a.txt").unlink()
    repo.commit({})
    assert tools("git_merge", ref="side")["conflicts"] == [{"path": "a.txt", "kind": "deleted_by_us"}]
    assert tools("git_resolve", action="continue", paths=["a.txt"], take=take)["status"] == "done"
    assert repo.snapshot().get("a.txt", False) == kept
    assert tools("git_status")["clean"]


def test_skip_leaves_a_commit_out(repo, tools):
    tools("git_rebase", ref="side")
    assert [tools("git_resolve", action="skip")["status"] for _ in range(2)] == ["conflict", "done"]
    assert repo.git("rev-parse", "main") == repo.git("rev-parse", "side")


def test_a_stop_without_a_conflict_says_how_to_go_on(repo, tools):
    error = tools.error("git_cherrypick", ref="HEAD")
    assert (error["code"], "skip" in error["message"]) == ("operation_stopped", True)
    assert tools("git_resolve", action="skip")["status"] == "done"


def test_local_changes_are_never_overwritten(repo, tools):
    repo.write({"a.txt": "mine\n"})
    for tool, arguments in STARTS.values():
        assert tools.code(tool, **arguments) == "local_changes", tool
    assert repo.read("a.txt") == "mine\n"


def test_a_range_is_picked_through_each_of_its_conflicts(repo, tools):
    tools("git_checkout", ref="side")
    tools("git_cherrypick", ref="side..main")
    repo.write({"a.txt": "mended\n"})
    assert tools("git_resolve", action="continue", paths=["a.txt"])["status"] == "conflict"
    assert tools("git_resolve", action="continue", paths=["a.txt"], take="theirs")["status"] == "done"
    assert repo.git("log", "-3", "--format=%B").split("\n\n") == ["#3 Main", "#2 Early", "#1 Side"]
    assert "operation" not in tools("git_status")


def test_a_merge_begun_at_a_terminal_can_be_finished(repo, tools):
    repo.git("merge", "side", check=False)
    tools("git_resolve", action="continue", paths=["a.txt"], take="ours")
    assert repo.git("log", "-1", "--format=%B").startswith("Merge branch 'side'")
    assert "#" not in repo.git("log", "-1", "--format=%B")


def test_the_three_sides_of_a_conflict_can_be_read(repo, tools):
    assert tools.code("file_read", paths=["a.txt"], conflict_sides=True) == "not_found"
    tools("git_merge", ref="side")
    pages = tools.pages("file_read", paths=["a.txt"], conflict_sides=True, limit=2)
    sides = [[(file["side"], file["content"]) for file in page["files"]] for page in pages]
    assert sides == [[("base", "base\n"), ("ours", "main\n")], [("theirs", "side\n")]]
