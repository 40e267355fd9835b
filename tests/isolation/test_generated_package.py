"""Isolation as a spec's author meets it: through a generated package and its handlers."""

import re
from pathlib import Path

from codegen.runtime import InternalError
from codegen.runtime.db.engines.sqlite.connections import Sqlite

PAGE = (Path(__file__).parents[2] / "docs/isolation.md").read_text("utf-8")
SPEC, LOGIC = (re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1] for language in ("yaml", "python"))


async def test_the_manuals_example_counts_the_callers_notes_and_everyones(build):
    diary = build(SPEC, diary_logic=LOGIC)
    for user in ("ann", "bob", "bob"):
        await diary.call("add_note", user=user, text="Rain")
    assert await diary.call("note_counts", user="ann") == {"mine": 1, "all": 3}


async def test_a_function_of_the_database_is_refused_until_the_spec_lists_it(build, monkeypatch):
    def connect_with_function(engine, connect=Sqlite.connect):
        (connection := connect(engine)).create_function("twice", 1, lambda n: 2 * n)
        return connection

    monkeypatch.setattr(Sqlite, "connect", connect_with_function)

    async def counts(spec):
        diary = build(spec, diary_logic=LOGIC.replace("count(*)", "twice(count(*))"))
        await diary.call("add_note", user="ann", text="Rain")
        return await diary.call("note_counts", user="ann")

    assert isinstance(await counts(SPEC), InternalError)
    assert await counts(SPEC + "database: {dialect: sqlite, functions: [twice]}") == {"mine": 2, "all": 2}
