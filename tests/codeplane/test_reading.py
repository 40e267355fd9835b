import hashlib
import os
import sys

import pytest

from codeplane.index import grammars

SOURCES = {
    "cart.py": '''\
        LIMIT = 3
        class Cart:
            """A Cart of things."""
            def total(self):
                return sum_of(self)  # sum_of
        def sum_of(cart: Cart): ...
        def make_cart(): return "é", Cart()
        ''',
    "cart.js": "export class Cart { total() { return 1 } }\nconst fill = () => new Cart()\n",
    "cart.ts": "interface Cart { total(): number }\ntype Id = string\nfunction use(cart: Cart) {}\n",
    "cart.go": "package cart\ntype Cart struct{}\nfunc (c *Cart) total() int { return 1 }\n",
    "cart.rs": "struct Cart;\nimpl Cart { fn total(&self) -> u8 { 1 } }\nmod inner { fn free() {} }\n",
    "docs/cart.md": "A Cart (with a.b).\n",
}


def places(tools, query, mode="text", **arguments):
    return [(match["path"], match["line"]) for match in tools.all("search_code", query=query, mode=mode, **arguments)]


def test_text_is_literal_and_a_pattern_is_not(repo, tools):
    repo.write({"a.txt": "first\né a.b\naxb\nÉ\n", "image": b"\0a.b"})
    assert tools.all("search_code", query="a.b", context_lines=1) == [
        {"path": "a.txt", "line": 2, "column": 3, "text": "é a.b", "before": ["first"], "after": ["axb"]}
    ]
    assert places(tools, r"\ba.b$", "regex") == [("a.txt", 2), ("a.txt", 3)]
    assert places(tools, "é", ignore_case=True) == [("a.txt", 2), ("a.txt", 4)]
    assert places(tools, "--help") == []
    assert tools.code("search_code", query="(", mode="regex") == "invalid_pattern"


def test_ignored_files_are_searched_only_if_they_are_tracked(repo, tools):
    repo.commit({"build/kept.py": "word = 1\n", "z.py": "word = 1\n"})
    repo.write({".gitignore": "build/\n", "build/made.py": "word = 1\n", "a.py": "word = 1\n"})
    for mode in ("text", "symbol"):
        assert places(tools, "word", mode, limit=1) == [("a.py", 1), ("build/kept.py", 1), ("z.py", 1)]


def test_a_search_is_narrowed_by_paths_and_glob(repo, tools):
    repo.write(SOURCES)
    assert places(tools, "Cart", paths=["docs"]) == places(tools, "Cart", glob="**/*.md") == [("docs/cart.md", 1)]
    assert places(tools, "Cart", "definitions", glob="*.go") == [("cart.go", 2)]
    assert tools.code("search_code", query="Cart", paths=["*.md"]) == "not_found"


def test_an_edit_between_two_pages_neither_repeats_nor_skips(repo, tools):
    repo.write({"b/x": "hit\n", "b.x": "hit\nhit\n"})
    first = tools("search_code", query="hit", limit=2)
    assert first["pagination"]["total_estimate"] == 3
    repo.write({"a": "hit\n"})
    second = tools("search_code", query="hit", cursor=first["pagination"]["next_cursor"])
    assert [match["path"] for match in first["results"] + second["results"]] == ["b.x", "b.x", "b/x"]


def test_a_match_in_a_long_line_is_shown_with_what_is_around_it(repo, tools):
    repo.write({"min.js": "x" * 500_000 + "needle" + "y" * 500_000})
    (match,) = tools.all("search_code", query="needle")
    assert ("xneedley" in match["text"], match["column"]) == (True, 500_001)


def test_methods_are_found_under_their_type_in_five_languages(repo, tools):
    repo.write(SOURCES)
    found = tools.all("search_code", query="Cart.total", mode="definitions")
    assert [(match["path"], match["symbol"], match["kind"]) for match in found] == [
        (f"cart.{suffix}", "Cart.total", "method") for suffix in ("go", "js", "py", "rs", "ts")
    ]
    for name, kind in {"LIMIT": "constant", "fill": "function", "Id": "type", "free": "function"}.items():
        assert [match["kind"] for match in tools.all("search_code", query=name, mode="definitions")] == [kind]


def test_symbols_come_best_first(repo, tools):
    repo.write({"a.py": "def make_cart(): ...\ndef carts(): ...\nclass Cart: ...\ndef cart(): ...\n"})
    found = tools.all("search_code", query="cart", mode="symbol", limit=1)
    assert [match["symbol"] for match in found] == ["cart", "Cart", "carts", "make_cart"]


def test_references_leave_out_definitions_comments_and_strings(repo, tools):
    repo.write(SOURCES)
    found = tools.all("search_code", query="Cart", mode="references", paths=["cart.py", "docs"])
    assert [(match["line"], match["column"]) for match in found] == [(6, 18), (7, 30)]
    assert places(tools, "sum_of", "references") == [("cart.py", 5)]
    assert places(tools, "Cart", "references", glob="*.ts") == [("cart.ts", 3)]


def test_a_missing_grammar_fails_only_the_searches_that_need_it(repo, tools, monkeypatch):
    repo.write(SOURCES)
    monkeypatch.setitem(sys.modules, "tree_sitter_go", None)
    grammars._language.cache_clear()
    error = tools.error("search_code", query="Cart", mode="symbol")
    assert (error["code"], "toolspec[codeplane]" in error["message"]) == ("engine_missing", True)
    assert places(tools, "Cart", glob="*.go")


def test_the_map_has_the_tree_the_languages_and_the_top_symbols(repo, tools):
    repo.write(
        {"src/cart.py": SOURCES["cart.py"], "src/deep/a.rs": "", "README.md": "", ".git/info/exclude": "x\n", "x": ""}
    )
    pages = tools.pages("file_map", limit=3)
    entries = {entry["path"]: entry for page in pages for entry in page["results"]}
    assert list(entries) == ["README.md", "src", "src/cart.py", "src/deep"]
    assert (pages[0]["total_files"], pages[0]["languages"]) == (3, {"Markdown": 1, "Python": 1, "Rust": 1})
    assert entries["src"] == {"path": "src", "kind": "folder", "files": 2}
    assert entries["src/cart.py"]["symbols"] == [
        "constant LIMIT",
        "class Cart",
        "function sum_of",
        "function make_cart",
    ]
    assert [entry["path"] for entry in tools.all("file_map", path="src/deep/a.rs")] == ["src/deep/a.rs"]


def test_files_are_read_whole_or_by_range_with_their_hashes(repo, tools):
    repo.write(
        {"a.txt": b"1\r\n2\f\r\n3", "empty": "", "image": b"\0", "ru.py": "# coding: cp1251\nя".encode("cp1251")}
    )
    ranges = [{"path": "a.txt", "start_line": 2, "end_line": 2}, {"path": "a.txt", "start_line": 3, "end_line": 99}]
    files = tools("file_read", paths=["a.txt", "empty", "image", str(repo / "ru.py")], ranges=ranges)["files"]
    assert [file.get("content") for file in files] == ["2\f\r\n", "3", "", None, "# coding: cp1251\nя"]
    assert [(file["start_line"], file["end_line"], file["total_lines"]) for file in files[:2]] == [(2, 2, 3), (3, 3, 3)]
    assert files[0]["hash"] == hashlib.sha256(b"1\r\n2\f\r\n3").hexdigest()
    assert files[3]["binary"]


def test_a_long_read_comes_in_pages_that_add_up(repo, tools):
    contents = {"a.txt": '"文"\n' * 30_000, "b.txt": "x" * 150_000, "c.txt": "end\n"}
    repo.write(contents)
    pages = tools.pages("file_read", paths=list(contents))
    parts = [file for page in pages for file in page["files"]]
    assert {name: "".join(part["content"] for part in parts if part["path"] == name) for name in contents} == contents
    assert parts[1]["start_line"] == parts[0]["end_line"] + 1
    repo.write({"a.txt": "other"})
    assert tools.code("file_read", paths=list(contents), cursor=pages[0]["next_cursor"]) == "stale_cursor"


@pytest.mark.parametrize(("path", "code"), [("absent", "not_found"), ("pipe", "not_a_file"), ("huge", "too_large")])
def test_what_cannot_be_read_is_a_clear_error(repo, tools, path, code):
    os.mkfifo(repo / "pipe")
    with (repo / "huge").open("wb") as file:
        file.truncate(1 << 30)
    assert tools.code("file_read", paths=[path]) == code


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-32"])
def test_search_finds_what_file_read_shows_in_any_encoding(repo, tools, encoding):
    repo.write({"a.txt": "one café\n", "b.txt": "first\none café\n".encode(encoding), "c.txt": "one café\n"})
    for arguments in ({"query": "café"}, {"query": "one"}, {"query": "caf.$", "mode": "regex"}):
        found = [(each["path"], each["line"]) for each in tools.all("search_code", **arguments)]
        assert found == [("a.txt", 1), ("b.txt", 2), ("c.txt", 1)]


def test_references_follow_an_import_under_another_name(repo, tools):
    repo.write({"a.py": "def helper(): ...\n", "b.py": "from a import helper as h\nh()\ndef f(h): h\n"})
    repo.write({"c.py": "from b import h\n", "d.ts": "import {helper as h} from './e';\nh();\n"})
    found = [(each["path"], each["line"]) for each in tools.all("search_code", query="helper", mode="references")]
    assert found == [("b.py", 1), ("b.py", 2), ("c.py", 1), ("d.ts", 1), ("d.ts", 2)]
