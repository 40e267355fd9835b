"""Each provider's real library completes a round with its generated module. Only the model is scripted."""

import base64
import json
import os

import pytest

from codegen.runtime.errors import SetupError

from . import provider_loops as loops
from .model_apis import model_api, results_in

PNG = b"\x89PNG\r\n\x1a\n\x00"
SPEC = """
spec: 1
name: desk
identity: user_id
caller: {roles: roles}
strict: encoded
providers: [anthropic, gemini, langchain, openai, pydantic_ai]
common:
  properties: {user_id: {type: string}}
  required: [user_id]
tables:
  notes:
    owner: user_id
    columns:
      id: {type: integer, key: true}
      user_id: {type: string}
      title: {type: string}
tools:
  add_note:
    description: Add a note.
    input: {properties: {title: notes.title}, required: [title]}
    create: {table: notes, set: {title: $input.title}}
    returns: {title: $row.title}
  list_notes: {description: List the notes., list: {table: notes}}
  remove_note:
    description: Remove a note.
    input: {properties: {id: notes.id}, required: [id]}
    confirm: "Remove note {input.id}?"
    delete: {table: notes, where: {id: $input.id}}
  purge: {description: For admins., allow: {roles: [admin]}, handler: "desk_logic:draw"}
  draw: {description: Draw., handler: "desk_logic:draw"}
  echo:
    description: Give the arguments back. The libraries have uses of their own for their names.
    input:
      properties:
        config: {type: string}
        run_manager: {type: string}
        callbacks: {type: string}
        self: {type: string}
        type: {type: string}
    handler: desk_logic:echo
"""
LOGIC = f"""
from codegen.runtime import Image

def draw(args, call):
    return Image({PNG})

def echo(args, call):
    return " ".join(f"{{name}}={{value}}" for name, value in call.arguments.items() if name != "user_id")
"""


@pytest.fixture(scope="module")
def project(make_project):
    return make_project("desk", SPEC, "desk_out", desk_logic=LOGIC)


@pytest.fixture
def desk(project, opened):
    return opened("desk_out.desk")


@pytest.fixture(params=loops.LOOPS, ids=lambda loop: loop.__name__)
def play(request, desk):
    """Runs one round, and gives the request that offered the tools and the one that brought their results."""

    async def play_round(*calls, user="ann", **options):
        with model_api(*calls) as api:
            assert await request.param(desk, api.url, user=user, **options) == "Done"
        return api.requests

    play_round.marks_errors = not request.param.__name__.startswith("openai")
    return play_round


async def titles(desk, user):
    return [note["title"] for note in await desk.call("list_notes", user_id=user)]


def is_marked_as_error(result):
    return bool(result.get("is_error")) or "error" in result.get("functionResponse", {}).get("response", {})


async def test_a_row_is_written_as_the_user_whom_the_program_names(play, desk):
    offer, report = await play(("add_note", {"title": "Tea", "user_id": "bob"}))
    assert (await titles(desk, "ann"), await titles(desk, "bob")) == (["Tea"], [])
    assert "user_id" not in offer.content.decode()
    (result,) = results_in(report)
    assert ("Tea" in str(result), is_marked_as_error(result)) == (True, False)


@pytest.mark.long
async def test_a_model_reads_its_errors_and_the_loop_goes_on(play, desk):
    await desk.call("add_note", user_id="bob", title="Bob's")
    _, report = await play(("add_note", {}), ("remove_note", {"id": 1}), confirm=True)
    invalid, missing = results_in(report)
    assert ("title is required" in str(invalid), "not found" in str(missing)) == (True, True)
    assert is_marked_as_error(invalid) == is_marked_as_error(missing) == play.marks_errors
    assert await titles(desk, "bob") == ["Bob's"]


@pytest.mark.long
async def test_a_picture_goes_as_a_picture_and_any_parameter_name_arrives(play):
    arguments = dict.fromkeys(["config", "run_manager", "callbacks", "self", "type"], "x")
    _, report = await play(("draw", {}), ("echo", arguments))
    sent, picture = json.dumps(report.json), base64.b64encode(PNG).decode()
    assert sent.count(picture) == 1
    assert f'"data": "{picture}"' in sent or f'url": "data:image/png;base64,{picture}"' in sent
    assert all(f"{name}=x" in str(results_in(report)[1]) for name in arguments)


@pytest.mark.long
async def test_only_the_persons_yes_runs_a_tool_with_confirm(play, desk):
    await desk.call("add_note", user_id="ann", title="Tea")
    questions = []

    def answering(answer):
        return lambda question: questions.append(question) or answer

    for confirm, told in [(False, "needs the person's confirmation"), (answering("no"), "did not confirm")]:
        _, report = await play(("remove_note", {"id": 1}), confirm=confirm)
        assert told in report.content.decode()
    await play(("remove_note", {"id": 1, "confirm": True}))  # The model's own word is no yes.
    assert await titles(desk, "ann") == ["Tea"]
    await play(("remove_note", {"id": 1}), confirm=answering(True))
    assert (await titles(desk, "ann"), questions) == ([], ["Remove note 1?"] * 2)


@pytest.mark.long
async def test_a_user_is_offered_only_the_tools_that_they_may_call(play):
    for claims, is_offered in [(None, False), ({"roles": ["admin"]}, True)]:
        (offer,) = await play(claims=claims)
        assert ("purge" in offer.content.decode()) == is_offered


@pytest.mark.long
async def test_a_tool_that_was_not_offered_is_refused(desk):
    with model_api(("purge", {}), ("add_not", {})) as api:
        await loops.anthropic(desk, api.url, user="ann")
    forbidden, unknown = results_in(api.requests[1])
    assert (forbidden["is_error"], "did you mean add_note?" in str(unknown)) == (True, True)


@pytest.mark.long
async def test_pydantic_ai_defers_a_confirmation_to_its_own_approvals(desk):
    from pydantic_ai import DeferredToolRequests, DeferredToolResults

    await desk.call("add_note", user_id="ann", title="Tea")
    with model_api(("remove_note", {"id": 1})) as api:
        toolsets = [desk.pydantic_ai_tools.toolset_for("ann")]
        agent = loops.pydantic_ai_agent(api.url, toolsets=toolsets, output_type=[str, DeferredToolRequests])
        paused = await agent.run("Go on.")
        assert paused.output.metadata == {"call_0": {"question": "Remove note 1?"}}
        assert await titles(desk, "ann") == ["Tea"]
        approved = DeferredToolResults(approvals={"call_0": True})
        await agent.run(message_history=paused.all_messages(), deferred_tool_results=approved)
    assert await titles(desk, "ann") == []


def test_the_blocking_forms_run_a_call_and_a_user_must_be_an_id(desk):
    add_note = desk.langchain_tools.tools_for("ann")[0]
    assert add_note.invoke({"title": "Tea"}) == '{"title":"Tea"}'
    with pytest.raises(SetupError, match="must be an id"):
        desk.langchain_tools.tools_for({"id": "ann"})


@pytest.mark.long
def test_the_modules_fit_the_libraries_types(project, python, pytestconfig):
    """No shipped spec has `providers`, so `make lint` never sees these modules."""
    modules = sorted(project.glob("desk_out/desk/*_tools.py"))
    paths = {"MYPYPATH": f"{pytestconfig.rootpath}{os.pathsep}{project}"}
    done = python("mypy", *modules, env=paths)
    assert "no issues found in 5 source files" in done.stdout, done.stdout
