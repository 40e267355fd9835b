"""`dataframe` follows a paged tool's cursor to the end."""

import pytest

from codegen.notebook import dataframe


async def test_every_page_is_gathered(opened):
    ann = opened("generated.teams").client.Client(user="ann")
    team = await ann.create_team(name="Docs")
    for title in "ecabd":
        await ann.add_page(team_id=team.id, title=title, body="kept" if title != "c" else "")
    frame = dataframe(ann.find_pages, text="kept", limit=3)
    assert (list(frame["title"]), frame.attrs) == (list("abde"), {})
    assert "title" in dataframe(ann.blocking.find_pages, text="nothing").columns
    with pytest.raises(ValueError, match="next_cursor"):
        dataframe(ann.ask, sql="SELECT 1 AS n")
