"""A declared body and its equivalent in `sql` give the same results and errors, and leave the same rows."""

import random

import pytest

from codegen.runtime import ToolError
from codegen.runtime.testing import rows

HEAD = """
spec: 1
name: NAME
identity: user
common: {properties: {user: {type: string}}, required: [user]}
tables:
  boards:
    owner: user
    columns:
      id: {type: integer, key: true}
      user: {type: string}
      name: {type: string, maxLength: 6, blank: false, unique: true}
  cards:
    parent: board_id
    columns:
      id: {type: integer, key: true}
      board_id: {references: boards, on_delete: cascade}
      stage: {type: string, enum: [new, busy, done], default: new}
      points: {type: integer, minimum: 0, default: 1}
      cost: {type: decimal, nullable: true}
      due: {type: string, format: date, nullable: true}
      starred: {type: boolean, default: false}
  watches:
    owner: user
    columns:
      id: {type: integer, key: true}
      user: {type: string}
      card_id: {references: cards, on_delete: cascade, any_row: true}
tools:
"""
CARD = "id, board_id, stage, points, cost, due, starred"
ID = "id: {type: integer}"
# For each tool: its parameters, those that are required, its declared body, and the same in SQL.
TOOLS = {
    "add_board": (
        "name: {type: string}",
        "name",
        "create: {table: boards, set: {name: $input.name}}",
        "sql: {query: 'INSERT INTO boards (name) VALUES (:name) RETURNING id, name', rows: one}",
    ),
    "add_card": (
        f"{ID}, stage: cards.stage, cost: cards.cost, due: cards.due",
        "id",
        "create: {table: cards, set: {board_id: $input.id, stage: $input.stage, cost: $input.cost, due: $input.due}}",
        f"""sql: {{rows: one, query: "INSERT INTO cards (board_id, stage, cost, due)
        VALUES (:id, coalesce(:stage, 'new'), :cost, :due) RETURNING {CARD}"}}""",
    ),
    "watch": (
        ID,
        "id",
        "create: {table: watches, set: {card_id: $input.id}}\n    returns: {card_id: $row.card_id}",
        "sql: {query: 'INSERT INTO watches (card_id) VALUES (:id) RETURNING card_id', rows: one}",
    ),
    "get_card": (
        ID,
        "id",
        "get: {table: cards, where: {id: $input.id}}",
        f"sql: {{query: 'SELECT {CARD} FROM cards WHERE id = :id', rows: one}}",
    ),
    "list_cards": (
        "stages: {type: array, items: cards.stage}, cost: cards.cost, due: cards.due",
        "",
        """list: {table: cards, order: [-cost],
        where: {stage: {in: $input.stages}, cost: {ne: $input.cost}, due: {lte: $input.due}}}""",
        f"""sql: "SELECT {CARD} FROM cards WHERE (:stages IS NULL OR stage IN (:stages))
        AND (:cost IS NULL OR cost IS NULL OR cost <> :cost) AND (:due IS NULL OR due <= :due)
        ORDER BY cost DESC NULLS LAST, id"\n    returns: $rows""",
    ),
    "change_card": (
        f"{ID}, board: cards.board_id, cost: cards.cost, less: {{type: integer}}",
        "id, less",
        """update: {table: cards, where: {id: $input.id},
        set: {board_id: $input.board, cost: $input.cost, points: {subtract: $input.less}, starred: $toggle}}""",
        f"""sql: {{rows: one, query: "UPDATE cards SET board_id = coalesce(:board, board_id),
        cost = coalesce(:cost, cost), points = points - :less, starred = NOT starred
        WHERE id = :id RETURNING {CARD}"}}""",
    ),
    "finish_cards": (
        ID,
        "id",
        """update: {table: cards, many: true, where: {board_id: $input.id, stage: {lt: done}}, set: {stage: done}}
    returns: {affected: $total}""",
        """sql: "UPDATE cards SET stage = 'done' WHERE board_id = :id AND stage IN ('new', 'busy')" """,
    ),
    "delete_card": (
        ID,
        "id",
        "delete: {table: cards, where: {id: $input.id}}",
        f"sql: {{query: 'DELETE FROM cards WHERE id = :id RETURNING {CARD}', rows: one}}",
    ),
    "delete_board": (
        ID,
        "id",
        "delete: {table: boards, where: {id: $input.id}}",
        "sql: {query: 'DELETE FROM boards WHERE id = :id RETURNING id, name', rows: one}",
    ),
}
VALUES = {
    "name": ["a", "b", "c", "d", "e", " ", "too long"],
    "stage": ["new", "busy", "done"],
    "stages": [[], ["new"], ["busy", "done"]],
    "cost": [0, 1.5, 19.99, 0.001, 10**14],
    "due": ["2031-03-09", "2031-03-10"],
    "less": [-2, 0, 1, 3],
}


def spec(name, body):
    tools = (
        f"  {tool}:\n    description: A tool.\n    input: {{properties: {{{each[0]}}}, required: [{each[1]}]}}\n"
        f"    {each[body]}\n"
        for tool, each in TOOLS.items()
    )
    return HEAD.replace("NAME", name) + "".join(tools)


@pytest.fixture(scope="module")
def projects(make_project):
    for name, body in (("declared", 2), ("written", 3)):
        make_project(name, spec(name, body), f"twin_{name}")


@pytest.fixture
def second_url(database_url, request, tmp_path):
    is_file = database_url.startswith("sqlite")
    return (
        f"sqlite:///{tmp_path / 'second.db'}" if is_file else request.getfixturevalue("postgres_cluster").new_database()
    )


class Twin:
    """A failed insert uses up a key on PostgreSQL, so rows are compared by the order in which they were made."""

    def __init__(self, package):
        self.package, self.made = package, {"boards": [], "cards": []}

    def key(self, table, number):
        return self.made[table][number] if number < len(self.made[table]) else 10**6

    def numbered(self, table, row):
        tables = {"id": table, "board_id": "boards", "card_id": "cards"}
        return {k: self.made[tables[k]].index(v) if tables.get(k) in self.made else v for k, v in row.items()}

    async def call(self, tool, arguments):
        given = "boards" if tool in ("add_card", "finish_cards", "delete_board") else "cards"
        keys = {
            name: self.key(given if name == "id" else "boards", arguments[name])
            for name in {"id", "board"} & {*arguments}
        }
        response = await self.package.call(tool, **arguments | keys)
        if isinstance(response, ToolError):
            return response.code
        table = "boards" if "board" in tool else "cards"
        if tool.startswith("add_"):
            self.made[table].append(response["id"])
        return [self.numbered(table, row) for row in (response if isinstance(response, list) else [response])]

    def rows(self):
        stored = rows.read(self.package.toolset.toolset.database)
        watches = [{"card_id": row["card_id"], "user": row["user"]} for row in stored["watches"]]
        return {
            name: [self.numbered(name, row) for row in each] for name, each in (stored | {"watches": watches}).items()
        }


async def test_each_declared_body_does_what_its_sql_does(projects, opened, database_url, second_url):
    declared = Twin(opened("twin_declared.declared").use_database(database_url))
    written = Twin(opened("twin_written.written").use_database(second_url))
    chance, outcomes = random.Random(7), set()
    for step in range(500):
        tool = chance.choice([*TOOLS, "add_card", "add_card", "change_card"] if step > 8 else ["add_board"])
        required = TOOLS[tool][1].split(", ")
        arguments = {"user": chance.choice(["ann", "ann", "bob"])}
        for name in declared.package.registry.tool_registry.get_tool(tool).schema["inputSchema"]["properties"]:
            if name != "user" and (name in required or chance.random() < 0.5):
                of_boards = name == "board" or tool in ("add_card", "finish_cards", "delete_board")
                recent = len(declared.made["boards" if of_boards else "cards"])
                arguments[name] = chance.choice(VALUES.get(name) or range(max(0, recent - 7), recent + 1))
        results = [await each.call(tool, arguments) for each in (declared, written)]
        # With two things wrong, either may be reported.
        is_wrong_twice = tool == "change_card" and {*map(str, results)} == {"not_found", "invalid_input"}
        assert results[0] == results[1] or is_wrong_twice, (step, tool, arguments)
        outcomes.add((tool, results[0] if isinstance(results[0], str) else "ok"))
    assert declared.rows() == written.rows()
    assert {tool for tool, outcome in outcomes if outcome == "ok"} == TOOLS.keys()
    failures = {("delete_card", "conflict"), ("add_board", "conflict"), ("add_board", "invalid_input")}
    assert outcomes >= failures | {("add_card", "not_found"), ("change_card", "conflict"), ("get_card", "not_found")}
