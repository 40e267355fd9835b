"""What a later import does to a spec that a person has curated."""

import copy
import json
import shutil
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from codegen.analysis.package import lower
from codegen.problems import ProjectError
from codegen.runtime.testing.stand_in import Answer
from codegen.spec.loading import load

BASE = ("--base-url", "http://127.0.0.1:9")
PIN = ("--pin", "org_id=$caller.org")


def operation(name, *parameters, body=None):
    written = {
        "operationId": name,
        "summary": f"{name}.",
        "tags": ["desk"],
        "parameters": [{"name": key, "in": place, "schema": {"type": "string"}} for key, place in parameters],
    }
    return written | ({"requestBody": {"content": {"application/json": {"schema": body}}}} if body else {})


def desk():
    limit = {"name": "limit", "in": "query", "schema": {"type": "integer", "default": 20}}
    listing = operation("listTickets", ("org_id", "path"), ("status", "query"))
    listing["parameters"].append(limit)
    return {
        "openapi": "3.0.3",
        "paths": {
            "/orgs/{org_id}/tickets": {"get": listing},
            "/tickets/{id}": {
                "get": operation("getTicket", ("id", "path")),
                "delete": operation("deleteTicket", ("id", "path")),
            },
            "/ping": {"get": operation("ping")},
        },
    }


def tools(folder):
    return {tool.name: tool for tool in lower(load(folder.spec)).tools}


def arguments(folder):
    return {name: list(tool.input_schema["properties"]) for name, tool in tools(folder).items()}


def texts(folder):
    return {path: path.read_bytes() for path in folder.path.rglob("*") if path.is_file()}


def test_edits_and_pins_outlast_operations_that_come_go_move_and_are_renamed(folder):
    document = desk()
    folder.imports(document, *BASE, *PIN)
    folder.edit(
        "desk.yaml", "  get_ticket:\n    description: getTicket.", "  # Mine.\n  show:\n    description: Show.  # Why."
    )
    folder.edit(
        "desk.yaml", "    description: listTickets.\n", "    description: listTickets.\n    returns: $response.data\n"
    )
    paths = document["paths"]
    paths["/v2/tickets/{id}"] = {"get": paths["/tickets/{id}"].pop("get")}
    paths["/tickets/{id}"]["delete"]["operationId"] = "removeTicket"
    paths["/orgs/{org_id}/tickets"]["get"]["parameters"].append({"name": "q", "in": "query"})
    paths["/orgs/{org_id}/purge"] = {"post": operation("purge", ("org_id", "path"))}
    del paths["/ping"]
    said = folder.imports(document)
    assert [line.strip() for line in said.splitlines()[1:6]] == [
        "changes the tool list_tickets: input.properties.q, http.query",
        "changes the tool show: http.path",
        "changes the tool delete_ticket: operation",
        "adds the tool purge",
        "drops the tool ping",
    ]
    assert arguments(folder) == {
        "list_tickets": ["status", "limit", "q"],
        "show": ["id"],
        "delete_ticket": ["id"],
        "purge": [],
    }
    assert folder.data["tools"]["list_tickets"]["returns"] == "$response.data"
    assert "  # Mine.\n  show:\n    description: Show.  # Why.\n" in (folder.spec / "desk.yaml").read_text()
    assert "is in line" in folder.run("--check")
    folder.imports(document, *BASE, "--force")
    assert arguments(folder)["purge"] == []


def test_a_new_tool_takes_from_the_caller_what_the_others_were_edited_to(folder):
    document = desk()
    folder.imports(document, *BASE)
    folder.edit("_api.yaml", "name: api\n", "name: api\ncaller: {org: org}\n")
    folder.edit("desk.yaml", "{org_id}", "{caller.org}")
    folder.edit("desk.yaml", "        org_id: {type: string}\n", "")
    folder.edit("desk.yaml", "      required: [org_id]\n", "")
    paths = document["paths"]
    paths["/v2/orgs/{org_id}/tickets"] = paths.pop("/orgs/{org_id}/tickets")
    paths["/orgs/{org_id}/purge"] = {"post": operation("purge", ("org_id", "path"))}
    paths["/orgs/{slug}"] = {"delete": operation("close", ("slug", "path"))}
    nested = {"properties": {"note": {"properties": {"orgId": {"type": "string"}, "text": {"type": "string"}}}}}
    paths["/notes"] = {"post": operation("note", ("X-Org-Id", "header"), body=nested)}
    paths["/ping"]["get"]["parameters"] = [{"name": "org_id", "in": "query"}]
    said = folder.imports(document)
    found = tools(folder)
    assert not any("org" in json.dumps(tool.input_schema).lower() for tool in found.values())
    assert "purge takes org_id from $caller.org" in said and "warning" not in said
    assert (arguments(folder)["close"], arguments(folder)["get_ticket"]) == ([], ["id"])
    assert found["list_tickets"].body.path == "/v2/orgs/{caller.org}/tickets"
    assert "is in line" in folder.run("--check")


def test_drift_is_reported_until_it_is_settled(folder):
    document = desk()
    folder.imports(document, *BASE)
    folder.edit("desk.yaml", "path: /ping", "path: /mine")
    folder.edit("desk.yaml", "description: getTicket.", "description: Mine.")
    document["paths"]["/health"] = {"post": document["paths"].pop("/ping")["get"]}
    del document["paths"]["/tickets/{id}"]["get"]
    first, second = folder.imports(document), folder.imports(document)
    assert "ping has changed" in second
    for said in (first, second):
        assert "ping has changed in its source, but was edited in desk.yaml (http.path)" in said
        assert "get_ticket has gone from its source" in said
    assert folder.data["tools"]["ping"]["http"] == {"method": "GET", "path": "/mine"}
    assert "--keep ping" in folder.run("--check", status=1)
    folder.edit("desk.yaml", "path: /mine", "path: /health")
    assert "warning" not in folder.run("--keep", "get_ticket")
    assert (folder.data["tools"]["ping"]["http"]["method"], "get_ticket" in folder.data["tools"]) == ("POST", True)
    assert "is in line" in folder.run("--check")


def test_a_change_that_would_break_an_edited_tool_is_drift(folder):
    document = desk()
    folder.imports(document, *BASE)
    folder.edit(
        "desk.yaml", "    description: listTickets.\n", "    description: listTickets.\n    returns: $input.status\n"
    )
    before = folder.data
    del document["paths"]["/orgs/{org_id}/tickets"]["get"]["parameters"][1]
    assert "list_tickets has changed in its source, but would not be valid" in folder.imports(document)
    assert folder.data == before


def test_check_writes_nothing_and_names_a_tool_whose_type_has_changed(folder):
    document = desk() | {"components": {"schemas": {"Note": {"type": "string"}}}}
    body = {"properties": {"note": {"$ref": "#/components/schemas/Note"}}}
    document["paths"]["/notes"] = {"post": operation("note", body=body)}
    folder.imports(document, *BASE)
    document["components"]["schemas"]["Note"]["maxLength"] = 9
    (folder.path / "doc.json").write_text(json.dumps(document))
    before = texts(folder)
    assert "changes the tool note: the type Note" in folder.run("--check", status=1)
    assert texts(folder) == before


def test_a_file_without_a_server_keeps_the_one_that_the_url_gave(folder, api):
    api.answer = lambda _: Answer(desk())
    folder.run("--openapi", f"{api.url}/doc.json")
    assert "is in line" in folder.run("--check")
    assert "warning" not in folder.imports(desk())
    assert folder.data["api"] == {"base_url": api.url}


def test_a_deleted_tool_stays_deleted_and_a_copy_follows_too(folder):
    document = desk()
    folder.imports(document, *BASE, "--exclude", "ping")
    written = folder.data["tools"]
    (folder.spec / "desk.yaml").write_text(json.dumps({"tools": dict.fromkeys("ab", written["get_ticket"])}))
    document["paths"] = {f"/v2{path}": item for path, item in document["paths"].items() if path != "/ping"}
    folder.imports(document)
    assert {name: tool.body.path for name, tool in tools(folder).items()} == dict.fromkeys("ab", "/v2/tickets/{id}")


def test_a_default_is_sent_only_if_the_person_wrote_it(folder):
    folder.imports(desk(), *BASE)
    assert tools(folder)["list_tickets"].body.defaults == {}
    folder.edit("desk.yaml", "status: {type: string}", "status: {type: string, default: open}")
    assert tools(folder)["list_tickets"].body.defaults == {"status": "open"}
    folder.edit("desk.yaml", "default: 20", "default: 5")
    assert tools(folder)["list_tickets"].body.defaults == {"status": "open", "limit": 5}


def test_a_pinned_parameter_is_not_renamed_in_silence(folder):
    def document(first, second):
        names = {"/a": operation("first", (first, "query")), "/b": operation("second", (second, "query"))}
        return {"openapi": "3.0.3", "paths": {path: {"get": each} for path, each in names.items()}}

    folder.imports(document("org_id", "org_id"), *BASE, *PIN)
    with pytest.raises(ProjectError, match="No operation has the pinned org_id any more, and first has gained team"):
        folder.imports(document("team", "team"))
    said = folder.imports(document("org_id", "team"))
    assert "second no longer has the pinned org_id. If it was renamed, pin its new name: team" in said
    folder.edit("_api.yaml", "org_id: $caller.org", "team: $caller.org")
    folder.imports(document("team", "team"))
    assert arguments(folder) == {"first": [], "second": []}


def test_a_discriminator_with_a_default_must_still_be_sent(folder):
    kinds = {name: {"properties": {"kind": {"const": name, "default": name}}} for name in ("Card", "Bank")}
    places = {name: f"#/components/schemas/{name}" for name in kinds}
    pay = {"oneOf": [{"$ref": each} for each in places.values()]}
    pay["discriminator"] = {"propertyName": "kind", "mapping": places}
    paths = {"/pay": {"post": operation("pay", body={"type": "object", "properties": {"pay": pay}})}}
    folder.imports({"openapi": "3.1.0", "paths": paths, "components": {"schemas": kinds}}, *BASE)
    validator = Draft202012Validator(tools(folder)["pay"].input_schema)
    assert [validator.is_valid({"pay": each}) for each in ({}, {"kind": "Bank"})] == [False, True]


def test_a_misspelt_pin_is_refused(folder):
    with pytest.raises(ProjectError, match="did you mean `org_id`"):
        folder.imports(desk(), *BASE, "--pin", "orgid=$caller.org")


def test_a_record_of_the_release_is_read_with_its_edits(folder):
    shutil.copytree(Path(__file__).with_name("released_import"), folder.spec)
    document = desk()
    (folder.path / "doc.json").write_text(json.dumps(document))
    folder.edit("desk.yaml", "status: {type: string}", "status: {type: string, default: open}")
    folder.edit("desk.yaml", "  ping:\n", "  alive:\n")
    folder.edit("desk.yaml", "description: getTicket.", "description: Mine.")
    assert "is in line" in folder.run("--check", "--openapi", "doc.json")
    changed = copy.deepcopy(document)
    changed["paths"]["/health"] = changed["paths"].pop("/ping")
    changed["paths"]["/tickets/{id}"]["get"]["summary"] = "New."
    for _ in range(2):
        assert "get_ticket has changed in its source" in folder.imports(changed)
    found = tools(folder)
    assert list(found) == ["list_tickets", "get_ticket", "delete_ticket", "alive"]
    assert (found["alive"].body.path, found["get_ticket"].description) == ("/health", "Mine.")
    assert (found["list_tickets"].body.defaults, folder.data["api"]) == ({"status": "open"}, {"base_url": BASE[1]})


def test_a_spec_whose_files_were_all_removed_is_written_afresh(folder):
    folder.imports(desk(), *BASE)
    first = folder.data
    for path in folder.spec.glob("*.yaml"):
        path.unlink()
    folder.run()
    assert folder.data == first


def test_a_pin_also_takes_its_parameters_other_spellings(folder):
    document = desk()
    document["paths"]["/orgs/{slug}"] = {"get": operation("org", ("slug", "path"), ("orgId", "query"), ("q", "query"))}
    assert "org takes orgId from $caller.org" in folder.imports(document, *BASE, *PIN)
    assert arguments(folder)["org"] == ["q"]
