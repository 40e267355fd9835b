"""Every call has a span and a duration, which hold nothing that the caller sent."""

import json
import shutil
from pathlib import Path

import pytest

from codegen.runtime.testing.stand_in import StandIn

SPEC = """
spec: 1
name: traced
identity: user
api: {base_url: "http://127.0.0.1:9"}
tables:
  notes:
    owner: user
    columns: {id: {type: integer, key: true}, user: {type: string}, text: {type: string}}
common:
  properties: {user: notes.user, text: notes.text}
  required: [user, text]
tools:
  add_note: {description: Add., create: {table: notes, set: {text: $input.text}}}
  count_notes: {description: Count., sql: "SELECT count(*) AS notes FROM notes WHERE text = :text"}
  look_up: {description: Look up., http: {method: GET, path: "/words/{text}"}}
  shout: {description: Shout., handler: "traced_logic:shout"}
  crash: {description: Crash., handler: "traced_logic:crash"}
"""
LOGIC = """
def shout(args, call):
    return args.text.upper()

def crash(args, call):
    raise ValueError(args.text)
"""
OUTCOMES = {"add_note": "ok", "count_notes": "ok", "look_up": "ok", "shout": "ok", "crash": "internal_error"}
WAYS = {
    "in_python": "execute_tool",
    "over_rest": "execute_tool",
    "over_mcp": "tools/call",
    "over_mcp_http": "tools/call",
}
TRACE_ID = "0af7651916cd43dd8448eb211c80319c"


@pytest.fixture(scope="module")
def project(make_project):
    return make_project("traced", SPEC, "traced_out", traced_logic=LOGIC)


@pytest.fixture(scope="module")
def exported(project, python):
    shutil.copy(Path(__file__).with_name("traced_calls.py"), project)
    with StandIn() as api:
        done = python("traced_calls", cwd=project, env={"TRACED_BASE_URL": api.url, "JWT_SECRET": "s" * 32})
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def calls(exported, way):
    return [span for span in exported["spans"][way] if span["attributes"].get("toolspec.outcome")]


@pytest.mark.parametrize("way", WAYS)
def test_each_kind_of_body_gets_one_span_by_each_way_in(exported, way):
    spans = calls(exported, way)[: len(OUTCOMES)]
    assert [span["name"] for span in spans] == [f"{WAYS[way]} {tool}" for tool in OUTCOMES]
    for span, (tool, outcome) in zip(spans, OUTCOMES.items(), strict=True):
        expected = {"mcp.method.name": "tools/call", "gen_ai.tool.name": tool, "toolspec.outcome": outcome}
        assert span["attributes"].items() >= expected.items()
        assert span["attributes"].get("error.type") == (None if outcome == "ok" else "tool_error")
        assert (span["status"]["status_code"] == "ERROR") == (outcome != "ok")


@pytest.mark.parametrize("way", ["over_rest", "over_mcp_http"])
def test_a_span_joins_the_callers_trace(exported, way):
    assert {span["context"]["trace_id"] for span in calls(exported, way)} == {f"0x{TRACE_ID}"}


def test_the_duration_is_recorded_for_each_tool_and_outcome(exported):
    scopes = exported["metrics"]["resource_metrics"][0]["scope_metrics"]
    (metric,) = next(each["metrics"] for each in scopes if each["scope"]["name"] == "toolspec")
    counts = {
        (point["attributes"].get("gen_ai.tool.name"), point["attributes"]["toolspec.outcome"]): point["count"]
        for point in metric["data"]["data_points"]
    }
    assert metric["name"] == "mcp.server.operation.duration"
    assert counts == {**dict.fromkeys(OUTCOMES.items(), len(WAYS)), (None, "unknown_tool"): 1}


def test_nothing_exported_holds_what_the_caller_sent(exported):
    assert "private" not in json.dumps(exported).lower()


@pytest.mark.long
@pytest.mark.parametrize(
    ("more", "paths"), [({}, {"/v1/traces", "/v1/metrics"}), ({"OTEL_SDK_DISABLED": "true"}, set())]
)
def test_the_standard_variables_decide_what_is_exported(project, python, more, paths):
    arguments = json.dumps({"user": "ann", "text": "tea"})
    with StandIn() as collector:
        variables = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "TRACED_BASE_URL": collector.url, **more}
        assert python("traced_out.traced", "call", "shout", arguments, cwd=project, env=variables).returncode == 0
    assert {request.path for request in collector.requests} == paths
