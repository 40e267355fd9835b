"""Inputs that other repository servers got wrong."""

import http.server
import os
import threading

import pytest

pytestmark = pytest.mark.long

REF_CALLS = [
    *((tool, "ref", {}) for tool in ("git_diff", "git_log", "git_show", "git_checkout", "git_reset", "git_push")),
    *((tool, "ref", {}) for tool in ("git_merge", "git_rebase", "git_cherrypick")),
    ("git_blame", "ref", {"path": "a.txt"}),
    ("git_branch", "name", {}),
    ("git_branch", "name", {"action": "delete"}),
    ("git_branch", "ref", {"name": "topic"}),
    ("git_branch", "new_name", {"name": "main", "action": "rename"}),
    ("git_checkout", "ref", {"create": True}),
    ("git_checkout", "start_point", {"ref": "topic", "create": True}),
    ("git_rebase", "onto", {"ref": "main"}),
    ("git_stash", "ref", {"action": "apply"}),
    ("git_fetch", "remote", {}),
    ("git_push", "remote", {}),
    ("git_push", "remote_branch", {}),
]


def path_calls(path):
    yield from (
        (tool, {"paths": [path]})
        for tool in ("file_read", "git_stage", "git_unstage", "git_diff", "git_log", "git_show", "git_status")
    )
    yield from ((tool, {"paths": [path]}) for tool in ("git_stash", "test_run", "test_discover"))
    yield from ((tool, {"path": path}) for tool in ("git_blame", "git_show", "file_map"))
    yield "git_discard", {"paths": [path], "confirm": True, "untracked": True}
    yield "git_commit", {"paths": [path], "message": "Add"}
    yield "git_status", {"repo_path": path}
    yield "search_code", {"paths": [path], "query": "private"}
    yield "file_edit", {"edits": [{"path": path, "action": "create", "content": "x"}]}
    yield "file_edit", {"edits": [{"path": path, "action": "replace", "old_text": "private", "new_text": "x"}]}
    yield "refactor_move", {"path": path, "destination": "here.txt"}
    yield "refactor_move", {"path": "a.txt", "destination": path}
    yield "refactor_rename", {"path": path, "symbol": "private", "new_name": "public"}


def test_a_ref_that_starts_with_a_dash_is_refused(repo, tools, other, tmp_path):
    for tool, parameter, rest in REF_CALLS:
        assert tools.code(tool, **{parameter: f"--output={tmp_path / 'written'}"}, **rest) == "invalid_ref", tool
    assert tools.code("git_diff", ref=f"HEAD..--output={tmp_path / 'written'}") == "invalid_ref"
    assert not (tmp_path / "written").exists()


def test_shell_syntax_stays_text(repo, tools):
    repo.write({"a.txt": "one\n"})
    message = "--amend $(touch made) `touch made`; touch made"
    assert tools("git_commit", message=message, paths=["a.txt"])["commit"]["message"] == message
    assert tools.code("git_show", ref="HEAD; touch made") == "unknown_ref"
    assert not (repo / "made").exists()


@pytest.mark.parametrize(
    "path",
    [
        "../work-old/notes.txt",
        "folder/../a.txt",
        "link.txt",
        "linked/notes.txt",
        "linked/new.txt",
        "dangling",
        "{root}-old/notes.txt",
        ".git/config",
        ".GIT/config",
        "folder/.git/config",
        "inner/config",
        "a\0.txt",
        "loop/a.txt",
        pytest.param("deep/" * 100 + "a", id="too deep"),
    ],
)
def test_a_path_out_of_the_work_tree_is_refused(repo, tools, tmp_path, path):
    outside = tmp_path / "work-old"
    outside.mkdir()
    (outside / "notes.txt").write_text("private")
    for name, target in {"link.txt": "notes.txt", "linked": ".", "dangling": "new.txt"}.items():
        (repo / name).symlink_to(outside / target)
    (repo / "inner").symlink_to(".git")
    (repo / "loop").symlink_to("loop")
    repo.commit({"a.txt": "one\n"})
    for tool, arguments in path_calls(path.format(root=repo.path)):
        assert tools.code(tool, **arguments) == "path_refused", tool
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"notes.txt": "private"}


def test_a_search_follows_no_symlink_out(repo, tools, tmp_path):
    repo.commit({"folder/m.py": "def old(): ...\n"})
    (repo / "folder").rename(tmp_path / "outside")
    (tmp_path / "outside/m.py").write_text("def private(): ...\n")
    (repo / "folder").symlink_to(tmp_path / "outside")
    (repo / "link.py").symlink_to(tmp_path / "outside/m.py")
    for mode in ("text", "symbol", "references"):
        assert tools.all("search_code", query="private", mode=mode) == []
    assert "private" not in str(tools("file_map"))


@pytest.mark.parametrize("name", ["*.txt", "[ab].txt", "two words.txt", "naïve 文.txt", ":(top)a.txt", "-n", "a\nb"])
def test_an_odd_file_name_means_that_file_and_no_other(repo, tools, name):
    repo.commit({"a.txt": "one\n", name: "one\n"})
    repo.write({"a.txt": "two\n", name: "two\n"})
    assert [file["path"] for file in tools("git_diff", paths=[name])["files"]] == [name]
    assert [match["path"] for match in tools.all("search_code", query="two", paths=[name])] == [name]
    assert tools.all("git_blame", path=name)[0]["lines"] == ["two"]
    assert tools("git_stage", paths=[name])["staged"] == [{"path": name, "status": "modified"}]
    assert tools("git_unstage", paths=[name])["staged"] == []
    assert tools("git_discard", paths=[name], confirm=True)["unstaged"] == [{"path": "a.txt", "status": "modified"}]
    assert tools("file_read", paths=[name])["files"][0]["content"] == "one\n"


def test_a_latin_1_byte_is_shown_as_a_replacement_character(repo, tools):
    repo.commit({"a.txt": b"caf\xe9\n"})
    # git commit would mend the byte, so the commit is written directly.
    who = b"Ren\xe9 <r@example.com> 1 +0000"
    raw = b"tree %b\nauthor %b\ncommitter %b\n\nCaf\xe9\n" % (repo.git("write-tree").encode(), who, who)
    repo.write({".git/raw": raw, "a.txt": b"th\xe9\n", os.fsdecode(b"n\xe9.txt"): b"th\xe9\n"})
    repo.git("update-ref", "HEAD", repo.git("hash-object", "-t", "commit", "-w", ".git/raw"))
    assert "-caf\ufffd\n+th\ufffd\n" in tools("git_diff")["patch"]
    assert tools.all("git_log")[0]["message"] == "Caf\ufffd"
    assert "+caf\ufffd" in tools("git_show")["patch"]
    assert tools.all("git_blame", path="a.txt", ref="HEAD")[0]["author"] == "Ren\ufffd"
    assert tools("git_status")["untracked"] == ["n\ufffd.txt"]
    assert [match["text"] for match in tools.all("search_code", query="th", limit=1)] == ["th\ufffd"] * 2


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\r\nold\r\nz\r\n", b"a\r\nnew\r\nmore\r\nz\r\n"),
        (b"a\nold\r\nz\r\nend", b"a\nnew\r\nmore\r\nz\r\nend"),
        (b"\xef\xbb\xbfold\n", b"\xef\xbb\xbfnew\nmore\n"),
        (b"caf\xe9\nold\n", b"caf\xe9\nnew\nmore\n"),
        (b"\xc3\xa9 \xff\x81\nold\n", b"\xc3\xa9 \xff\x81\nnew\nmore\n"),
        ("文\r\nold\r\n".encode("utf-16"), "文\r\nnew\r\nmore\r\n".encode("utf-16")),
        ("表\nold\n".encode("shift_jis"), "表\nnew\nmore\n".encode("shift_jis")),
    ],
)
def test_an_edit_keeps_untouched_bytes_and_the_mode(repo, tools, before, after):
    repo.write({"run": before})
    (repo / "run").chmod(0o751)
    tools("file_edit", edits=[{"path": "run", "action": "replace", "old_text": "old\n", "new_text": "new\nmore\n"}])
    assert (repo / "run").read_bytes() == after
    assert (repo / "run").stat().st_mode & 0o777 == 0o751


def test_a_repository_with_no_commit_works(repo, tools):
    repo.write({"a.txt": "one\n"})
    assert tools("git_log") == {"results": [], "pagination": {"next_cursor": None, "total_estimate": 0}}
    assert tools.all("git_log", paths=["a.txt"]) == []
    status = tools("git_stage", paths=["."])
    assert (status["branch"], status["head"], status["staged"]) == (
        "main",
        None,
        [{"path": "a.txt", "status": "added"}],
    )
    assert "+one" in tools("git_diff", staged=True)["patch"]
    assert "+one" in tools("git_diff", ref="HEAD")["patch"]
    assert tools("git_unstage", paths=["a.txt"])["untracked"] == ["a.txt"]
    assert tools.code("git_show") == "unknown_ref"
    assert tools("git_checkout", ref="first", create=True)["branch"] == "first"
    assert tools("git_commit", message="Start", paths=["a.txt"])["commit"]["parents"] == []
    assert "+one" in tools("git_show")["patch"]


def test_a_detached_head_works(repo, tools):
    first = repo.commit({"a.txt": "one\n"})
    repo.commit({"a.txt": "two\n"})
    status = tools("git_checkout", ref="HEAD~1")
    assert (status["branch"], status["head"]) == (None, first)
    repo.write({"b.txt": "new\n"})
    made = tools("git_commit", message="Aside", paths=["b.txt"])
    assert (made["branch"], made["commit"]["parents"]) == (None, [first])
    assert tools("git_branch", name="kept")["sha"] == made["commit"]["sha"]


def test_a_linked_worktree_works(repo, tools, tmp_path):
    repo.commit({"a.txt": "one\n"})
    repo.git("worktree", "add", "-b", "topic", str(tmp_path / "linked"))
    repo.commit({"a.txt": "main\n"})
    tools.configure(root=tmp_path / "linked")
    tools("file_edit", edits=[{"path": "a.txt", "action": "replace", "old_text": "one", "new_text": "topic"}])
    assert tools("git_commit", message="Topic", paths=["a.txt"])["branch"] == "topic"
    assert tools("git_merge", ref="main")["status"] == "conflict"
    assert tools("git_status")["operation"] == "merge"
    assert [entry["detail"] for entry in tools.all("git_refs", kind="worktree") if entry["current"]] == ["topic"]
    assert tools.code("file_read", paths=[".git"]) == "path_refused"


@pytest.mark.parametrize("refuser", ["pre-commit", "commit-msg", "signer"])
def test_a_hook_or_a_signer_that_refuses_fails_the_commit_with_its_output(repo, tools, refuser):
    head = repo.commit({"a.txt": "one\n"})
    script = repo.script(f".git/hooks/{refuser}", "echo 'not on a Friday' >&2; exit 1")
    if refuser == "signer":
        for key, value in {"commit.gpgSign": "true", "gpg.format": "ssh", "gpg.ssh.program": script}.items():
            repo.git("config", key, value)
        repo.git("config", "user.signingKey", "key")
    repo.write({"a.txt": "two\n"})
    error = tools.error("git_commit", message="Change", paths=["a.txt"])
    assert (error["code"], repo.git("rev-parse", "HEAD")) == ("commit_failed", head)
    assert "not on a Friday" in error["message"]


def test_a_remote_that_asks_for_a_password_gets_no_prompt(repo, tools, monkeypatch):
    class Locked(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="test"')
            self.end_headers()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GIT_ASKPASS", repo.script(".git/ask", f"touch {repo / 'asked'}"))
    repo.commit({"a.txt": "one\n"})
    with http.server.HTTPServer(("127.0.0.1", 0), Locked) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            repo.git("remote", "add", "origin", f"http://127.0.0.1:{server.server_port}/r.git")
            assert tools.code("git_fetch") == tools.code("git_push") == "authentication_failed"
        finally:
            server.shutdown()
    assert not (repo / "asked").exists()


def test_no_editor_is_opened(repo, tools, monkeypatch):
    editor = repo.script(".git/editor", f"touch {repo / 'opened'}; exit 1")
    for name in ("GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "EDITOR"):
        monkeypatch.setenv(name, editor)
    first = repo.commit({"a.txt": "one\n"})
    repo.commit({"b.txt": "one\n"}, "Add b")
    repo.commit({"b.txt": "two\n"}, "squash! Add b")
    assert tools("git_rebase", ref=first, autosquash=True)["status"] == "done"
    assert tools("git_commit", amend=True)["commit"]["message"] == "Add b"
    assert tools("git_cherrypick", ref="HEAD", revert=True)["status"] == "done"
    assert not (repo / "opened").exists()


def test_a_command_that_hangs_is_ended_with_its_process_group(repo, tools, has_ended):
    repo.commit({"a.txt": "one\n"})
    repo.script(".git/hooks/pre-commit", "read answer; sleep 600 & echo $! > .git/pid; wait")
    tools.configure(git_timeout=1.5)
    repo.write({"a.txt": "two\n"})
    error = tools.error("git_commit", message="Change", paths=["a.txt"])
    assert (error["code"], error["retryable"]) == ("timeout", False)  # The commit may have been made.
    assert has_ended(repo / ".git/pid")
    assert not (repo / ".git/index.lock").exists()


def test_a_diff_of_two_megabytes_comes_in_pages_that_add_up(repo, tools):
    repo.commit({"big.txt": "", "small.txt": "one\n"})
    lines = "".join(f'{number}\t"é" {"x" * 90}\n' for number in range(20_000))
    repo.write({"big.txt": lines + "y" * 100_000 + "\n", "small.txt": "two\n"})
    pages = tools.pages("git_diff")
    assert [(file["path"], file["additions"]) for file in pages[0]["files"]] == [("big.txt", 20_001), ("small.txt", 1)]
    patch = "".join(page["patch"] for page in pages)
    assert len(patch) > 2_000_000
    assert patch == repo.git("diff") + "\n"
    repo.write({"big.txt": "other\n" + lines})
    assert tools.code("git_diff", cursor=pages[0]["next_cursor"]) == "stale_cursor"


def test_a_file_changed_since_it_was_read_refuses_the_whole_batch(repo, tools):
    repo.write({"a.txt": "one\n", "b.txt": "one\n"})
    edits = [
        {"path": name, "action": "replace", "content": "mine\n", "expected_hash": tools.hash(name)}
        for name in ("a.txt", "b.txt")
    ]
    repo.write({"b.txt": "theirs\n"})
    error = tools.error("file_edit", edits=edits)
    assert (error["code"], "b.txt" in error["message"]) == ("stale_file", True)
    assert repo.snapshot() == {"a.txt": b"one\n", "b.txt": b"theirs\n"}


@pytest.mark.parametrize("meanwhile", [{"use.py": "import old\nold.y\n"}, {"late.py": "import old\n"}, {"new.py": ""}])
def test_a_file_changed_since_the_preview_refuses_the_whole_batch(repo, tools, meanwhile):
    repo.write({"old.py": "x = 1\n", "use.py": "import old\nold.x\n"})
    preview = tools("refactor_move", path="old.py", destination="new.py")
    repo.write(meanwhile)
    before = repo.snapshot()
    assert tools.code("refactor_apply", preview_id=preview["preview_id"]) == "stale_file"
    assert repo.snapshot() == before


def test_a_move_onto_a_file_and_a_rename_of_nothing_are_errors(repo, tools):
    repo.write({"a.py": "# absent\n", "b.py": ""})
    assert tools.code("refactor_move", path="a.py", destination="b.py") == "already_exists"
    assert tools.code("refactor_rename", symbol="absent", new_name="present") == "not_found"


@pytest.mark.parametrize("mode", ["text", "regex", "symbol", "definitions", "references"])
def test_the_next_search_sees_a_file_changed_outside_the_server(repo, tools, mode):
    def found(query):
        return {match["path"] for match in tools.all("search_code", query=query, mode=mode)}

    repo.commit({"a.py": "def first(): first()\n"})
    assert found("first") == {"a.py"}
    times = (repo / "a.py").stat()
    repo.write({"a.py": "def other(): other()\n", "b.py": "def other(): other()\n"})
    os.utime(repo / "a.py", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert (found("first"), found("other")) == (set(), {"a.py", "b.py"})
    (repo / "a.py").unlink()
    assert found("other") == {"b.py"}
