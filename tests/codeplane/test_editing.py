import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeplane.text import Document

# Dies as it is about to put the last file of the batch in place.
KILLED_WRITER = """
import os, signal, sys
from codeplane.mutation import Editor
from generated.codeplane.models import Edit

sys.addaudithook(lambda event, args: event == "os.rename" and str(args[1]).endswith("z.txt") and os.kill(os.getpid(), signal.SIGKILL))
Editor(sys.argv[1]).edit([
    Edit(path="new/deep/c.txt", action="create", content="new"),
    Edit(path="gone.txt", action="delete", expected_hash=sys.argv[2]),
    *(Edit(path=name, action="replace", old_text="one", new_text="two") for name in ("a.txt", "b.txt", "z.txt")),
])
"""  # noqa: E501


def swap(path, old, new, **rest):
    return {"path": path, "action": "replace", "old_text": old, "new_text": new, **rest}


def test_a_dry_run_gives_the_patch_that_the_batch_then_makes(repo, tools):
    repo.commit({"a.txt": "one\ntwo", "old/gone.txt": "bye\n"})
    edits = [
        swap("a.txt", "one", "1"),
        swap("a.txt", "1\ntwo", "1\n2"),
        {"path": "old/gone.txt", "action": "delete", "expected_hash": tools.hash("old/gone.txt")},
        {"path": "bin/run", "action": "create", "content": "true\n", "executable": True},
    ]
    before = repo.snapshot()
    dry = tools("file_edit", edits=edits, dry_run=True)
    assert (dry["applied"], repo.snapshot()) == (False, before)
    done = tools("file_edit", edits=edits)
    assert repo.snapshot() == {"a.txt": b"1\n2", "bin": False, "bin/run": b"true\n"}
    assert (done["files"], done["files"][0]["hash"]) == (dry["files"], tools.hash("a.txt"))
    assert (repo / "bin/run").stat().st_mode & 0o100
    repo.write({".git/patch": dry["diff"].encode()})
    repo.git("apply", "--reverse", ".git/patch")
    assert repo.snapshot() == before


def test_a_long_dry_run_comes_in_pages(repo, tools):
    text = "".join(f"{number}\n" for number in range(30_000))
    pages = tools.pages("file_edit", edits=[{"path": "a.txt", "action": "create", "content": text}], dry_run=True)
    assert len(pages) > 1
    assert "".join(page["diff"] for page in pages).endswith("".join(f"+{line}" for line in text.splitlines(True)))


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (swap("b.txt", "absent", "x"), "no_match"),
        (swap("b.txt", "aa", "x"), "ambiguous"),
        (swap("absent.txt", "a", "x"), "not_found"),
        (swap("image", "a", "x"), "binary_file"),
        (swap("latin.txt", "caf", "文"), "encoding_error"),
        (swap("b.txt", "aaa", "x", encoding="rot13"), "encoding_error"),
        (swap("b.txt", "aaa", "x", content="x"), "invalid_input"),
        (swap("folder", "a", "x"), "not_a_file"),
        ({"path": "b.txt", "action": "create", "content": ""}, "already_exists"),
        ({"path": "b.txt/below", "action": "create", "content": ""}, "already_exists"),
        ({"path": "b.txt", "action": "delete"}, "hash_required"),
        ({"path": "b.txt", "action": "replace", "content": ""}, "hash_required"),
    ],
)
def test_one_bad_edit_means_that_none_is_made(repo, tools, edit, code):
    repo.write({"a.txt": "one\n", "b.txt": "aaa\n", "image": b"a\0", "latin.txt": b"caf\xe9", "folder/c": ""})
    before = repo.snapshot()
    assert tools.code("file_edit", edits=[swap("a.txt", "one", "two"), edit]) == code
    assert repo.snapshot() == before


def test_line_ranges_refer_to_the_file_as_it_was_read(repo, tools):
    repo.write({"a.txt": b"1\r\n2\r\n3\r\n4"})
    base = {"path": "a.txt", "action": "replace", "expected_hash": tools.hash("a.txt")}
    spans = [(1, 0, "top"), (2, 2, "two\nand more"), (3, 3, ""), (5, 4, "end")]
    edits = [{**base, "start_line": first, "end_line": last, "content": text} for first, last, text in spans]
    for wrong in ({"start_line": 2}, {"start_line": 9}):
        assert tools.code("file_edit", edits=[*edits, {**base, **wrong, "content": "x"}]) == "invalid_input"
    tools("file_edit", edits=edits)
    assert repo.read("a.txt") == "top\r\n1\r\ntwo\r\nand more\r\n4\r\nend"


def test_editing_a_symlink_changes_its_target_and_deleting_it_does_not(repo, tools):
    repo.write({"a.txt": "one one\n"})
    (repo / "link").symlink_to("a.txt")
    tools("file_edit", edits=[swap("link", "one", r"\1", replace_all=True)])
    assert (repo / "link").is_symlink()
    tools("file_edit", edits=[{"path": "link", "action": "delete", "expected_hash": tools.hash("link")}])
    assert repo.snapshot() == {"a.txt": b"\\1 \\1\n"}


def test_a_write_that_fails_undoes_the_batch(repo, tools):
    resource = pytest.importorskip("resource")
    repo.write({"a.txt": "one\n"})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    edits = [swap("a.txt", "one", "two"), {"path": "big/b.txt", "action": "create", "content": "x" * 2_000_000}]
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        assert tools.code("file_edit", edits=edits) == "write_failed"
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert repo.snapshot() == {"a.txt": b"one\n"}


@pytest.fixture
def before_the_kill(repo, tools):
    repo.write(dict.fromkeys(("a.txt", "b.txt", "gone.txt", "z.txt"), "one\n"))
    before = repo.snapshot()
    writer = subprocess.run([sys.executable, "-c", KILLED_WRITER, repo.path, tools.hash("gone.txt")], check=False)
    assert (writer.returncode, repo.read("a.txt"), repo.read("z.txt")) == (-signal.SIGKILL, "two\n", "one\n")
    return before


def test_a_batch_cut_short_by_a_kill_is_undone_at_the_next_start(repo, before_the_kill, python):
    assert python("generated.codeplane", "serve", "--root", repo.path, input="").returncode == 0
    assert repo.snapshot() == before_the_kill


def test_undoing_a_killed_batch_spares_work_done_since(repo, tools, before_the_kill):
    repo.write({"b.txt": "newer work\n"})
    tools("git_status")
    assert repo.snapshot() == {**before_the_kill, "b.txt": b"newer work\n"}


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", b"# coding: cp932\n"]), st.binary(max_size=20))
def test_any_text_file_is_written_back_byte_for_byte(start, data):
    document = Document.decode(start + data)
    assert document.encode(document.text) == start + data if document else b"\0" in data
