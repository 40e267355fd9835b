"""The store's tables. They are created and migrated as a spec's are."""

import sqlalchemy as sa

from ..db.columns import Integer, Text, Timestamp

metadata = sa.MetaData()

audit = sa.Table(
    "toolspec_audit",
    metadata,
    sa.Column("id", Integer, primary_key=True),
    sa.Column("spec", Text(), nullable=False),
    sa.Column("call_id", Text(), nullable=False),
    # False in the row that announces a write with which no record can commit.
    sa.Column("is_end", sa.Boolean(), nullable=False),
    sa.Column("called_at", Timestamp(), nullable=False),
    sa.Column("request_id", Text(), nullable=False),
    sa.Column("tool", Text(), nullable=False),
    sa.Column("caller", Text()),
    sa.Column("caller_values", Text(), nullable=False),
    sa.Column("arguments", Text(), nullable=False),
    sa.Column("outcome", Text(), nullable=False),
    sa.Column("step_of", Text()),
    sa.UniqueConstraint("call_id", "is_end", name="toolspec_audit_once"),
    sqlite_autoincrement=True,
)

approvals = sa.Table(
    "toolspec_approvals",
    metadata,
    sa.Column("spec", Text(), primary_key=True),
    sa.Column("binding", Text(), primary_key=True),
    sa.Column("expires_at", Timestamp(), nullable=False),
    sa.Index("toolspec_approvals_by_expiry", "expires_at"),
)

rates = sa.Table(
    "toolspec_rates",
    metadata,
    sa.Column("spec", Text(), primary_key=True),
    sa.Column("tool", Text(), primary_key=True),
    sa.Column("caller", Text(), primary_key=True),
    sa.Column("since", Timestamp(), nullable=False),
    sa.Column("calls", Integer, nullable=False),
)

keys = sa.Table(
    "toolspec_keys",
    metadata,
    sa.Column("spec", Text(), primary_key=True),
    sa.Column("digest", Text(), primary_key=True),
    sa.Column("arguments", Text(), nullable=False),
    sa.Column("reply", Text()),
    sa.Column("expires_at", Timestamp(), nullable=False),
    sa.Index("toolspec_keys_by_expiry", "expires_at"),
)
