"""`lint`, run as a user runs it."""

import json
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from codegen.commands.lint import command
from codegen.lint.rules import RULES

ROOT = Path(__file__).parents[2]
HEAD = "spec: 1\nname: demo\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "specs").mkdir()

    def run_lint(text, *arguments):
        if text is not None:
            (tmp_path / "specs/demo.yaml").write_text(HEAD + textwrap.dedent(text), "utf-8")
        return CliRunner().invoke(command, arguments)

    return run_lint


@pytest.fixture
def found(run):
    """The findings of one rule, each with the text of the spec from the place that it points at."""

    def findings(text, rule, *arguments):
        every = json.loads(run(text, "--format", "json", *arguments).stdout)["findings"]
        for each in every:
            each["text"] = Path(each["file"]).read_text("utf-8").splitlines()[each["line"] - 1][each["column"] - 1 :]
        return [each for each in every if rule in (None, each["rule"])]

    return findings


def tool(name="paint", description="Colour a wall.", **keys):
    body = {"description": description, "handler": "logic:run", **keys}
    return f"tools: {json.dumps({name: body}, indent=1, ensure_ascii=False)}\n"


def taking(**properties):
    return tool(input={"properties": properties})


def test_a_careful_spec_has_no_findings(found, run):
    wall = {"type": "string", "description": "Which side of the room."}
    assert found(tool(input={"properties": {"wall": wall}, "required": ["wall"]}), None) == []
    assert run(None, "--fail-on", "note").exit_code == 0


def test_an_array_without_items_is_named_with_its_line_and_the_providers(run):
    text = """\
        tools:
          paint:
            description: Colour a wall.
            handler: logic:run
            input:
              properties:
                colours: {type: array, description: From top to bottom.}
        """
    result = run(text)
    assert result.exit_code == 1
    assert (
        "specs/demo.yaml:9:19: error: paint: `colours` is an array without `items`, which OpenAI and Gemini refuse"
    ) in result.stdout


def test_a_root_union_is_said_to_make_some_clients_drop_the_tool(found):
    book = {"isbn": {"type": "string"}, "author": {"type": "string"}}
    text = tool(input={"properties": book, "oneOf": [{"required": ["isbn"]}, {"required": ["author"]}]})
    (finding,) = found(text, "root-union")
    assert "OpenAI and Anthropic refuse `oneOf`" in finding["message"]
    assert "some clients drop the tool" in finding["message"]
    assert finding["text"].startswith('"oneOf"')
    assert found(taking(book={"anyOf": [{"type": "string"}, {"type": "integer"}]}), "root-union") == []


def test_a_free_form_map_is_given_as_the_reason_why_a_wrapper_is_not_strict(found):
    (finding,) = found(taking(labels={"type": "object", "additionalProperties": {"type": "string"}}), "not-strict")
    assert "free-form map" in finding["message"]
    assert finding["text"] == '"type": "object",'
    recursive = "types:\n  Node: {type: object, properties: {next: Node, extra: {title: Any}}}\n" + taking(a="Node")
    assert found(recursive, "not-strict")[0]["text"].startswith("extra: ")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("shelf.add", ["OpenAI and Anthropic refuse", "the OpenAI wrapper is named `shelf_add`"]),
        ("a" * 65, ["OpenAI refuses"]),
        ("3d_print", ["Gemini refuses"]),
        ("two words", ["OpenAI, Anthropic and Gemini refuse"]),
    ],
)
def test_a_name_is_refused_by_exactly_the_providers_that_cannot_take_it(found, name, said):
    (finding,) = found(tool(name), "tool-name")
    assert all(each in finding["message"] for each in said)


def _enum(count, width):
    return taking(code={"type": "string", "enum": [f"{n:0{width}}" for n in range(count)]})


def _many(count):
    return "tools:\n" + "".join(f"  t{n}: {{description: Does {n}., handler: 'a:b'}}\n" for n in range(count))


def _twins(second):
    return f"tools:\n  a: {{description: Open a door., handler: 'a:b'}}\n  b: {{description: {second}, handler: 'a:b'}}"


def _pair(items):
    draft = "http://json-schema.org/draft-07/schema#"
    return tool(input={"$schema": draft, "properties": {"at": {"type": "array", "items": items}}})


def _agent(**model):
    return tool() + f"agent: {json.dumps({'name': 'Painter', 'instructions': 'Paint.', **model})}\n"


def _listing(page, **limit):
    walls = {"shared": True, "columns": {"id": {"type": "integer", "key": True}}}
    takes = {"properties": {"most": {"type": "integer", **limit}}}
    listing = {"description": "Show walls.", "input": takes, "list": {"table": "walls", "page": page}}
    return f"tables: {json.dumps({'walls': walls})}\ntools: {json.dumps({'walls': listing})}\n"


def _sql(statement, **keys):
    table = "identity: id\ntables: {t: {owner: id, columns: {id: {type: integer, key: true}}}}\n"
    body = {"description": "Ask.", "input": {"properties": {"id": "t.id"}, "required": ["id"]}, "sql": statement}
    return f"{table}tools: {json.dumps({'ask': body | keys})}\n"


BORDERS = [
    ("array-items", taking(a={"type": ["array", "null"]}), taking(a={"type": "array", "items": {}})),
    ("tuple-items", _pair([{"type": "number"}]), _pair({"type": "number"})),
    ("root-union", tool(input={"not": {"required": ["a"]}}), taking(a={"not": {"type": "null"}})),
    ("parameter-name", taking(**{"$filter": {}}), taking(**{"max-age.v2": {}})),
    ("tool-count", _many(129), _many(128)),
    ("large-tool-set", _many(65), _many(64)),
    ("large-enum", _enum(251, 60), _enum(250, 61)),
    ("unknown-rule", tool(lint={"ignore": ["tokens"]}), tool(lint={"ignore": ["token-cost"]})),
    ("tool-name", tool("a" * 65), tool("a" * 64)),
    ("long-description", tool(description="x" * 1025), tool(description="x" * 1024)),
    ("refused-pattern", taking(a={"pattern": "^(?!x)"}), taking(a={"pattern": "^(?:x)"})),
    ("missing-description", tool(description=" \n"), tool()),
    ("useless-description", tool("listTasks", "List the tasks."), tool("listTasks", "List the tasks, oldest first.")),
    ("useless-description", tool(description="TODO: write"), tool(description="Todo: one thing to get done.")),
    ("useless-description", tool(description="..."), tool(description="壁を塗る")),
    ("useless-description", taking(wall_id={"description": "The wall ID"}), taking(id={"description": "A wall's"})),
    ("duplicate-description", _twins("open  a door."), _twins("Shut a door.")),
    ("parameter-description", taking(a={"type": "string"}), taking(a={"enum": ["matt", "gloss"]})),
    ("parameter-description", taking(a=True), taking(a={"anyOf": [{"description": "How wide."}, {"type": "null"}]})),
    ("token-cost", tool(description="word " * 1000), tool(description="word " * 900)),
    ("retired-model", _agent(model="gpt-4o-mini"), _agent()),
    ("retired-model", _agent(model="gpt-3.5-turbo"), _agent(model="qwen3")),
    ("unlimited-list", _listing({}), _listing({"limit": 100})),
    ("unlimited-list", _listing({"limit": "$input.most"}), _listing({"limit": "$input.most"}, default=20)),
    ("sql-star", _sql("SELECT * FROM t"), _sql("SELECT id FROM t")),
    ("sql-unordered", _sql("SELECT id FROM t"), _sql("SELECT id FROM t ORDER BY id")),
    ("sql-unordered", _sql("SELECT count(*) OVER () FROM t"), _sql("SELECT count(*) FROM t")),
    ("sql-all-rows", _sql("SELECT id FROM t", all_rows=True), _sql("SELECT id FROM t")),
    ("not-strict", taking(a={}), taking(a={"type": "string"})),
    ("gemini-keyword", taking(a={"const": "x"}), taking(const={"enum": ["x"]})),
    ("gemini-keyword", taking(a={"enum": [1]}), taking(a={"type": "string", "default": "const"})),
]


@pytest.mark.parametrize(("rule", "bad", "good"), BORDERS, ids=[each[0] for each in BORDERS])
def test_a_rule_speaks_on_one_side_of_its_border_only(found, rule, bad, good):
    assert len(found(bad, rule)) == 1
    assert found(good, rule) == []


def test_every_rule_is_tested_listed_and_documented(run):
    listing, manual = run(None, "--rules").stdout, (ROOT / "docs/lint-and-diff.md").read_text("utf-8")
    assert {rule.id for rule in RULES} == {each[0] for each in BORDERS}
    assert all(rule.reason in listing and f"`{rule.id}`" in manual for rule in RULES)


SHARED = """
    common:
      properties:
        trace: {type: array, title: in common}
    tables:
      walls:
        shared: true
        columns:
          id: {type: integer, key: true}
          coats: {type: array, description: in a column}
          marks: {type: array, description: in a row}
    types:
      Alias: Palette
      Palette: {type: array, title: in a type}
      Tree:
        type: object
        properties:
          children: {type: array, items: Tree}
          leaves: {type: array, title: in a recursive type}
    tools:
      paint:
        description: Colour a wall.
        handler: logic:run
        input:
          $defs:
            a/b: {type: array, title: in a definition}
          properties:
            palette: {$ref: Alias, description: Overridden., nullable: true}
            coats: walls.coats
            wall: {row: walls, only: [marks], nullable: true}
            tree: Tree
            local: {$ref: "#/$defs/a~1b"}
            either: {anyOf: [{type: string}, {type: array, title: in a branch}]}
      wash:
        description: Clean a wall.
        handler: logic:run
        input: {properties: {coats: walls.coats}}
    """


def test_a_finding_points_through_every_kind_of_reference_and_is_said_once(found):
    places = {each["text"].split(": ")[2].split("}")[0]: each["tools"] for each in found(SHARED, "array-items")}
    assert places == {
        "in common": ["paint", "wash"],
        "in a column": ["paint", "wash"],
        **{f"in a {kind}": ["paint"] for kind in ("row", "type", "recursive type", "definition", "branch")},
    }


def test_a_folders_finding_names_the_file_that_holds_the_line(found, tmp_path):
    (folder := tmp_path / "specs/demo").mkdir()
    (folder / "base.yaml").write_text(HEAD + "types:\n  Colours: {type: array}\n")
    (folder / "walls.yaml").write_text(taking(colours="Colours"))
    (finding,) = found(None, "array-items")
    assert (Path(finding["file"]), finding["line"]) == (Path("specs/demo/base.yaml"), 4)


def test_a_rule_is_silenced_for_one_tool_or_for_the_spec(found):
    for_wash = SHARED.replace("Clean a wall.", "Clean a wall.\n        lint: {ignore: [array-items]}")
    assert {name for each in found(for_wash, "array-items") for name in each["tools"]} == {"paint"}
    for_all = SHARED + "lint: {ignore: [array-items]}"
    assert found(for_all, "array-items") == []
    assert found(for_all, "parameter-description")


def test_an_unknown_id_is_reported_where_it_stands_with_the_nearest_one(found):
    (finding,) = found("lint: {ignore: [not-strict, array-item]}\n" + tool(), "unknown-rule")
    assert finding["text"] == "array-item]}"
    assert "did you mean `array-items`?" in finding["message"]


def test_only_the_providers_that_were_asked_about_are_heard(found, run):
    text = taking(a={"type": "array", "description": "Some things."})
    assert [each["rule"] for each in found(text, None, "--provider", "anthropic")] == []
    assert "which Gemini refuses" in found(text, "array-items", "--provider", "gemini")[0]["message"]


@pytest.mark.parametrize(("level", "status"), [("error", 0), ("warning", 1), ("note", 1), ("never", 0)])
def test_a_warning_fails_only_when_asked_to(run, level, status):
    assert run(tool(description=""), "--fail-on", level).exit_code == status


def test_a_specs_text_cannot_forge_a_line_or_a_workflow_command(run):
    text = tool("a\n::error::b%0A\x1b[2J").replace("\\u001b", "\\e")
    lines = run(text, "--format", "github").stdout.splitlines()
    (annotation,) = [line for line in lines if line.startswith("::")]
    assert annotation.startswith("::warning file=specs/demo.yaml,line=4,col=2,title=tool-name::a\\n::error::b%250A")
    printed = run(text).stdout
    assert "\x1b" not in printed
    assert "\n::" not in printed


def test_each_tools_cost_is_given_and_the_limit_can_be_moved(run, found):
    short, long = (
        json.loads(run(tool(description=text), "--format", "json").stdout)["tokens"][0]
        for text in ("Go", "Go" + " on" * 200)
    )
    assert long["mcp"] - short["mcp"] == long["openai"] - short["openai"] == 200
    assert f"demo: about {long['mcp']} tokens over MCP" in run(None).stdout
    assert len(found(None, "token-cost", "--max-tokens", "100")) == 1


def test_specs_are_chosen_by_name(run, tmp_path):
    (tmp_path / "specs/other.yaml").write_text("spec: 1\nname: other\n" + taking(a={"type": "array"}))
    assert (run(tool()).exit_code, run(None, "demo").exit_code) == (1, 0)
    assert "did you mean `demo`?" in str(run(None, "dem").exception)


def test_no_provider_refuses_a_shipped_spec(run):
    result = run(None, "--specs", str(ROOT / "specs"))
    assert result.exit_code == 0, result.stdout
    assert "todo_agent: about" in result.stdout


def test_a_console_that_lacks_a_character_gets_its_escape(run, python, tmp_path):
    run(tool("壁", description="TODO"))
    done = python("codegen", "lint", cwd=tmp_path, env={"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, done.stderr) == (0, "")
    assert "\\u58c1: the description is a placeholder" in done.stdout
