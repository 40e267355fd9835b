"""The trigger that keeps the audit trail append-only."""

FIND = (
    "SELECT tgname AS name FROM pg_trigger "
    "WHERE tgrelid = 'toolspec_audit'::regclass AND tgname = 'toolspec_audit_append_only'"
)
CREATE = [
    "LOCK TABLE toolspec_audit IN SHARE ROW EXCLUSIVE MODE",  # Replicas that start together take turns.
    "CREATE OR REPLACE FUNCTION toolspec_audit_refuse() RETURNS trigger LANGUAGE plpgsql "
    "AS $$ BEGIN RAISE EXCEPTION 'toolspec_audit is append-only'; END $$",
    "CREATE OR REPLACE TRIGGER toolspec_audit_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON toolspec_audit "
    "EXECUTE FUNCTION toolspec_audit_refuse()",
]
