"""`convert_openai_response_to_mcp` knows a failure in whatever words a spec gives it."""

import pytest

from codegen.runtime import Principal
from codegen.runtime.providers.openai_agents import AgentCall

SPEC = """
spec: 1
name: shelf
envelope:
  success: {{message: $message, data: $result}}
  sentence: {sentence}
tables:
  books: {{shared: true, columns: {{id: {{type: integer, key: true}}, title: {{type: string, unique: true}}}}}}
tools:
  add:
    description: Add a book.
    input: {{properties: {{title: books.title}}, required: [title]}}
    create: {{table: books, set: {{title: $input.title}}}}
    message: Added {{input.title}}
  rename:
    description: Rename a draft.
    input: {{properties: {{id: books.id}}, required: [id]}}
    update:
      table: books
      where: {{id: $input.id}}
      require: {{title: Draft, else: "Too late for {{row.title}}"}}
      set: {{title: Final}}
    message: Renamed
"""


@pytest.mark.parametrize(
    "sentence",
    [
        '{error: "{message}"}',
        '{error: "{message}", success: ["{message}", "ID: {data.id}"]}',
        '{error: "{message}. Try again.", success: ["{message}!"]}',
    ],
)
async def test_each_sentence_of_a_wrapper_converts_to_what_happened(build, sentence):
    adapter = build(SPEC.format(sentence=sentence)).adapter
    add = ("add", '{"title": "Book 7 not found"}')
    calls = [add, add, ("add", "{}"), ("add", "{"), ("rename", '{"id": 1}'), ("rename", '{"id": 7}')]
    converted = []
    for name, arguments in calls:
        wrapper = adapter.WRAPPERS[name]
        said = await wrapper.run(AgentCall(wrapper.tool, Principal()), arguments)
        converted.append(adapter.convert_openai_response_to_mcp(said)["success"])
    assert converted == [True, False, False, False, False, False]


@pytest.mark.parametrize(
    ("package", "text", "success"),
    [
        ("todo_assistant", "Task 7 not found", False),
        ("todo_assistant", "title must not be blank", False),
        ("todo_assistant", '{"success": false, "message": "No", "data": null}', False),
        ("todo_assistant", "Task created successfully!\nTitle: Task 7 not found", True),
        ("todo_assistant", "Milk must be bought", True),
        ("helpdesk", "Ticket 3 is closed", False),
        ("helpdesk", "Ticket 3 is open, and only an assigned one can be resolved", False),
        ("helpdesk", '{"subject": "Ticket 3 not found"}', True),
    ],
)
def test_a_bare_message_of_the_spec_is_a_failure(opened, package, text, success):
    assert opened(f"generated.{package}").adapter.convert_openai_response_to_mcp(text)["success"] is success
