import html
import re
import warnings
from decimal import Decimal

import pytest
from agents import Agent, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message, function_call

from codegen.notebook import dataframe, timeline
from codegen.runtime import InternalError
from codegen.runtime.display.catalogue import catalogue, tool_view
from codegen.runtime.display.values import MOST_ROWS, value_html

MARKUP = "<img src=x>"


def test_a_specs_own_text_is_escaped_everywhere(build):
    package = build(f"""
        spec: 1
        name: odd
        server: {{instructions: {MARKUP}}}
        tools:
          {MARKUP}:
            description: {MARKUP}
            input:
              properties:
                {MARKUP}: {{type: string, description: {MARKUP}, enum: [{MARKUP}], default: {MARKUP}}}
            handler: nowhere:nothing
    """)
    registry = package.registry.tool_registry
    for view in (catalogue(registry, MARKUP, [MARKUP]), tool_view(registry.get_tool(MARKUP))):
        assert "<img" not in view.html and html.escape(MARKUP) in view.html
        assert MARKUP in view.text
    assert "img_src_x(" in package.client.Client()._repr_mimebundle_()["text/plain"]


@pytest.mark.parametrize(
    "value", [{MARKUP: 1}, [{MARKUP: 1}], [MARKUP], {"a": f"x\n{MARKUP}"}, [{"patch": f"@@ -1 +1 @@\n+{MARKUP}"}]]
)
def test_keys_items_and_blocks_are_escaped(value):
    assert "<img" not in value_html(value) and html.escape(MARKUP) in value_html(value)


def test_a_diffs_changes_are_coloured_and_its_headers_are_not():
    diff = "--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n same\n--- old\n-gone\n+new\n--- a/y\n+++ b/y\n@@ -0,0 +1 @@\n+y\n"
    kinds = re.findall(r'<span(?: class="ts-(\w+)")?>', value_html(diff))
    assert kinds == ["faint", "faint", "hunk", "", "removed", "removed", "added", "faint", "faint", "hunk", "added"]
    assert "ts-removed" not in value_html("- milk\n- eggs")


def test_a_long_list_says_what_it_leaves_out():
    shown = value_html([{"n": n} for n in range(MOST_ROWS + 7)])
    assert shown.count("<tr>") == MOST_ROWS + 1 and "and 7 more rows" in shown


async def test_a_list_becomes_a_dataframe_also_from_inside_its_envelope(opened):
    client = opened("generated.todo_agent").client.Client(user="ann")
    assert dataframe(await client.list_tasks()).empty
    added = await client.add_task(title="A", priority="high")
    await client.add_task(title="B")
    listed = await client.list_tasks()
    frame = dataframe(listed)
    assert frame[["title", "priority"]].values.tolist() == [["A", "high"], ["B", "medium"]]
    assert frame.equals(dataframe(listed.tasks))
    assert frame["created_at"].dtype.kind == "M"
    assert dataframe(added)["task.title"].tolist() == ["A"]
    with pytest.raises(ValueError, match=r"result\.a, result\.b"):
        dataframe({"a": [{"x": 1}], "b": [{"x": 2}]})


async def test_a_timeline_puts_each_result_after_its_call_and_labels_a_scripted_model(opened):
    calls = [function_call("add_task", {"title": title}, call_id=title) for title in (MARKUP, "B")]
    model = ScriptedModel([calls, [assistant_message(MARKUP)]])
    agent = Agent(MARKUP, tools=opened("generated.todo_chatbot").adapter.OPENAI_TOOLS, model=model)
    view = timeline(
        await Runner.run(agent, MARKUP, context={"user_id": "a"}, run_config=RunConfig(tracing_disabled=True))
    )
    title, *lines = view.text.splitlines()
    assert title == f"{MARKUP} (scripted model, 2 tool calls)"
    assert [line.split()[0] for line in lines] == ["user", "call", "result", "call", "result", "assistant"]
    assert MARKUP in lines[2] and '"B"' in lines[4]
    assert "<img" not in view.html and view.html.count(html.escape(MARKUP)) == 5


async def test_a_dataframe_of_no_rows_has_the_columns_that_rows_would_have(opened):
    async def frames(agent, chatbot):
        listed = await agent.list_tasks()
        results = listed, listed.tasks, await agent.call("list_tasks"), await chatbot.list_tasks()
        return [list(dataframe(result).columns) for result in results]

    clients = [opened(f"generated.{name}").client.Client(user="ann") for name in ("todo_agent", "todo_chatbot")]
    empty = await frames(*clients)
    for client in clients:
        await client.add_task(title="A")
    assert empty == await frames(*clients)


@pytest.mark.parametrize("text", ["two\nlines", "line\n" * 20])
def test_a_column_keeps_its_heading_when_a_cell_has_newlines(text):
    shown = value_html([{"id": 1, "note": text}, {"id": 2, "note": "plain"}])
    assert re.findall("<th>(.*?)</th>", shown) == ["id", "note"]
    assert re.search(">2</span></td><td><span[^>]*>plain", shown) and text.strip() in shown


@pytest.mark.parametrize("package", ["todo_chatbot", "todo_assistant"])
async def test_a_timeline_marks_a_failed_call(opened, package):
    calls = [function_call("add_task", {"title": title}, call_id=f"call {title}") for title in ("", "Tea")]
    model = ScriptedModel([calls, [assistant_message("Done")]])
    agent = Agent("Helper", tools=opened(f"generated.{package}").adapter.OPENAI_TOOLS, model=model)
    context = {"user_id": "550e8400-e29b-41d4-a716-446655440000"}
    view = timeline(await Runner.run(agent, "Add", context=context, run_config=RunConfig(tracing_disabled=True)))
    assert re.findall(r'"ts-step ts-(\w+)"', view.html) == ["user", "call", "failed", "call", "result", "assistant"]


@pytest.mark.parametrize(
    "result",
    [
        {"rows": [{"n": 1}], "truncated": True},
        {"data": {"rows": [{"n": 1}], "next_cursor": "abc"}},
        {"results": [{"n": 1}], "pagination": {"next_cursor": "abc"}},
        {"tickets": [{"n": 1}], "total": 57},
    ],
)
def test_a_dataframe_of_a_capped_result_says_so_each_time(result):
    with warnings.catch_warnings(record=True, action="default") as said:
        frames = [dataframe(result) for _ in range(2)]
    assert ["rows are not all" in str(each.message) for each in said] == [True, True]
    assert frames[0].attrs == {"truncated": True}


@pytest.mark.filterwarnings("error")
def test_a_dataframe_of_a_whole_result_says_nothing():
    whole = {"rows": [{"n": 1}], "truncated": False, "next_cursor": None, "total": 1}
    assert dataframe(whole).attrs == dataframe({"id": 1, "lines": [{"n": 1}], "total": 250}).attrs == {}


@pytest.mark.parametrize("beside", [None, 0.5, -1, "text"])
@pytest.mark.parametrize("number", [2**53 + 1, 2**63 + 1, 10**30 + 1, Decimal("12345678.123456789012345678")])
def test_a_dataframe_keeps_every_digit(number, beside):
    frame = dataframe([{"n": number, "in": {"n": number}}, {"n": beside, "in": {"other": 1}}])
    assert str(frame["n"][0]) == str(frame["in.n"][0]) == str(number)
    assert frame["n"].isna().tolist() == [False, beside is None]


def test_a_cells_error_names_each_cause_of_a_crash():
    error, crash = InternalError("It failed"), RuntimeError("No way in")
    error.__cause__, crash.__cause__ = crash, KeyError("door")
    assert re.findall(r"(\w+)\x1b", "\n".join(error._render_traceback_()).replace("[31m", "[")) == [
        "InternalError",
        "RuntimeError",
        "KeyError",
    ]
