"""The magics and the clients, in a real kernel. They share a file so that they share the kernel."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import jwt
import psutil
import pytest

import codegen

TITLES = "[book.title for book in await library.list_books()]"
NOTE = "      note: {type: string, nullable: true}\n"
COUNT = """
from sqlmodel import select
from generated.library.tables import Book

async def count_books(args, call):
    return {"books": len((await call.session.exec(select(Book))).all())}
"""


@pytest.mark.long
def test_a_cell_shows_its_tools_and_binds_a_client(kernel, spec):
    kernel.run("globals().pop('count_books', None)")
    output = kernel.run(f"%%toolspec --user ann --fresh\n{spec}")
    assert "lend_book(title)  Lend a book." in output.text
    assert "count_books will work once a cell defines count_books(args, call)" in output.html
    assert str(kernel.project) not in output.html + output.text
    assert kernel.value("(await library.lend_book(title='Emma')).id") == 1


def test_a_rerun_loads_the_new_version_and_the_rows_remain(library, spec):
    library.run("ann = type(library)(user='ann'); sync = ann.blocking; from generated.library.tables import Book")
    output = library.run("%%toolspec\n" + spec.replace(NOTE, NOTE + "      stars: {type: integer, default: 3}\n"))
    assert output.printed == ""
    assert library.value("[(book.title, book.stars) for book in await library.list_books()]") == [("Emma", 3)]
    assert library.value("(await ann.list_books())[0].stars, sync.list_books()[0].stars") == (3, 3)
    assert library.value("'stars' in Book.model_fields")


@pytest.mark.long
def test_an_edit_that_would_lose_data_is_refused_until_it_is_allowed(library, spec):
    shorter = spec.replace("      returned: {type: boolean, default: false}\n", "").replace("returned: true", "note: x")
    error = library.fail(f"%%toolspec\n{shorter}")
    assert "returned" in error and "--allow-data-loss" in error and "migrate" not in error
    assert library.value("(await library.return_book(book_id=1)).returned") is True
    library.run(f"%%toolspec --allow-data-loss\n{shorter}")
    assert library.value("[book.model_dump() for book in await library.list_books()]") == [
        {"id": 1, "title": "Emma", "note": None}
    ]


@pytest.mark.long
def test_an_error_points_at_the_cells_line_and_the_old_version_stays(library, spec):
    cell = "%%toolspec\n" + spec.replace("list: {table: books}", "list: {table: boks}")
    number = cell.splitlines().index("    list: {table: boks}") + 1
    assert library.fail(cell).splitlines() == [
        f"cell:{number}:19: unknown table `boks`; did you mean `books`?",
        f"   {number} |     list: {{table: boks}}",
        "      |                   ^",
    ]
    assert "--save" in library.fail(f"%%toolspec --sav\n{spec}")
    assert library.value(TITLES) == ["Emma"]


def test_a_handler_can_be_a_function_of_the_notebook(library, spec):
    library.run(COUNT)
    library.run(f"%%toolspec\n{spec}")
    assert library.value("await library.count_books()") == {"books": 1}
    library.run("def count_books(args, call): return 1 / 0")
    assert library.fail("await library.count_books()").endswith("ZeroDivisionError: division by zero")


@pytest.mark.long
def test_twenty_reruns_leak_no_connections_threads_or_processes(library, spec):
    process = psutil.Process(library.value("import os; os.getpid()"))
    # Without the collector, since a connection must be closed and not merely dropped.
    library.run(COUNT + "import gc, threading; gc.disable()")
    counts = []
    for number in range(21):
        library.run("%%toolspec\n" + spec.replace("Lend a book.", f"Lend book {number}."))
        library.run("library.blocking.lend_book(title='x'); await library.list_books(); await library.count_books()")
        files = [file for file in process.open_files() if ".db" in file.path]
        threads = library.value("threading.active_count()")
        counts.append((len(files), threads, len(process.children(recursive=True))))
    library.run("gc.enable()")
    # A pool may start a spare thread, where a leak would add twenty.
    assert counts[0][0] > 0 and all(last <= first + 3 for first, last in zip(counts[0], counts[-1], strict=True)), (
        counts
    )
    assert len(library.value(TITLES)) == 22


@pytest.mark.long
def test_a_blocking_call_works_inside_the_running_loop(library):
    code = "import asyncio; await asyncio.sleep(0); asyncio.get_running_loop(); library.blocking.list_books()[0].title"
    assert library.value(code) == "Emma"


@pytest.mark.long
def test_a_tool_error_is_one_line_that_names_the_cause(library):
    assert library.fail("await library.return_book(book_id=9)") == "NotFound: Book 9 not found"
    assert library.fail("library.blocking.lend_book(title='')").startswith("InvalidInput: title must have at least")


@pytest.mark.parametrize("client", ["library", "library.blocking"])
@pytest.mark.long
def test_methods_complete_and_have_signatures(library, client):
    assert library.client.complete(f"{client}.lend_", reply=True)["content"]["matches"][0].endswith("lend_book")
    assert "title=" in library.client.complete(f"{client}.lend_book(ti", reply=True)["content"]["matches"]
    library.run(f"method = {client}.lend_book")
    described = re.sub(
        r"\x1b\[[\d;]*m", "", library.client.inspect("method", reply=True)["content"]["data"]["text/plain"]
    )
    assert "title: str" in described and "Lend a book." in described


@pytest.mark.long
def test_a_stdio_server_starts_from_a_cell_and_serves_later_ones(kernel):
    process = psutil.Process(kernel.value("import os; os.getpid()"))
    kernel.run("from generated.todo_chatbot.client import Client; remote = Client('stdio', user='ann')")
    kernel.run("await remote.add_task(title='Over stdio')")
    assert kernel.value("remote.blocking.list_tasks()[0].title") == "Over stdio"
    assert kernel.value("(await Client(user='ann').list_tasks())[0].title") == "Over stdio"
    assert kernel.fail("await remote.complete_task(task_id=9)") == "NotFound: Task 9 not found"
    assert len(process.children()) == 1
    kernel.run("await remote.close()")
    assert process.children() == []


@pytest.mark.long
def test_an_interrupt_cancels_a_blocking_call(library):
    waiting = "import asyncio, os, signal\n"
    waiting += "async def count_books(args, call):\n    os.kill(os.getpid(), signal.SIGINT)\n    await asyncio.Future()"
    library.run(waiting)
    assert "KeyboardInterrupt" in library.fail("library.blocking.count_books()")
    # The handler held the write lock.
    assert library.value("library.blocking.lend_book(title='Next').id") == 2


@pytest.mark.long
def test_a_server_that_fails_to_start_is_quoted(kernel):
    kernel.run("import sys; from mcp import StdioServerParameters; from generated.todo_chatbot.client import Client")
    kernel.run("broken = StdioServerParameters(command=sys.executable, args=['-c', 'exit(\"no licence\")'])")
    error = kernel.fail("await Client(broken, user='ann').list_tasks()")
    assert error == "Unavailable: The server can't be used: no licence"


@pytest.mark.long
def test_a_client_calls_over_http_with_a_token(kernel, tmp_path):
    secret = "s" * 32
    env = {**os.environ, "JWT_SECRET": secret, "DATABASE_URL": f"sqlite:///{tmp_path}/served.db"}
    command = [sys.executable, "-m", "generated.todo_chatbot", "serve", "--http", "--port", "0"]
    token = jwt.encode({"sub": "ann", "exp": 2**32}, secret)
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.:]+", line))) + "/mcp"
            kernel.run(f"from generated.todo_chatbot.client import Client; web = Client({url!r}, token={token!r})")
            kernel.run("await web.add_task(title='Over HTTP')")
            assert kernel.value("[task.title for task in web.blocking.list_tasks()]") == ["Over HTTP"]
            for given in ("token='wrong'", "user='ann'"):
                assert kernel.fail(f"await Client({url!r}, {given}).list_tasks()").startswith("Unauthenticated: ")
        finally:
            server.terminate()
    assert kernel.fail("await web.list_tasks()").startswith("Unavailable: ")


@pytest.mark.parametrize("call", ["await library.count_books()", "library.blocking.count_books()"])
@pytest.mark.long
def test_a_long_call_shows_a_bar_that_goes_when_it_ends(library, call):
    library.run("def count_books(args, call): call.report_progress(2, 5, '<b>shelf</b>'); return 0")
    output = library.run(call)
    assert '<progress value="2" max="5">' in output.html and "&lt;b&gt;shelf" in output.html
    assert output.updates[-1]["text/html"] == ""


def test_a_saved_cell_joins_the_project_and_later_edits_are_not_overwritten(library, spec):
    saved = library.project / "specs/library.yaml"
    library.run(f"%%toolspec --save\n{spec}")
    assert saved.read_text().endswith(spec)
    assert "Saved as specs/library.yaml" in library.run("%%toolspec --save\n" + spec.replace("Lend a", "Loan a")).text

    logic = library.project / "library_logic.py"
    logic.write_text("def count(args, call): return 1")
    saved.write_text(saved.read_text().replace("__main__:count_books", "library_logic:count"))
    assert "--force" in library.fail(f"%%toolspec --save\n{spec}")
    assert "Clients: library" in library.run("%codegen").printed
    assert (library.project / "generated/library/client.py").exists()
    assert library.value(f"await library.count_books(), {TITLES}") == (1, ["Emma"])

    logic.write_text("def count(args, call): return 2")
    library.run("%codegen library")
    assert library.value("await library.count_books()") == 2
    assert "did you mean `library`" in library.fail("%codegen librar")
    library.run(f"%%toolspec --save --force\n{spec}")
    assert saved.read_text().endswith(spec)
    saved.unlink()


@pytest.mark.long
def test_the_projects_package_wins_over_a_shipped_one(kernel, spec):
    (kernel.project / "specs/mine.yaml").write_text(spec.replace("name: library", "name: todo_assistant"))
    codegen.generate(kernel.project / "specs", kernel.project / "generated")
    assert kernel.value("from generated.todo_assistant.client import Client; hasattr(Client, 'lend_book')")
    (kernel.project / "specs/mine.yaml").unlink()


@pytest.mark.long
def test_a_title_that_looks_like_html_displays_as_that_text(library):
    library.run("from codegen.notebook import form")
    for code in ("await library.lend_book(title='<img src=x>')", "await library.list_books()"):
        output = library.run(code)
        assert "&lt;img src=x&gt;" in output.html and "<img" not in output.html
        assert "title='<img src=x>'" in output.text
    assert "<th>title</th>" in output.html
    assert library.value("type(await library.list_books()) is list")
    assert library.run("[1, 2]").html == library.run("[].append").html == ""


@pytest.mark.long
def test_a_method_displays_as_its_tool_in_both_forms(library):
    output = library.run("library.lend_book")
    assert all(words in output.html for words in ("MCP", "inputSchema", "OpenAI", "strict", "length ≤ 200"))
    assert "title: string; required" in output.text


@pytest.mark.long
def test_blank_lines_above_the_magic_count_in_an_errors_line(kernel):
    assert kernel.fail("\n\n%%toolspec\nspec: 1\nname: x\ntols: {}").splitlines()[1] == "    6 | tols: {}"


@pytest.mark.long
def test_an_open_form_follows_the_cells_user(kernel, spec):
    def state():
        return kernel.value("lending.run(); (list(lending.errors), re.findall('>(as .*?)<', lending._heading.value))")

    kernel.run_as_cell("spec", f"%%toolspec --user ann --fresh\n{spec}")
    kernel.run("import re; from codegen.notebook import form; lending = form(library.lend_book, title='Emma')")
    kernel.run_as_cell("spec", f"%%toolspec --user bob\n{spec}")
    assert state() == ([], ["as bob"])
    kernel.run_as_cell("spec", f"%%toolspec\n{spec}")
    assert state() == (["member"], [])
    assert kernel.value("[len(library.blocking.list_books(member=name)) for name in ('ann', 'bob')]") == [0, 1]


@pytest.mark.long
def test_a_form_shows_what_a_handler_printed_and_its_own_frames(library):
    library.run("def count_books(args, call):\n    print('counting')\n    return {}['shelf']")
    output = library.run("from codegen.notebook import form; counting = form(library.count_books); counting.run()")
    printed, shown = library.value("counting._console.value, counting._output.value")
    assert "counting" in printed and "Traceback" not in printed + output.printed
    assert re.findall(r"line (\d+), in (\w+)", shown) == [("3", "count_books")] and "KeyError" in shown


@pytest.mark.long
def test_replacing_a_variable_or_unsaved_edits_gives_a_notice(kernel, spec):
    spec = spec.replace("name: library", "name: shelves")
    kernel.run("shelves = [1, 2]")
    assert "variable shelves, of type list, was replaced" in kernel.run(f"%%toolspec --save\n{spec}").text
    try:
        kernel.run(f"%%toolspec\n{spec}")
        assert "without its cell's edits" not in kernel.run("%codegen shelves").printed
        kernel.run("%%toolspec\n" + spec.replace("Lend a book.", "Lend one."))
        assert "without its cell's edits" in kernel.run("%codegen shelves").printed
    finally:
        (kernel.project / "specs/shelves.yaml").unlink()


@pytest.mark.long
def test_a_magic_gives_its_client_claims_and_follows_a_change_of_them(kernel):
    spec = "spec: 1\nname: badge\ncaller: {org: org_id}\ntools: {org: {description: Say., handler: '__main__:say_org'}}"
    kernel.run("def say_org(args, call):\n    return call.principal.value('org')")
    for org in ("acme", "globex"):
        kernel.run(f"%%toolspec --user ann --claim org_id={org}\n{spec}")
        assert kernel.value("await badge.org()") == org
    assert "give the user" in kernel.fail(f"%%toolspec --claim org_id=acme\n{spec}")


def test_a_cell_queries_a_database_only_when_it_is_named(kernel, tmp_path):
    for name in ("first", "second"):
        with closing(sqlite3.connect(tmp_path / f"{name}.db")) as connection:
            connection.executescript(f"CREATE TABLE things (name TEXT); INSERT INTO things VALUES ('{name}')")
    cell = "spec: 1\nname: stock\ntools:\n  names: {description: Names., sql: SELECT name FROM things}"
    tables = "\ndatabase: {dialect: sqlite, external: true}\ntables: {things: {shared: true, columns: {name: {}}}}"
    kernel.run(f"%%toolspec\n{cell}{tables}")
    assert "--database" in kernel.fail("await stock.names()")
    for name in ("first", "second"):
        kernel.run(f"from codegen.notebook import dataframe; url = 'sqlite:///{tmp_path / name}.db'")
        kernel.run(f"%%toolspec --database {{url}}\n{cell}")
        assert kernel.value("list(dataframe(await stock.names())['name'])") == [name]
    misspelt = kernel.fail(f"%%toolspec --database {{url}}\n{cell.replace('SELECT name', 'SELECT nane')}")
    assert misspelt.startswith("cell:5:44: unknown column `nane`; did you mean `name`?")
    assert "there is no such file" in kernel.fail(f"%%toolspec --database sqlite:///{tmp_path}/none.db\n{cell}")


@pytest.mark.long
def test_a_real_database_is_left_when_its_flag_is_removed_or_the_cell_starts_fresh(kernel, spec, tmp_path):
    def lend_after(magic, title):
        printed = kernel.run(f"%%toolspec --user ann {magic}\n{spec}").printed
        kernel.run(f"await library.lend_book(title={title!r})")
        return "no longer uses the real database" in printed

    real = f"sqlite:///{tmp_path / 'real.db'}"
    steps = [(f"--database {real}", "first"), ("", "removed"), (f"--database {real}", "second"), ("--fresh", "fresh")]
    assert [lend_after(*step) for step in steps] == [False, True, False, True]
    kernel.run(f"from generated.library.toolset import toolset; toolset.configure(database_url={real!r})")
    assert [lend_after("", "configured"), lend_after("--fresh", "fresh again")] == [False, True]
    assert "remove one" in kernel.fail(f"%%toolspec --fresh --database {real}\n{spec}")
    with closing(sqlite3.connect(tmp_path / "real.db")) as connection:
        assert [title for (title,) in connection.execute("SELECT title FROM books")] == [
            "first",
            "second",
            "configured",
        ]
