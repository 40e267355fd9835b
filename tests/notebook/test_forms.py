import datetime

import pytest

from codegen.notebook import form


@pytest.fixture
def todo(opened):
    return opened("generated.todo_agent").client.Client(user="ann")


def test_a_form_sends_what_is_filled_in_and_leaves_out_the_rest(todo):
    adding = form(todo.add_task, title="Milk")
    assert list(adding.inputs) == ["title", "description", "priority", "due_date"]
    adding.inputs["due_date"].value = datetime.date(2030, 1, 31)
    adding._button.click()
    [task] = todo.blocking.list_tasks().tasks
    assert (task.title, task.description, task.priority, task.due_date.day) == ("Milk", None, "medium", 31)
    assert adding.result["task_id"] == str(task.id) and "Milk" in adding._output.value


def test_errors_stand_beside_their_fields_and_go_once_mended(todo):
    listing = form(todo.blocking.list_tasks)
    listing.inputs["filters.limit"].value = "many; <b>"
    listing.inputs["filters.offset"].value = "-1"
    listing.run()
    assert listing.errors == {
        "filters.limit": 'filters.limit must be an integer (got "many; <b>")',
        "filters.offset": "filters.offset must be at least 0 (got -1)",
    }
    assert "&lt;b&gt;" in listing._notes["filters.limit"].value
    listing.inputs["filters.limit"].value = listing.inputs["filters.offset"].value = "0"
    listing.run()
    assert (listing.errors, listing.result["total"]) == ({}, 0)
    assert 'class="ts-error"' not in listing._notes["filters.limit"].value


def test_an_error_of_no_field_stands_under_the_form(todo):
    getting = form(todo.get_task, task_id="00000000-0000-4000-8000-000000000001")
    getting.run()
    assert list(getting.errors) == [""] and "not found" in getting._output.value


def test_a_client_without_a_user_asks_for_one(todo):
    adding = form(type(todo)().add_task)
    adding.run()
    assert adding.errors == {"user_id": "user_id is required", "title": "title is required"}


def test_any_schema_has_a_form(build):
    spec = """
        spec: 1
        name: odd
        tools:
          echo:
            description: Echo.
            input:
              properties:
                max-age: {type: [integer, string]}
                code: {type: string}
                sizes: {type: array, items: {type: integer}}
                days: {type: array, items: {enum: [mon, tue]}}
                urgent: {type: boolean}
                anything: true
                to: {type: object, properties: {city: {type: string}}, required: [city]}
              required: [to]
              additionalProperties: {type: number}
            handler: odd_logic:echo
    """
    client = build(spec, odd_logic="def echo(args, call): return call.arguments").client.Client()
    echoing = form(client.echo, days=["tue"], urgent=False, extra=1.5)
    for name, text in {"max-age": "1 day", "code": "007", "sizes": '[4, "x"]', "anything": "null"}.items():
        echoing.inputs[name].value = text
    echoing.run()
    assert set(echoing.errors) == {"sizes", "to.city"}
    echoing.inputs["sizes"].value, echoing.inputs["to.city"].value = "[4]", "Oslo"
    echoing.run()
    typed = {"max-age": "1 day", "code": "007", "sizes": [4], "anything": None, "to": {"city": "Oslo"}}
    assert echoing.result == {**typed, "days": ["tue"], "urgent": False, "extra": 1.5}


def test_a_form_says_what_it_takes(todo):
    with pytest.raises(TypeError, match="a client's method"):
        form(todo)
    with pytest.raises(TypeError, match="no field named titel"):
        form(todo.add_task, titel="x")


@pytest.mark.parametrize("typed", ["04/31/2031", "2031-04-31", "2031-W18-3", "20310430", "tomorrow"])
def test_a_date_that_is_typed_wrongly_is_refused_beside_its_field(todo, typed):
    adding = form(todo.add_task, title="Milk")
    adding.inputs["due_date"].set_state({"value": typed})
    adding.run()
    assert list(adding.errors) == ["due_date"] and typed in adding.errors["due_date"]
    adding.inputs["due_date"].set_state({"value": "2031-04-30"})
    adding.run()
    assert [task.due_date for task in todo.blocking.list_tasks().tasks] == [datetime.date(2031, 4, 30)]


def test_a_double_click_makes_one_call_and_a_changed_form_makes_another(todo):
    adding = form(todo.add_task, title="Milk")
    adding._button.click()
    adding._button.click()
    adding.inputs["title"].value = "Tea"
    adding._button.click()
    adding.run()
    assert [task.title for task in todo.blocking.list_tasks().tasks] == ["Milk", "Tea", "Tea"]


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        ({"filters": {"serch": "x"}}, TypeError, "no field named filters.serch; did you mean `search`"),
        ({"filters": "high"}, TypeError, "filters takes a mapping"),
        ({"filters": {"priority": "urgent"}}, ValueError, "filters.priority must be one of"),
        ({"filters": {"include_deleted": 1}}, ValueError, "must be one of true, false"),
    ],
)
def test_a_starting_value_that_no_field_can_show_is_an_error(todo, values, error, message):
    with pytest.raises(error, match=message):
        form(todo.list_tasks, **values)


def test_a_tool_that_asks_runs_once_when_confirm_is_pressed_with_the_arguments_of_the_question(opened):
    desk = opened("generated.helpdesk").client.Client(user="ann", claims={"org_id": "acme", "roles": ["admin"]})
    for subject in ("One", "Two"):
        desk.blocking.open_ticket(subject=subject)
    deleting = form(desk.delete_ticket, id=1)
    deleting.confirm()  # Nothing has been asked yet.
    deleting.run()
    assert ("Delete ticket 1" in deleting._prompt._text.value, desk.blocking.list_tickets().total) == (True, 2)
    deleting.inputs["id"].value = "2"
    deleting.confirm()  # The question went with the value that it was about.
    assert (deleting._prompt._text.value, desk.blocking.list_tickets().total) == ("", 2)
    deleting.inputs["id"].value = "1"
    deleting.run()
    deleting.confirm()
    deleting.confirm()
    assert (deleting.result, [each.id for each in desk.blocking.list_tickets().tickets]) == ({"deleted": 1}, [2])


def test_a_form_hides_secrets_and_shows_pictures_and_the_causes_of_a_crash(build):
    client = build(
        """
        spec: 1
        name: vault
        tools:
          enter:
            description: Log in.
            input:
              properties:
                word: {type: string, secret: true, pattern: "^[a-z]+$"}
                keys: {type: array, items: {type: string, format: password}}
            handler: vault_logic:enter
        """,
        vault_logic="""
        from codegen.runtime import File, Result
        def enter(args, call):
            if args.word == "crash":
                try:
                    {}["door"]
                except KeyError as error:
                    raise RuntimeError("No way in") from error
            return Result({"keys": len(args.keys)}, File(b"<svg><script/></svg>", "image/svg+xml"))
        """,
    ).client.Client()
    entering = form(client.enter, word="hunter2", keys=["a"])
    assert [type(widget).__name__ for widget in entering.inputs.values()] == ["Password", "Password"]
    entering.run()
    assert "must match" in entering.errors["word"] and "hunter2" not in entering.errors["word"]
    entering.inputs["word"].value = "open"
    entering.run()
    assert entering.result == {"keys": 1}
    assert '<img src="data:image/svg+xml;base64,' in entering._output.value and "script" not in entering._output.value
    entering.inputs["word"].value = "crash"
    entering.run()
    assert all(words in entering._output.value for words in ("KeyError", "direct cause", "RuntimeError: No way in"))
