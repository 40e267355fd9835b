"""Reading documents, and the spec that is written from them."""

import copy
import json
from pathlib import Path

import pytest
import yaml

from codegen.importing.openapi import sources
from codegen.problems import ProjectError
from codegen.runtime.testing.stand_in import Answer

BASE = ("--base-url", "http://127.0.0.1:9")
NOTES = {
    "openapi": "3.0.3",
    "info": {"title": "Nötes"},
    "paths": {
        "/notes": {
            "get": {"operationId": "listNotes", "summary": "List.", "tags": ["notes"]},
            "post": {"operationId": "addNote", "summary": "Add.", "tags": ["notes"]},
        },
        "/users": {"get": {"operationId": "listUsers", "summary": "Users.", "tags": ["users"]}},
    },
}


def with_paths(paths, **more):
    return {"openapi": "3.0.3", "paths": paths, **more}


def with_body(schema, **more):
    return with_paths({"/a": {"post": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}}, **more)


def test_a_sloppy_document_is_imported_with_a_warning_for_each_guess(folder):
    output = folder.imports(
        """
        openapi: 3.0
        paths:
          /api/v1/users/{id}:
            get:
              parameters:
                - {name: kind, in: query, schema: {type: string, enum: []}}
                - {name: limit, in: query, schema: {type: integer, default: ten}}
                - {name: mode, in: query, schema: {type: string, enum: [on, no, 2]}}
              responses: {200: {description: OK}}
            connect: {}
          /broken: {get: {parameters: [{$ref: "#/nowhere"}]}}
        """,
        *BASE,
        name="doc.yaml",
    )
    assert folder.data["tools"]["get_users_by_id"]["input"]["properties"] == {
        "id": {"type": "string"},
        "kind": {"type": "string"},
        "limit": {"type": "integer"},
        "mode": {"type": "string", "enum": ["on", "no", "2"]},
    }
    for words in ("`{id}` is not declared", "`enum` is empty", 'default "ten"', "GET /broken is left out", "`connect`"):
        assert words in output


def test_swagger_2_gives_the_same_kind_of_spec(folder):
    lists = [
        {"name": kind, "in": "query", "type": "array", "collectionFormat": kind} for kind in ("csv", "multi", "ssv")
    ]
    body = {"name": "b", "in": "body", "schema": {"properties": {"a": {"type": "string", "x-nullable": True}}}}
    paths = {
        "/a": {"get": {"parameters": lists}, "put": {"parameters": [body]}},
        "/f": {"post": {"parameters": [{"name": "f", "in": "formData", "type": "file", "required": True}]}},
    }
    flow = {"type": "oauth2", "flow": "application", "tokenUrl": "http://127.0.0.1:9/token"}
    where = {"host": "127.0.0.1:9", "basePath": "/v2", "schemes": ["http"]}
    folder.imports({"swagger": "2.0", **where, "paths": paths, "securityDefinitions": {"o": flow}})
    api, tools = folder.data["api"], folder.data["tools"]
    assert (api["base_url"], api["auth"]["o"]["token_url"]) == ("http://127.0.0.1:9/v2", "/token")
    styles = {"csv": {"explode": False}, "multi": "$input.multi", "ssv": {"style": "spaceDelimited"}}
    assert tools["get_a"]["http"]["query"] == styles
    assert tools["put_a"]["input"]["properties"] == {"a": {"type": "string", "nullable": True}}
    assert tools["post_f"]["http"] == {"method": "POST", "path": "/f", "content_type": "multipart", "files": ["f"]}


def test_names_are_short_legal_and_distinct(folder):
    ids = ["repos/get-Thing", "dup", "dup", "x" * 90, "x" * 91, "获取", "read_f_6_get", "1st", "class", "a_b", "ab"]
    folder.imports(with_paths({f"/{n}": {"get": {"operationId": each}} for n, each in enumerate(ids)}), *BASE)
    names = list(folder.data["tools"])
    assert {"repos_get_thing", "dup_get_1", "dup_get_2", "get_5", "read_f", "call_1st", "class"} < set(names)
    assert (len(names), max(map(len, names)) <= 56) == (len(ids), True)


@pytest.mark.parametrize(
    ("flags", "tools"),
    [
        (["--include", "tag:notes", "--exclude", "method:post"], {"list_notes"}),
        (["--include", "list_*"], {"list_notes", "list_users"}),
        (["--include", "addNote", "--include", "path:/u*"], {"add_note", "list_users"}),
    ],
)
def test_include_and_exclude(folder, flags, tools):
    folder.imports(NOTES, *BASE, *flags)
    assert set(folder.data["tools"]) == tools


@pytest.mark.parametrize("encode", [json.dumps, yaml.safe_dump], ids=["json", "yaml"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plain_import_recognises_a_document_however_it_was_saved(folder, encode, encoding):
    (folder.path / "doc").write_bytes(encode(NOTES).replace("\n", "\r\n").encode(encoding))
    folder.run("doc", *BASE)
    assert (len(folder.data["tools"]), folder.data["server"]["instructions"]) == (3, "Tools for Nötes.")


def test_a_document_in_several_files_is_read_from_a_folder_or_a_url(folder, api, monkeypatch):
    files = {
        "docs/doc.json": with_paths({"/a": {"$ref": "paths/a.json"}}, servers=[{"url": "/v3"}]),
        "docs/paths/a.json": with_body({"$ref": "../types.json#/A"})["paths"]["/a"],
        "docs/types.json": {"A": {"properties": {"b": {"$ref": "#/B"}}}, "B": {"type": "integer"}},
    }
    for name, data in files.items():
        (folder.path / name).parent.mkdir(exist_ok=True)
        (folder.path / name).write_text(json.dumps(data))
    folder.run("--openapi", "docs/doc.json", *BASE)
    assert folder.data["types"] == {"B": {"type": "integer"}}

    monkeypatch.setenv("TOKEN", "s3cret")
    api.answer = lambda request: Answer(files[request.path[1:]])
    folder.run("--force", "--openapi", f"{api.url}/docs/doc.json", "--header", "X-Token: ${TOKEN}")
    assert (folder.data["types"], folder.data["api"]["base_url"]) == ({"B": {"type": "integer"}}, f"{api.url}/v3")
    assert not any("x-token" in each.headers for each in api.requests)
    folder.run("--openapi", f"{api.url}/docs/doc.json", "--header", "X-Token: ${TOKEN}", "--base-url", api.url)
    assert api.requests[-1].headers["x-token"] == "s3cret"
    assert not any("s3cret" in path.read_text("utf-8") for path in folder.spec.iterdir())


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ('{"openapi": "3.0.0",}', "doc.json:1:2[01]: this is not JSON: remove the last comma"),
        ("openapi: 3.0.0\npaths: [", "not valid YAML"),
        ("<!doctype html>", "a web page.*/openapi.json"),
        ("", "empty"),
        (b"openapi: 3.0.0\ninfo: \xe9", "not UTF-8"),
        ({"openapi": "4.0.0"}, "version 4"),
        ({"paths": {}}, "not an OpenAPI document"),
        (with_paths({}), "no operations"),
        ('{"a":' * 500 + "1" + "}" * 500, "nested"),
        (
            "a: &a [x, x, x]\n"
            + "".join(f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefg", "bcdefgh", strict=True)),
            "aliases",
        ),
        (with_body({"$ref": "../outside.json"}), "outside its folder"),
        (with_body({"$ref": "x/%2e%2e/../outside.json"}), "outside its folder"),
        (with_body({"$ref": "link.json"}), "outside the document's folder"),
        (with_body({"$ref": "missing.json"}), "missing.json can't be read"),
        (
            with_body(
                {"$ref": "#/x-unions/0"},
                **{"x-unions": [*({"oneOf": [{"$ref": f"#/x-unions/{n + 1}"}] * 2} for n in range(40)), {}]},
            ),
            "limit of 10,000 branches",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 30 else "",
)
def test_a_bad_document_gives_a_clear_error_and_no_spec(folder, document, message):
    (folder.path / "docs").mkdir()
    (folder.path / "outside.json").write_text("{}")
    (folder.path / "docs/link.json").symlink_to(folder.path / "outside.json")
    with pytest.raises(ProjectError, match=message):
        folder.imports(document, *BASE, name="docs/doc.json")
    assert not (folder.path / "specs").exists()


def test_another_host_is_never_asked(folder, api, other_host):
    with pytest.raises(ProjectError, match="to another host"):
        folder.imports(with_paths({"/a": {"get": {"responses": {"200": {"$ref": f"{other_host.url}/r"}}}}}), *BASE)
    api.answer = lambda _: Answer(b"", 302, {"Location": other_host.url})
    with pytest.raises(ProjectError, match="another host"):
        folder.run("--openapi", api.url)
    assert other_host.requests == []


def test_a_document_past_the_size_limit_is_refused(folder):
    with (folder.path / "big.json").open("wb") as file:
        file.truncate(sources.MAX_BYTES + 1)
    with pytest.raises(ProjectError, match="larger than the limit of 32 MB"):
        folder.run("--openapi", "big.json")


def test_a_document_cannot_name_a_variable_or_a_value_of_the_caller(folder):
    flows = {"clientCredentials": {"tokenUrl": "http://127.0.0.1:9/${HOME}"}}
    schemes = {"securitySchemes": {"o": {"type": "oauth2", "flows": flows}}}
    document = with_paths(
        {"/{caller.id}": {"get": {}}}, servers=[{"url": "http://127.0.0.1:9/${HOME}"}], components=schemes
    )
    assert "names no server" in folder.imports(document)
    assert "HOME" not in json.dumps(folder.data)
    assert list(folder.data["tools"]["get_by_caller_id"]["input"]["properties"]) == ["caller.id"]


def test_schemas_that_hold_themselves_are_imported(folder):
    def ref(name):
        return {"$ref": f"#/components/schemas/{name}"}

    schemas = {
        "A": {"oneOf": [ref("B"), {"type": "string"}]},
        "B": {"anyOf": [ref("A")]},
        "Node": {"properties": {"next": {"allOf": [ref("Node"), {"required": ["next"]}]}, "a": ref("A")}},
    }
    folder.imports(with_body(ref("Node"), components={"schemas": schemas}), *BASE)
    assert set(folder.data["tools"]["post_a"]["input"]["properties"]) == {"next", "a"}


def test_outputs_are_published_on_request_with_read_only_properties(folder):
    folder.run("--openapi", Path(__file__).with_name("depot.yaml"), *BASE, "--outputs")
    assert folder.data["tools"]["list_items"]["output"] == {"type": "array", "items": "ItemOutput"}
    assert folder.data["types"]["ItemOutput"]["required"] == ["id", "name"]


def test_importing_again_keeps_what_a_person_changed_and_updates_the_rest(folder):
    folder.imports(NOTES, *BASE, "--header", "X-Token: ${TOKEN}")
    folder.edit("notes.yaml", "description: Add.", "description: Mine.  # Keep this.")
    folder.edit(
        "notes.yaml", "tools:\n", "# My notes.\ntools:\n  own:\n    description: Own.\n    http: {path: /own}\n\n"
    )
    folder.edit("_api.yaml", "api:\n", "api:\n  timeout: 5\n")
    changed = copy.deepcopy(NOTES)
    changed["paths"]["/notes"]["get"] |= {"summary": "New list.", "operationId": "renamed"}
    changed["paths"]["/notes"]["post"]["summary"] = "New add."
    changed["paths"]["/notes"]["put"] = {"operationId": "putNotes", "summary": "Put.", "tags": ["notes"]}
    del changed["paths"]["/users"]
    assert "add_note has changed in its source, but was edited in notes.yaml (description)" in folder.imports(changed)
    described = {name: tool["description"] for name, tool in folder.data["tools"].items()}
    assert described == {"own": "Own.", "list_notes": "New list.", "add_note": "Mine.", "put_notes": "Put."}
    assert (folder.data["api"]["timeout"], folder.data["api"]["base_url"]) == (5, BASE[1])
    assert folder.data["api"]["headers"] == {"X-Token": "${TOKEN}"}
    texts = {path.name: path.read_text("utf-8") for path in folder.spec.iterdir()}
    assert ("# My notes." in texts["notes.yaml"], "# Keep this." in texts["notes.yaml"]) == (True, True)
    assert "users.yaml" not in texts

    folder.imports(changed)
    assert {path.name: path.read_text("utf-8") for path in folder.spec.iterdir()} == texts
    folder.imports(NOTES, *BASE, "--force")
    assert folder.data["tools"]["add_note"]["description"] == "Add."


def test_a_deleted_tool_stays_deleted_and_an_edited_one_keeps_its_types(folder):
    schemas = {
        "schemas": {"B": {"type": "array", "items": {"$ref": "#/components/schemas/C"}}, "C": {"type": "string"}}
    }
    document = with_body({"properties": {"b": {"$ref": "#/components/schemas/B"}}}, components=schemas)
    document["paths"] |= NOTES["paths"]
    folder.imports(document, *BASE)
    (folder.spec / "users.yaml").unlink()
    folder.edit("a.yaml", "description: POST /a", "description: Mine.")
    assert "post_a has gone from its source" in folder.imports(NOTES)
    assert (set(folder.data["tools"]), set(folder.data["types"])) == ({"post_a", "list_notes", "add_note"}, {"B", "C"})


def test_an_api_that_was_not_imported_is_not_replaced_unasked(folder):
    folder.spec.mkdir(parents=True)
    (folder.spec / "mine.yaml").write_text("spec: 1\nname: api\napi: {timeout: 3}\n")
    with pytest.raises(ProjectError, match="--force"):
        folder.imports(NOTES, *BASE)


OWN = """\
spec: 1
name: api
audit: true
types:
  B: {type: integer}
tools:
  list_notes: {description: Mine., handler: "mine:notes", output: B}
"""


def test_an_api_joins_a_spec_and_even_force_leaves_the_rest_of_it(folder):
    folder.spec.mkdir(parents=True)
    (folder.spec / "mine.yaml").write_text(OWN)
    schemas = {"schemas": {"B": {"type": "string"}}}
    document = with_body({"properties": {"b": {"$ref": "#/components/schemas/B"}}}, components=schemas)
    document["paths"] |= NOTES["paths"]
    assert "warning" not in folder.imports(document, *BASE)
    first = folder.data
    assert first["types"]["B"] == {"type": "integer"} and {"type": "string"} in first["types"].values()
    assert [tool["description"] for name, tool in first["tools"].items() if "list_notes" in name] == ["Mine.", "List."]
    folder.imports(document)
    assert folder.data == first
    folder.edit("notes.yaml", "description: Add.", "description: Edited.")
    (folder.spec / "users.yaml").unlink()
    folder.imports(document, *BASE, "--force")
    assert (folder.data, (folder.spec / "mine.yaml").read_text()) == (first, OWN)


def test_a_spec_in_one_file_is_told_how_to_get_an_api(folder):
    folder.spec.parent.mkdir()
    (folder.spec.parent / "api.yaml").write_text(OWN)
    with pytest.raises(ProjectError, match="or move that file into"):
        folder.imports(NOTES, *BASE)


def test_a_routers_placeholders_become_plain_ones(folder):
    folder.imports(with_paths({"/{id:int}/{name=projects/*}{?page}": {"get": {"operationId": "a"}}}), *BASE)
    http = folder.data["tools"]["a"]["http"]
    assert (http["path"], http["path_params"]) == (
        "/{id}/{name}",
        {"name": {"value": "$input.name", "allow_reserved": True}},
    )


def test_azures_further_operations_are_imported_without_the_query_that_tells_them_apart(folder):
    scope = {"name": "scope", "in": "path", "x-ms-skip-url-encoding": True}
    further = {"/{scope}?overload=all": {"get": {"operationId": "a", "parameters": [scope]}}}
    folder.imports({**NOTES, "x-ms-paths": further}, *BASE)
    http = folder.data["tools"]["a"]["http"]
    assert (http["path"], http["path_params"]["scope"]["allow_reserved"]) == ("/{scope}", True)


def test_a_format_that_contradicts_its_length_is_left_out(folder):
    lengths = {"short": {"maxLength": 24}, "right": {"maxLength": 36}}
    body = {"properties": {name: {"type": "string", "format": "uuid", **each} for name, each in lengths.items()}}
    assert "post_a.short: no `uuid` has the length" in folder.imports(with_body(body), *BASE)
    properties = folder.data["tools"]["post_a"]["input"]["properties"]
    assert [each.get("format") for each in properties.values()] == [None, "uuid"]


def test_properties_may_be_given_by_reference(folder):
    document = with_body({"type": "object", "properties": {"$ref": "#/x-shared"}})
    folder.imports({**document, "x-shared": {"size": {"type": "integer"}}}, *BASE)
    (tool,) = folder.data["tools"].values()
    assert tool["input"]["properties"] == {"size": {"type": "integer"}}


def test_an_accept_header_with_listed_values_gets_one_of_them(folder):
    accept = {"name": "accept", "in": "header", "schema": {"enum": ["text/plain", "application/json"]}}
    folder.imports(with_paths({"/a": {"get": {"parameters": [accept]}}}), *BASE)
    assert folder.data["tools"]["get_a"]["http"]["headers"] == {"Accept": "application/json"}


def test_an_operation_that_the_language_refuses_is_named_and_the_rest_imported(folder):
    odd = {"post": {"requestBody": {"content": {"not/a/type": {"schema": {"type": "string"}}}}}}
    assert "POST /odd is left out: `content_type` must be" in folder.imports(
        with_paths({**NOTES["paths"], "/odd": odd}), *BASE
    )
    assert set(folder.data["tools"]) == {"list_notes", "add_note", "list_users"}
