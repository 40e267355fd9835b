"""A report's display, its DataFrame and its comparison with another."""

import html
from dataclasses import replace

from codegen.notebook import dataframe

MARKUP = "<img src=x>"
DELETE = [("delete_task", {"task_id": 2})]


async def test_a_report_escapes_what_the_model_sent_and_gives_a_dataframe(opened, scripted):
    todo = opened("generated.todo_assistant").client.Client()
    report = await todo.eval(scripted(DELETE, [("add_task", {"title": MARKUP}), (MARKUP, {})]), runs=2, only="Delete")
    shown = report._repr_html_()
    assert "<img" not in shown and html.escape(MARKUP) in shown and "scripted model" in shown
    [row] = dataframe(report).to_dict("records")
    assert (row["case"], row["passed"], row["failed"], row["pass_rate"]) == ("Delete task 2.", 1, 1, 0.5)


def test_a_comparison_shows_what_got_better_or_worse_and_which_description_changed(opened, scripted):
    todo = opened("generated.todo_assistant").client.Client()
    before, after = (todo.blocking.eval(scripted(calls), only="Delete") for calls in ([], DELETE))
    edited = {**after.definitions["delete_task"], "description": "Remove a task"}
    after = replace(after, definitions={**after.definitions, "delete_task": edited})
    text = after.compare(before).text
    assert "better  0/1 → 1/1  Delete task 2." in text and '+  "description": "Remove a task"' in text
    assert "add_task" not in text
    assert "worse  1/1 → 0/1" in before.compare(after).text
    assert "new  – → 1/1" in after.compare(replace(before, cases=[])).text
