"""What the to-do specs promise beyond their examples."""

import asyncio
from datetime import datetime, timedelta

import pytest

from codegen.runtime import InvalidInput, NotFound
from codegen.runtime.testing import rows

USER = "550e8400-e29b-41d4-a716-446655440000"


@pytest.fixture
def agent(opened):
    return opened("generated.todo_agent")


@pytest.fixture
def chatbot(opened):
    return opened("generated.todo_chatbot")


async def titles(agent, **filters):
    return [task["title"] for task in (await agent.call("list_tasks", user_id="ann", filters=filters))["tasks"]]


async def add(agent, *texts):
    return [(await agent.call("add_task", user_id="ann", title=text))["task_id"] for text in texts]


async def test_tasks_with_uuid_keys_are_listed_oldest_first_and_fifty_at_a_time(agent):
    await add(agent, *map(str, range(60)))
    assert await titles(agent) == list(map(str, range(50)))
    listed = await agent.call("list_tasks", user_id="ann", filters={"offset": 100})
    assert (listed["tasks"], listed["total"]) == ([], 60)


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ("MILK buy", ["Buy milk"]),
        ("buy bread", []),
        ("grocreies", ["Groceries"]),
        ("grocreeis", []),
        ("mulk", []),
        ("creme STRASSE", ["Crème in der Straße"]),
        ("αθηνα", ["Ταξίδι στην ΑΘΉΝΑ"]),
        ("елка", ["Ёлка"]),
        ("牛乳", ["牛乳を買う"]),
        ("%", ["100% done"]),
        ("_", ["snake_case"]),
        ("b_y", []),
    ],
)
async def test_search(agent, search, found):
    await add(agent, "Buy milk", "Groceries", "Crème in der Straße", "Ταξίδι στην ΑΘΉΝΑ", "Ёлка", "牛乳を買う")
    await add(agent, "100% done", "snake_case")
    assert await titles(agent, search=search) == found


async def test_a_deleted_task_is_hidden_from_lists_but_can_still_be_used(agent):
    (task,) = await add(agent, "Old")
    that = {"user_id": "ann", "task_id": task}
    await agent.call("delete_task", **that)
    assert (await agent.call("complete_task", **that))["was_completed"] is False
    assert (await agent.call("update_task", **that, title="Older"))["task"]["is_deleted"] is True
    assert [await titles(agent, status=status) for status in ("active", "completed", "deleted")] == [[], [], ["Older"]]
    assert await titles(agent, status="completed", include_deleted=True) == ["Older"]


async def test_null_leaves_a_field_and_clear_empties_it(agent):
    task = await agent.call("add_task", user_id="ann", title="A", description="B", due_date="2030-01-31")
    that = {"user_id": "ann", "task_id": task["task_id"]}
    updated = (await agent.call("update_task", **that, description=None, clear=["due_date"]))["task"]
    assert (updated["description"], updated["due_date"]) == ("B", None)
    assert datetime.fromisoformat(updated["updated_at"]).utcoffset() == timedelta(0)
    assert updated["updated_at"] != task["task"]["updated_at"]
    assert (
        "do one or the other"
        in (await agent.call("update_task", **that, description="C", clear=["description"])).message
    )


async def test_json_sent_as_text_is_decoded_only_where_it_would_be_refused(agent):
    await add(agent, "[4,5]", "true")
    listed = await agent.call("list_tasks", user_id="ann", filters='{"limit": "1", "include_deleted": "true"}')
    assert [task["title"] for task in listed["tasks"]] == ["[4,5]"]


async def test_an_id_is_never_used_twice(chatbot):
    first = (await chatbot.call("add_task", user_id="ann", title="A"))["task_id"]
    deleted = await asyncio.gather(*(chatbot.call("delete_task", user_id="ann", task_id=first) for _ in range(20)))
    assert sum(isinstance(each, NotFound) for each in deleted) == 19
    assert (await chatbot.call("add_task", user_id="ann", title="B"))["task_id"] == first + 1


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("complete_task", {"task_id": 2**63}, "task_id must be between"),
        ("complete_task", {"task_id": True}, "task_id must be an integer (got true)"),
        ("add_task", {"title": "\u200b \n"}, "title must not be blank"),
        ("add_task", {"title": "A", "user_id": " "}, "user_id must not be blank"),
        ("list_tasks", {"user_id": "a\0"}, "user_id must not hold the character NUL"),
        ("list_tasks", {"status": "done"}, 'status must be one of "all", "pending", "completed" (got "done")'),
    ],
)
async def test_a_refusal_names_the_parameter_and_what_is_allowed(chatbot, tool, arguments, message):
    error = await chatbot.call(tool, **{"user_id": "ann", **arguments})
    assert isinstance(error, InvalidInput)
    assert error.message.startswith(message)


async def test_a_first_call_fills_the_users_table_and_a_failed_one_does_not(opened):
    assistant = opened("generated.todo_assistant")
    database = assistant.toolset.toolset.database
    assert isinstance(await assistant.call("add_task", user_id=USER, title=" "), InvalidInput)
    assert rows.read(database)["users"] == []
    await assistant.call("list_tasks", user_id=USER)
    await assistant.call("add_task", user_id=USER.upper(), title="A")
    assert [user["id"] for user in rows.read(database)["users"]] == [USER]


async def test_the_typed_client_gives_models_and_raises_errors_in_process_and_over_mcp(agent):
    for server in (None, agent.server.create_server()):
        async with agent.client.Client(server, user="ann") as client:
            added = await client.add_task(title="A", due_date="2030-01-31")
            assert added.task.due_date.year == 2030
            assert (await client.complete_task(task_id=added.task_id)).was_completed is False
            with pytest.raises(NotFound, match=f"Task {USER} not found"):
                await client.get_task(task_id=USER)
