import subprocess
import sys

import pytest

from codeplane.index.python import mirror

SHOP = {
    "shop/__init__.py": 'from .cart import Cart\nfrom .more import *\n\n__all__ = ["Cart", "total"]\n',
    "shop/cart.py": '\ufeffclass Cart:\r\n    def total(self, tax=0): return "🛒" and Cart and 1\r\n'.encode(),
    "shop/more.py": """\
        from shop.cart import Cart
        class Big(Cart):
            def total(self, tax=0): return 2
        def total(): ...
        """,
    "shop/latin.py": b"# coding: latin-1\nfrom .cart import Cart\nCAF = '\xe9', Cart\n",
    "shop/star.py": "from .cart import *\n__all__ = ['Cart']\n",
    "main.py": """\
        import shop.latin
        from shop import *
        from shop.star import *
        from shop.cart import Cart as Alias
        # A Cart adds up.
        assert Alias().total(tax=1) + shop.Big().total() + Cart().total() == 4
        """,
    "README.md": "Use a Cart.\n",
}


def runs(repo, module="main", folder="."):
    done = subprocess.run([sys.executable, "-B", "-m", module], cwd=repo / folder, capture_output=True, check=False)
    assert not done.returncode, done.stderr.decode()
    return True


def refactor(tools, tool, **arguments):
    preview = tools(tool, **arguments)
    applied = tools("refactor_apply", preview_id=preview["preview_id"])
    assert (applied["applied"], applied["diff"], applied["leftovers"]) == (True, "", [])
    return preview


def test_a_class_is_renamed_everywhere_and_the_leftovers_are_listed(repo, tools):
    repo.write(SHOP)
    before = repo.snapshot()
    preview = tools("refactor_rename", symbol="Cart", new_name="Basket")
    assert tools("refactor_apply", preview_id=preview["preview_id"], dry_run=True) == preview
    assert ("+class Basket:" in preview["diff"], repo.snapshot()) == (True, before)
    assert (preview["leftovers"], preview["prose_leftovers"]) == ([], 2)
    assert tools("refactor_apply", preview_id=preview["preview_id"], dry_run=True, include_prose=True)["leftovers"] == [
        {"path": "README.md", "line": 1, "text": "Use a Cart."},
        {"path": "main.py", "line": 5, "text": "# A Cart adds up."},
    ]
    assert tools("refactor_apply", preview_id=preview["preview_id"])["applied"]
    for name in ("shop/cart.py", "shop/latin.py", "shop/__init__.py", "shop/star.py"):
        assert (repo / name).read_bytes() == before[name].replace(b"Cart", b"Basket")
    assert runs(repo)
    assert tools.code("refactor_apply", preview_id=preview["preview_id"]) == "already_applied"


def test_a_method_is_renamed_with_its_overrides_and_not_its_namesakes(repo, tools):
    repo.write(SHOP)
    assert tools.code("refactor_rename", symbol="total", new_name="amount") == "ambiguous"
    done = refactor(tools, "refactor_rename", symbol="Cart.total", new_name="amount")
    assert [(left["path"], left["line"]) for left in done["leftovers"]] == [
        ("shop/__init__.py", 4),
        ("shop/more.py", 4),
    ]
    assert "shop/more.py" in done["warnings"][0]
    assert runs(repo)


@pytest.mark.long
@pytest.mark.parametrize("folder", [".hidden/shop", "my shöp", "shop[1]", "node_modules/shop"])
def test_a_rename_is_whole_wherever_the_repository_lies(repo, tools, tmp_path, folder):
    repo.write({"a.py": "def one(): ...\n", "b.py": "import a\na.one()\n", ".tools/c.py": "from a import one\n"})
    (tmp_path / folder).parent.mkdir(exist_ok=True)
    tools.configure(root=repo.path.rename(tmp_path / folder))
    assert tools("refactor_rename", symbol="one", new_name="two")["leftovers"] == []


def test_a_parameter_is_renamed_by_its_line_in_a_src_layout(repo, tools):
    repo.write(
        {"src/shop/__init__.py": "def add(tax):\n    return tax\n", "tests/use.py": "import shop\nshop.add(tax=1)\n"}
    )
    refactor(tools, "refactor_rename", symbol="tax", new_name="duty", path="src/shop/__init__.py", line=1)
    assert repo.read("tests/use.py") == "import shop\nshop.add(duty=1)\n"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"symbol": "one", "new_name": "two"}, "name_collision"),
        ({"symbol": "one", "new_name": "class"}, "invalid_input"),
        ({"symbol": "dumps", "new_name": "save", "path": "a.py", "line": 2}, "cannot_rename"),
        ({"symbol": "one", "new_name": "uno", "path": "a.go"}, "unsupported_language"),
    ],
)
def test_a_rename_that_would_break_the_code_is_refused(repo, tools, arguments, code):
    repo.write({"a.py": "import json\ndef one(): json.dumps(1)\ndef two(): ...\n", "a.js": "function one() {}\n"})
    assert tools.code("refactor_rename", **arguments) == code


@pytest.mark.parametrize(("program", "code"), [(None, "engine_missing"), ("false", "engine_failed")])
def test_a_missing_or_broken_pyrefly_is_a_clear_error(repo, tools, monkeypatch, program, code):
    repo.write({"a.py": "def one(): ...\n"})
    monkeypatch.setattr(mirror, "find_pyrefly", lambda: program)
    assert tools.code("refactor_rename", symbol="one", new_name="two") == code


def test_a_preview_belongs_to_whoever_made_it(repo, tools):
    repo.write({"a.txt": "one\n"})
    preview_id = tools("refactor_move", path="a.txt", destination="b.txt", caller="ann")["preview_id"]
    unknown = tools.error("refactor_apply", preview_id="../journal", caller="bob")
    assert tools.error("refactor_apply", preview_id=preview_id, caller="bob") == unknown
    assert tools("refactor_apply", preview_id=preview_id, caller="ann")["applied"]


IMPORTERS = {
    "app/__init__.py": "NAME = 1\n",
    "app/base.py": "ONE = 1\n",
    "app/core/__init__.py": "__all__ = ['calc', 'side']\n",
    "app/core/side.py": "from . import calc\nfrom .calc import VALUE\nassert calc.VALUE == VALUE\n",
    "app/core/calc.py": "from ..base import ONE\nfrom .. import base\nfrom . import near\nVALUE = ONE + base.ONE\n",
    "app/core/near.py": "",
    "app/extra/__init__.py": "from ..core.calc import VALUE\nfrom ..core import calc\n",
    "lib/__init__.py": "",
    "one.py": "import app.core.calc\nassert app.core.calc.VALUE == 2 * app.NAME\n",
    "two.py": "import os, app.core.calc as c\nfrom app.core.calc import (\n    VALUE,\n)\nassert c.VALUE == VALUE\n",
    "three.py": "if True:\n    from app.core import side, calc  # why\nassert calc.VALUE == 2\n",
    "four.py": "from app.core import calc as c, calc\ndef f(calc): return calc\nassert f(calc) is c\n",
    "five.py": "from app import core\nfrom app.core import *\nassert core.side is side\n",
    "main.py": "import one, two, three, four, five\nfrom app.extra import calc\nassert calc.VALUE == 2\n",
}


@pytest.mark.long
@pytest.mark.parametrize("prefix", ["", "src/"])
@pytest.mark.parametrize(
    ("path", "destination"),
    [
        ("app/core/calc.py", "app/core/sums.py"),
        ("app/core/calc.py", "app/extra/calc2.py"),
        ("app/core/calc.py", "app/fresh/calc.py"),
        ("app/core/calc.py", "lib/sums.py"),
        ("app/core/calc.py", "sums.py"),
        ("app/core/calc.py", "app/core/calc/__init__.py"),
        ("app/core", "app/kernel"),
        ("app/core", "lib/core"),
        ("app", "product"),
        ("one.py", "lib/first.py"),
    ],
)
def test_every_form_of_import_still_works_after_a_move(repo, tools, prefix, path, destination):
    repo.write({prefix + name: text for name, text in IMPORTERS.items()})
    refactor(tools, "refactor_move", path=prefix + path, destination=prefix + destination)
    assert (not (repo / (prefix + path)).exists(), (repo / (prefix + destination)).exists()) == (True, True)
    assert runs(repo, folder=prefix)


def test_a_move_writes_what_a_person_would(repo, tools):
    repo.write({**IMPORTERS, "notes.md": "See app.core.calc.\n"})
    done = refactor(tools, "refactor_move", path="app/core/calc.py", destination="app/core/sums.py")
    assert repo.read("app/core/__init__.py") == "__all__ = ['sums', 'side']\n"
    assert repo.read("three.py") == IMPORTERS["three.py"].replace("calc", "sums")
    assert repo.read("app/core/side.py") == IMPORTERS["app/core/side.py"].replace("calc", "sums")
    assert done["prose_leftovers"] == 1


def test_a_move_spares_other_things_of_the_same_name(repo, tools):
    main = "import json\nfrom app import parse\nassert parse(json.dumps(1)) == '1'\n"
    repo.write({"app/__init__.py": "from .parse import parse\n", "app/parse.py": "parse = str\n", "main.py": main})
    repo.write({"scripts/json.py": ""})
    refactor(tools, "refactor_move", path="app/parse.py", destination="app/reader.py")
    refactor(tools, "refactor_move", path="scripts/json.py", destination="scripts/data.py")
    assert repo.read("main.py") == main
    assert runs(repo)


def test_any_file_can_be_moved_with_its_mode(repo, tools):
    repo.script("run.sh", "true")
    repo.write({"Makefile": "all: ; ./run.sh\n"})
    done = tools("refactor_move", path="run.sh", destination="bin/go.sh")
    tools("refactor_apply", preview_id=done["preview_id"], allow_problems=True)
    assert [each["path"] for each in done["leftovers"] + done["problems"]] == ["Makefile"] * 2
    assert (repo / "bin/go.sh").stat().st_mode & 0o777 == 0o755


def test_a_long_preview_is_continued_by_a_dry_run(repo, tools):
    repo.write({"old.py": "", "notes.sh": "about old, at length, line after line\n" * 2000, "use.py": "import old\n"})
    first = tools("refactor_move", path="old.py", destination="new.py")
    pages = tools.pages("refactor_apply", preview_id=first["preview_id"], dry_run=True)
    assert (pages[0], len(pages) > 1) == (first, True)
    assert sum(len(page["leftovers"]) for page in pages) == first["total_leftovers"] >= 2000
    assert "rename to new.py" in "".join(page["diff"] for page in pages)
