import os

import pytest

from codeplane.git import GitOps


def test_status_sorts_each_change_into_its_list(repo, tools):
    repo.commit({"moved.txt": "a long line\n" * 9, "both.txt": "1\n", "gone.txt": "2\n", ".gitignore": "*.log\n"})
    repo.git("mv", "moved.txt", "here.txt")
    repo.write({"both.txt": "3\n"})
    repo.git("add", "both.txt")
    repo.write({"both.txt": "4\n", "new/file.txt": "", "x.log": ""})
    (repo / "gone.txt").unlink()
    status = tools("git_status")
    assert status["staged"] == [
        {"path": "both.txt", "status": "modified"},
        {"path": "here.txt", "status": "renamed", "old_path": "moved.txt"},
    ]
    assert status["unstaged"] == [{"path": "both.txt", "status": "modified"}, {"path": "gone.txt", "status": "deleted"}]
    assert (status["untracked"], status["clean"]) == (["new/"], False)
    assert GitOps(repo / "new").status(include_untracked=False).untracked == []


def test_long_lists_of_files_come_in_pages(repo, tools):
    names = [f"{number:03}{'n' * 100}" for number in range(400)]
    repo.write({name: name for name in names})
    tools.configure(max_reply_bytes=16384)
    assert [name for page in tools.pages("git_status") for name in page["untracked"]] == names
    assert tools("git_stage", paths=["."])["next_cursor"]
    pages = tools.pages("git_diff", staged=True)
    assert [file["path"] for page in pages for file in page["files"]] == names
    assert "".join(page["patch"] for page in pages) == repo.git("diff", "--cached") + "\n"


def test_diff_compares_what_it_is_asked_to(repo, tools):
    def changed(**arguments):
        return {file["path"]: file["status"] for file in tools("git_diff", **arguments)["files"]}

    repo.commit({"a.txt": "text\n" * 9, "touched.txt": "same\n", "image": b"\0one"})
    repo.git("switch", "--quiet", "--create", "side")
    repo.commit({"side.txt": "side\n"})
    repo.git("switch", "--quiet", "main")
    repo.commit({"main.txt": "main\n"})
    repo.git("mv", "a.txt", "b.txt")
    repo.write({"image": b"\0two"})
    os.utime(repo / "touched.txt", (1, 1))
    assert changed() == changed(summary_only=True) == {"image": "modified"}
    assert tools("git_diff")["files"][0]["binary"]
    assert changed(staged=True) == {"b.txt": "renamed"}
    assert changed(ref="HEAD~1") == {"b.txt": "renamed", "image": "modified", "main.txt": "added"}
    assert changed(ref="main..side") == {"main.txt": "deleted", "side.txt": "added"}
    assert changed(ref="...side") == {"side.txt": "added"}
    assert tools("git_diff", ref="HEAD~1", summary_only=True)["patch"] == ""


def test_reading_runs_no_configured_program_and_writes_nothing(repo, tools):
    repo.commit({"a.txt": "one\n", "b.txt": "same\n", ".gitattributes": "*.txt diff=custom\n"})
    script = repo.script(".git/program", f"touch {repo / 'ran'}")
    for key in ("diff.external", "diff.custom.textconv", "core.fsmonitor", "core.pager"):
        repo.git("config", key, script)
    repo.git("config", "color.diff", "always")
    repo.git("config", "diff.noprefix", "true")
    repo.write({"a.txt": "two\n"})
    os.utime(repo / "b.txt", (1, 1))
    index = (repo / ".git/index").read_bytes()
    assert "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+two\n" in tools("git_diff")["patch"]
    for tool, arguments in [("git_status", {}), ("git_show", {}), ("git_blame", {"path": "a.txt"}), ("file_map", {})]:
        tools(tool, **arguments)
    tools("search_code", query="two")
    assert not (repo / "ran").exists()
    assert (repo / ".git/index").read_bytes() == index


@pytest.mark.parametrize("arguments", [{}, {"ref": "main"}, {"paths": ["a.txt"]}, {"since": "1 week ago"}])
def test_a_commit_between_two_pages_neither_repeats_nor_skips(repo, tools, arguments):
    made = [repo.commit({"a.txt": str(number)}) for number in range(4)]
    first = tools("git_log", limit=2, **arguments)
    repo.commit({"a.txt": "later"})
    second = tools("git_log", limit=2, cursor=first["pagination"]["next_cursor"], **arguments)
    assert [commit["sha"] for commit in first["results"] + second["results"]] == made[::-1]
    assert second["pagination"] == {"next_cursor": None, "total_estimate": 4}


def test_log_filters(repo, tools):
    def subjects(**arguments):
        return [commit["message"] for commit in tools.all("git_log", **arguments)]

    first = repo.commit({"a.txt": "1"}, "Fix [a]")
    repo.commit({"b.txt": "1"}, "Add b")
    repo.git("commit", "--allow-empty", "--author=Other <o@example.com>", "--message=Empty")
    assert subjects(query="fix [") == subjects(paths=["a.txt"]) == ["Fix [a]"]
    assert subjects(author="other") == ["Empty"]
    assert subjects(ref=f"{first}..") == ["Empty", "Add b"]
    assert subjects(until="2001-01-01") == subjects(until="1970-01-01T00:00:00Z") == []
    assert tools.code("git_log", since="some time") == "invalid_input"
    assert tools.code("git_log", ref="nowhere") == "unknown_ref"


def test_a_cursor_fits_only_the_call_that_gave_it(repo, tools):
    for number in range(2):
        repo.commit({"a.txt": str(number)})
    cursor = tools("git_log", limit=1)["pagination"]["next_cursor"]
    assert tools.code("git_log", cursor=cursor, author="Test") == "invalid_cursor"
    for wrong in (cursor, "nonsense", "é", cursor[:-8]):
        assert tools.code("git_refs", cursor=wrong) == tools.code("git_diff", cursor=wrong) == "invalid_cursor"


def test_show_gives_a_file_or_a_long_message_whole(repo, tools):
    text = "".join(f"line {number}\n" for number in range(9000))
    repo.commit({"a.txt": text, "image": b"\0"}, text)
    repo.commit({"a.txt": "short\n"})
    assert "message_only" in tools.all("git_log")[1]["message"]
    for arguments in ({"path": "a.txt"}, {"message_only": True}):
        assert "".join(page["content"] for page in tools.pages("git_show", ref="HEAD~1", **arguments)) == text
    assert "".join(page["patch"] for page in tools.pages("git_show")) == repo.git("show", "--format=") + "\n"
    assert tools.code("git_show", path="absent") == "not_found"
    assert tools.code("git_show", path="image") == "binary_file"


def test_blame_agrees_with_git(repo, tools):
    repo.commit({"a.txt": "a\nb\nc\n\td\f\n"})
    repo.commit({"a.txt": "a\nB\nc\n\td\f\n"})
    repo.write({"a.txt": "a\nB\nc\n\td\f\nnew"})
    hunks = tools.all("git_blame", path="a.txt", limit=1)
    expected = [line[:40] for line in repo.git("blame", "-l", "--root", "a.txt").split("\n")]
    assert [hunk["sha"] for hunk in hunks for _ in hunk["lines"]] == expected
    assert [hunk["lines"] for hunk in hunks] == [["a"], ["B"], ["c", "\td\f"], ["new"]]
    (hunk,) = tools.all("git_blame", path="a.txt", ref="HEAD~1", start_line=2, end_line=3)
    assert (hunk["start_line"], hunk["end_line"], hunk["lines"]) == (2, 3, ["b", "c"])
    assert hunk["date"] == tools.all("git_log")[1]["date"]


def test_refs_lists_every_kind_and_hides_passwords(repo, tools, other):
    repo.git("tag", "--annotate", "--message=One", "v1")
    repo.git("remote", "add", "mirror", "https://name:hunter2@example.invalid/r.git")
    repo.write({"a.txt": "two\n"})
    repo.git("stash")
    entries = tools.all("git_refs", limit=2)
    assert [(entry["kind"], entry["name"]) for entry in entries] == [
        ("branch", "main"),
        ("remote_branch", "origin/main"),
        ("tag", "v1"),
        ("remote", "mirror"),
        ("remote", "origin"),
        ("stash", "stash@{0}"),
        ("worktree", str(repo.path)),
    ]
    assert (entries[0]["current"], entries[0]["upstream"]) == (True, "origin/main")
    assert entries[2]["sha"] == repo.git("rev-parse", "HEAD")
    assert "hunter2" not in str(entries)


def test_the_counts_of_a_diff_are_gits_own(repo, tools):
    repo.commit({"a.txt": "-- a\n++ b\nend", "kind": "file\n", "image": b"\0", "mode": "", "gone": "1\n2\n"})
    repo.write({"a.txt": "++ c\n@@ d\ndiff --git a b\nBinary files \nend\n", "image": b"\0\0"})
    (repo / "mode").chmod(0o755)
    (repo / "gone").unlink()
    for _ in range(2):
        files = tools("git_diff")["files"]
        assert files == tools("git_diff", summary_only=True)["files"]
        rows = [f"{file['additions']}\t{file['deletions']}\t{file['path']}" for file in files]
        assert rows == repo.git("diff", "--numstat").replace("-", "0").split("\n")
        (repo / "kind").unlink()
        (repo / "kind").symlink_to("a.txt")


def test_nothing_remembered_hides_a_change_made_at_a_terminal(repo, tools):
    def authors():
        return [commit["author"] for commit in tools("git_log")["results"]]

    for number in range(1, 4):
        repo.commit({"deep/a.txt": str(number)})
        assert (tools("git_status")["clean"], tools("git_diff")["files"], len(authors())) == (True, [], number)
        repo.write({"deep/a.txt": "x", f"deep/{number}": ""})
        assert (tools("git_status")["untracked"], tools("git_diff")["files_changed"]) == ([f"deep/{number}"], 1)
        repo.git("pack-refs", "--all")
    repo.write({".mailmap": "Renamed <test@example.com>\n"})
    assert authors() == ["Renamed"] * 3
    repo.git("replace", "--graft", "HEAD")
    assert authors() == ["Renamed"]
