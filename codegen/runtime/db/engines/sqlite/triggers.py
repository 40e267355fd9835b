"""The triggers that keep the audit trail append-only."""

FIND = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND name = 'toolspec_audit_no_delete'"
CREATE = [
    f"CREATE TRIGGER IF NOT EXISTS toolspec_audit_no_{change.lower()} BEFORE {change} ON toolspec_audit "
    "BEGIN SELECT RAISE(ABORT, 'toolspec_audit is append-only'); END"
    for change in ("UPDATE", "DELETE")
]
