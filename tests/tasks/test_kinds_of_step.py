"""A step may have any kind of body, in a spec with an identity parameter, an envelope and families."""

import sys

from codegen.project import Project

MAIN = """
spec: 1
name: mixed
identity: user
common: {properties: {user: {type: string}}, required: [user]}
envelope: {success: {ok: true, data: $result}}
upstream: {command: [PYTHON, upstream.py]}
tables:
  notes: {owner: user, columns: {id: {type: integer, key: true}, user: {type: string}, text: {type: string}}}
tools:
  task:
    description: Do it all.
    once: true
    input: {properties: {text: notes.text}, required: [text]}
    steps:
      - {name: loud, call: shout, with: {text: $input.text}}
      - {name: added, call: add, with: {text: $steps.loud.result}}
      - {name: listed, call: find, with: {ids: [$steps.added.id, 0]}}
    returns: {first: "$steps.listed.rows[0].text", all: {$each: $steps.listed.rows, by: $item.user}}
"""
PARTS = """
tools:
  shout: {description: Shout., internal: true, input: {properties: {text: {type: string}}}, forward: true}
  add:
    description: Add.
    internal: true
    input: {properties: {text: notes.text}, required: [text]}
    output: {properties: {id: {type: integer}}, required: [id]}
    handler: mixed_logic:add
  find:
    description: Find.
    internal: true
    input: {properties: {ids: {type: array, items: {type: integer}}}, required: [ids]}
    sql: SELECT text, "user" FROM notes WHERE id IN (:ids)
"""
UPSTREAM = """
from mcp.server import MCPServer

server = MCPServer("loud")

@server.tool()
def shout(text: str) -> str:
    return text.upper()

server.run()
"""
LOGIC = """
from mixed_generated.mixed.tables import Note

def add(args, call):
    call.session.add(note := Note(text=args.text))
    call.session.flush()
    return note
"""


async def test_an_upstream_a_handler_and_sql_work_together(tmp_path, monkeypatch, opened):
    files = {"specs/mixed/main.yaml": MAIN.replace("PYTHON", repr(sys.executable)), "specs/mixed/parts.yaml": PARTS}
    (tmp_path / "specs/mixed").mkdir(parents=True)
    for name, text in {**files, "upstream.py": UPSTREAM, "mixed_logic.py": LOGIC}.items():
        (tmp_path / name).write_text(text)
    Project(tmp_path / "specs", tmp_path / "mixed_generated").generate()
    monkeypatch.syspath_prepend(tmp_path)
    mixed = opened("mixed_generated.mixed")
    for user in ("ann", "ann", "bob"):
        response = await mixed.call("task", user=user, text="hi", idempotency_key="k")
        assert response == {"ok": True, "data": {"first": "HI", "all": [{"by": user}]}}
    with mixed.toolset.toolset.database.engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM notes").scalar() == 2
