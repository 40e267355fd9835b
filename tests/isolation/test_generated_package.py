"""Isolation as a spec's author meets it: through a generated package and its handlers."""

import re
from pathlib import Path

from codegen.runtime import InternalError, Principal
from codegen.runtime.testing import rows

PAGE = (Path(__file__).parents[2] / "docs/isolation.md").read_text("utf-8")
SPEC, LOGIC = (re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1] for language in ("yaml", "python"))


async def counts(wiki):
    teams = [{"id": key, "invite_code": "open sesame"} for key in (1, 2, 3)]
    rows.insert(
        wiki.toolset.toolset.database, {"teams": teams, "members": [{"team_id": 1, "user_id": "ann", "role": ""}]}
    )
    outcome = await wiki.registry.tool_registry.dispatch("count_teams", {}, caller=Principal("ann"))
    return outcome.error or outcome.response


async def test_the_manuals_example_counts_the_callers_teams_and_all(build):
    assert await counts(build(SPEC, wiki_logic=LOGIC)) == {"mine": 1, "all": 3}


async def test_a_function_of_the_database_is_refused_until_the_spec_lists_it(build):
    """`subtype` stands for one, since SQLite has it and Toolspec doesn't know it."""
    logic = LOGIC.replace("count(*)", "count(*) + subtype(1)")
    assert isinstance(await counts(build(SPEC, wiki_logic=logic)), InternalError)
    listed = SPEC + "database: {dialect: sqlite, functions: [subtype]}"
    assert await counts(build(listed, wiki_logic=logic)) == {"mine": 1, "all": 3}
