"""A caller's values come from their claims, and a claim that can't identify a tenant refuses the call."""

from uuid import UUID

import pytest

from codegen.runtime import Forbidden, Principal, Unauthenticated

AN_ID = "6f9619ff-8b86-4011-b42d-00c04fc964ff"


def with_org(claim):
    return Principal("ann", {"org_id": claim}, claim_names={"org": "org_id"})


@pytest.mark.parametrize(
    ("claim", "kind", "value"),
    [("acme", str, "acme"), (7, str, "7"), ("7", int, 7), (0, int, 0), (AN_ID.upper(), UUID, UUID(AN_ID))],
)
def test_a_claim_takes_the_type_of_its_owner_column(claim, kind, value):
    assert with_org(claim).value("org", kind) == value


@pytest.mark.parametrize("claim", [None, "", " ", True, 1.5, ["acme"], {"id": "acme"}, "a\0b", "x" * 256])
def test_an_absent_empty_or_wrongly_typed_claim_refuses(claim):
    with pytest.raises(Forbidden, match="org_id"):
        with_org(claim).value("org")


@pytest.mark.parametrize(("claim", "kind"), [("007", int), ("7 ", int), ("1_0", int), ("٧", int), ("acme", UUID)])
def test_two_claims_never_become_one_owner(claim, kind):
    with pytest.raises(Forbidden):
        with_org(claim).value("org", kind)


def test_nobody_is_asked_to_sign_in():
    for name in ("id", "org"):
        with pytest.raises(Unauthenticated):
            Principal(claim_names={"org": "org_id"}).value(name)


@pytest.mark.parametrize(
    ("path", "claims"),
    [
        ("app.org", {"app.org": "acme", "app": {"org": "other"}}),
        ("app.org", {"app": {"org": "acme"}}),
        ("https://example.com/app.org", {"https://example.com/app": {"org": "acme"}}),
        ("access.my.client.org", {"access": {"my.client": {"org": "acme"}}}),
    ],
)
def test_an_exact_name_wins_over_a_dotted_path(path, claims):
    assert Principal("ann", claims, claim_names={"org": path}).value("org") == "acme"


@pytest.mark.parametrize(
    ("claim", "found"),
    [("a", {"a"}), (["a", "b c"], {"a", "b c"}), ({"a": True}, set()), (["a", 1], set()), (None, set())],
)
def test_roles_and_scopes_are_text_or_an_array(claim, found):
    assert Principal("ann", {"roles": claim}).roles == found
    assert Principal("ann", {"scope": claim}).scopes == Principal("ann", {"scp": claim}).scopes == found


def test_only_scopes_are_split_at_spaces():
    principal = Principal("ann", {"roles": "Billing Admin", "scope": "read write"})
    assert (principal.roles, principal.scopes) == ({"Billing Admin"}, {"read", "write"})
