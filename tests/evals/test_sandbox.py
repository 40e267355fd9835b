"""No eval reaches the real database, API or upstream, and each leaves the process as it found it."""

import asyncio
import os
import sqlite3
from contextlib import closing

import pytest
from agents.testing import ModelStep, ScriptedModel

from codegen.runtime import SetupError
from codegen.runtime.evals.running import evaluate
from codegen.runtime.testing.stand_in import StandIn

ADMIN = {"user": "ann", "claims": {"org_id": "acme", "roles": ["admin"]}}
REPORT = [("open_ticket", {"subject": "Fire", "priority": "urgent"})]


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


async def test_the_real_database_and_trail_are_untouched_and_in_use_again_afterwards(
    opened, scripted, tmp_path, monkeypatch
):
    monkeypatch.setenv("DATABASE_URL", f"sqlite:///{tmp_path / 'shell.db'}")
    monkeypatch.setenv("TOOLSPEC_STORE_URL", f"sqlite:///{tmp_path / 'store.db'}")
    desk = opened("generated.helpdesk").client.Client(**ADMIN)
    await desk.open_ticket(subject="Real")

    def state():
        return {path.name: dump(path) for path in tmp_path.glob("*.db")}, dict(os.environ), os.getcwd()

    before = state()
    assert (await desk.eval(scripted(REPORT, REPORT), runs=2, only="printer")).pass_rate == 1
    assert state() == before
    assert [ticket.subject for ticket in (await desk.list_tickets()).tickets] == ["Real"]


async def test_an_interrupted_eval_puts_the_database_back_and_no_two_run_at_once(opened, scripted):
    desk, asked = opened("generated.helpdesk").client.Client(**ADMIN), asyncio.Event()
    await desk.open_ticket(subject="Real")

    async def hang(call):
        asked.set()
        await asyncio.Future()

    running = asyncio.create_task(desk.eval(ScriptedModel([ModelStep.respond(hang)])))
    await asyncio.wait_for(asked.wait(), 60)
    with pytest.raises(SetupError, match="Another eval is running"):
        await desk.eval(scripted())
    running.cancel()
    await asyncio.wait([running])
    assert (await desk.list_tickets()).total == 1
    assert (await desk.eval(scripted(REPORT), only="printer")).pass_rate == 1


@pytest.mark.parametrize("grant", ["oauth2", "token_exchange"])
async def test_an_api_and_an_upstream_are_stand_ins_that_give_the_cases_answers(build, scripted, monkeypatch, grant):
    with StandIn() as real:
        package = build(f"""
            spec: 1
            name: garden
            api:
              base_url: {real.url}/v1
              auth:
                login: {{type: {grant}, token_url: "{real.url}/token", client_id: me, client_secret: "${{KEY}}"}}
            upstream: {{url: "{real.url}/mcp"}}
            tools:
              get.plant:
                description: Read a plant.
                input: {{properties: {{id: {{type: integer}}}}, required: [id]}}
                http: {{method: GET, path: "/plants/{{id}}"}}
                examples: [{{input: {{id: 1}}, response: {{name: Fern}}}}]
              pump: {{description: Pump., internal: true, http: {{method: POST, path: /pump, base_url: "{real.url}"}}}}
              water: {{description: Water them., steps: [{{name: pumped, call: pump}}], returns: $steps.pumped}}
              forecast: {{description: Tell the weather., forward: weather}}
              eval: {{description: A tool keeps its name., forward: true}}
            evals:
              - ask: Look after plant 7.
                responses: {{pump: {{litres: 2}}, forecast: Dry}}
                calls: [{{tool: get.plant, input: {{id: 7}}}}]
        """)
        monkeypatch.setenv("GARDEN_BASE_URL", real.url)
        monkeypatch.setenv("KEY", "secret")
        model = scripted([("get_plant", {"id": 7}), ("forecast", {}), ("water", {})])
        report = await evaluate(package.registry.tool_registry, model=model)
        results = [call.result for call in report.total.runs[0].calls]
        assert (results, report.pass_rate, real.requests) == (['{"name":"Fern"}', "Dry", '{"litres":2}'], 1, [])


@pytest.mark.parametrize("dialect", ["sqlite", pytest.param("postgresql", marks=pytest.mark.long)])
async def test_an_existing_database_is_copied_and_a_setup_prepares_each_run(build, scripted, dialect, request):
    if dialect == "postgresql":
        request.getfixturevalue("postgres_cluster")  # Skips the test where there is no server.
    package = build(
        f"""
        spec: 1
        name: stock
        database: {{dialect: {dialect}, external: true}}
        tables: {{things: {{shared: true, columns: {{name: {{type: string}}}}}}}}
        tools:
          names: {{description: List the things., sql: SELECT name FROM things}}
          note: {{description: Read the note., handler: "stock_logic:note"}}
        evals:
          - ask: What is there?
            given: {{things: [{{name: Bolt}}]}}
            setup: stock_logic:write
            calls: [{{tool: names}}]
        """,
        stock_logic="""
        from pathlib import Path
        def write(sandbox): (sandbox.folder / "note").write_text("Low on nuts")
        def note(args, call): return Path("note").read_text()
        """,
    )
    report = await package.client.Client().eval(scripted([("names", {}), ("note", {})]))
    names, note = (call.result for call in report.total.runs[0].calls)
    assert ("Bolt" in names, note) == (True, "Low on nuts")


async def test_what_is_wrong_with_the_set_up_is_an_error_and_not_a_failed_case(build, scripted, opened):
    client = build("""
        spec: 1
        name: broken
        tables: {things: {shared: true, columns: {id: {type: integer, key: true}}}}
        tools: {poke: {description: Poke., handler: "nowhere:poke"}}
        evals:
          - {ask: Twice, given: {things: [{id: 1}, {id: 1}]}, never: [poke]}
          - {ask: Poke, calls: [{tool: poke}]}
    """).client.Client()
    for only, message in [("Twice", "'Twice' can't be set up"), ("Poke", "nowhere:poke"), ("Other", "No case")]:
        with pytest.raises(SetupError, match=message):
            await client.eval(scripted(), only=only)
    with pytest.raises(SetupError, match="add `evals` to its spec"):
        await opened("generated.todo_agent").client.Client().eval(scripted())
