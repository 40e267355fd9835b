"""What generation and `diff` say of steps, `internal` and `once`."""

from pathlib import Path

import pytest

from codegen.analysis.package import lower
from codegen.diff.comparing import compare
from codegen.problems import SpecError
from codegen.spec.loading import load_text

DESK = (Path(__file__).parent / "desk/specs/desk.yaml").read_text("utf-8")
LOOK_UP = "call: get_order, with: {id: $input.id}"


def desk(old="", new=""):
    assert old in DESK
    return lower(load_text(DESK.replace(old, new, 1), "desk.yaml"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("call: get_order", "call: get_ordr", "unknown tool `get_ordr`; did you mean `get_order`?"),
        (LOOK_UP, "call: get_order", "`get_order` needs `id`"),
        (LOOK_UP, "call: get_order, with: {id: 1, idd: 2}", "unknown parameter of `get_order` `idd`"),
        (LOOK_UP, "call: get_order, with: {id: $input.reason}", "`id` is a string, but an integer is expected"),
        (LOOK_UP, "call: get_order, with: {id: seven}", "`get_order` can't take this"),
        (LOOK_UP, "call: get_order, with: {id: $input.idd}", "unknown parameter `idd`"),
        (LOOK_UP, "call: get_order, with: {id: $steps.refund.id}", "unknown earlier step `refund`"),
        ("$steps.order.charge", "$steps.order.chrage", "unknown property `chrage`; did you mean `charge`?"),
        ("$steps.order.charge", "$steps.order.id", "`charge` is an integer, but a string is expected"),
        ("{name: second,", "{name: first,", "an earlier step has the name `first`"),
        ("call: get_order", "call: refund_order", "the steps go in a circle: refund_order -> refund_order"),
        ("call: get_order", "call: note_and_refund_twice", "the steps go in a circle"),
        (
            "{call: add_note, with: {order_id: $input.id, text: In two parts}}",
            "{call: send_receipt}",
            "must have `confirm` too",
        ),
        ("    timeout: 1\n", "    annotations: {read_only: true}\n", "is `read_only`, but `add_note` is not"),
        ("description: All notes.", "description: All notes.\n    once: true", "this one only reads"),
        ("{to: {type: string}}", "{idempotency_key: {type: string}}", "which this tool has already"),
        (
            "    returns: {refund:",
            "    output: {properties: {other: {type: string}}}\n    returns: {refund:",
            "unknown output property",
        ),
    ],
)
def test_a_mistake_is_reported_at_generation(old, new, message):
    with pytest.raises(SpecError) as raised:
        desk(old, new)
    assert message in str(raised.value)


def test_hints_and_the_result_follow_from_the_steps():
    reading = "  look:\n    description: Look.\n    steps: [{call: list_notes}, {call: get_order, with: {id: 1}}]\n"
    package = desk("  add_order:\n", f"{reading}  add_order:\n")
    tools = {tool.name: tool.definition for tool in package.tools}
    assert tools["look"]["annotations"] == {"readOnlyHint": True, "idempotentHint": True, "openWorldHint": False}
    assert tools["look"]["outputSchema"] == tools["get_order"]["outputSchema"]
    assert tools["refund_order"]["annotations"] == {
        "readOnlyHint": False,
        "destructiveHint": True,
        "openWorldHint": True,
    }
    assert package.warnings == ()


@pytest.mark.parametrize(
    ("old", "new", "message", "is_breaking"),
    [
        ("text: In two parts", "text: In halves", "`steps` changed", False),
        ("path: /refunds", "path: /v2/refunds", "path", False),
        ("description: One order.", "description: One order.\n    internal: true", "now `internal`", True),
        ("Note something.\n    internal: true", "Note something.", "no longer `internal`", False),
        ("Add an order.\n    once: true", "Add an order.", "no longer gives the first result", True),
        ("allow: {roles: [agent]}", "allow: {roles: [boss]}", "`agent` is no longer allowed", True),
    ],
)
def test_diff_tells_what_callers_will_notice(old, new, message, is_breaking):
    (finding,) = [each for each in compare(desk(), desk(old, new)) if message in each.message]
    assert (finding.as_json()["level"] == "breaking") is is_breaking
