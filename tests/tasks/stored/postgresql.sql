SELECT pg_catalog.set_config('search_path', '', false);
CREATE FUNCTION public.toolspec_audit_refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE EXCEPTION 'toolspec_audit is append-only'; END $$;
CREATE TABLE public.notes (
    id bigint NOT NULL,
    org text NOT NULL COLLATE pg_catalog."C",
    text text NOT NULL COLLATE pg_catalog."C"
);
CREATE SEQUENCE public.notes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.notes_id_seq OWNED BY public.notes.id;
CREATE TABLE public.toolspec_approvals (
    spec text NOT NULL COLLATE pg_catalog."C",
    binding text NOT NULL COLLATE pg_catalog."C",
    expires_at timestamp with time zone NOT NULL
);
CREATE TABLE public.toolspec_audit (
    id bigint NOT NULL,
    spec text NOT NULL COLLATE pg_catalog."C",
    call_id text NOT NULL COLLATE pg_catalog."C",
    is_end boolean NOT NULL,
    called_at timestamp with time zone NOT NULL,
    request_id text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    caller text COLLATE pg_catalog."C",
    caller_values text NOT NULL COLLATE pg_catalog."C",
    arguments text NOT NULL COLLATE pg_catalog."C",
    outcome text NOT NULL COLLATE pg_catalog."C"
);
CREATE SEQUENCE public.toolspec_audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.toolspec_audit_id_seq OWNED BY public.toolspec_audit.id;
CREATE TABLE public.toolspec_rates (
    spec text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL COLLATE pg_catalog."C",
    caller text NOT NULL COLLATE pg_catalog."C",
    since timestamp with time zone NOT NULL,
    calls bigint NOT NULL
);
CREATE TABLE public.toolspec_tables (
    name text NOT NULL,
    spec text NOT NULL,
    format integer NOT NULL,
    shape text NOT NULL
);
ALTER TABLE ONLY public.notes ALTER COLUMN id SET DEFAULT nextval('public.notes_id_seq'::regclass);
ALTER TABLE ONLY public.toolspec_audit ALTER COLUMN id SET DEFAULT nextval('public.toolspec_audit_id_seq'::regclass);
INSERT INTO public.notes VALUES (1, 'acme', 'Café ☕');
INSERT INTO public.notes VALUES (2, 'acme', 'Second');
INSERT INTO public.toolspec_approvals VALUES ('club', 'c0e21b78e6a1d104d0a7bdfa135bc8f496042babafff8479c09ff4715e792d91', '2026-12-31 11:21:44.998869+00');
INSERT INTO public.toolspec_audit VALUES (1, 'club', '1228d186db07a40c06408110e9d36798', true, '2026-12-31 11:11:43.671+00', '7d1f2dbdca14a100', 'add_note', 'ann', '{"org": "acme", "roles": ["agent"]}', '{"text": "Caf\u00e9 \u2615"}', 'ok');
INSERT INTO public.toolspec_audit VALUES (2, 'club', '2932943ec3832bfb8a6ed0b3b46adcb1', true, '2026-12-31 11:11:44.886+00', '29cf4678076815c6', 'add_note', 'ann', '{"org": "acme", "roles": ["agent"]}', '{"text": "Second"}', 'ok');
INSERT INTO public.toolspec_audit VALUES (3, 'club', 'a4e4b15ea0022a5c485084123e8a1c87', true, '2026-12-31 11:11:44.931+00', '561ed744d8b72fec', 'add_note', 'ann', '{"org": "acme", "roles": ["agent"]}', '{"text": "Third"}', 'rate_limited');
INSERT INTO public.toolspec_audit VALUES (4, 'club', 'b9b66e912e28b42f1bda33e7758027e6', true, '2026-12-31 11:11:44.986+00', '2edc9063a8125294', 'add_note', NULL, '{}', '{"text": "Nobody"}', 'unauthenticated');
INSERT INTO public.toolspec_audit VALUES (5, 'club', 'aae220f277f0ddd8e9c7f5ef09f03397', true, '2026-12-31 11:11:44.995+00', '4a4b7df735111cb5', 'delete_note', 'ann', '{"org": "acme", "roles": ["agent"]}', '{"id": 1}', 'confirmation_required');
INSERT INTO public.toolspec_rates VALUES ('club', 'add_note', 'ann', '2026-12-31 11:11:44.443418+00', 2);
INSERT INTO public.toolspec_tables VALUES ('toolspec_approvals', 'toolspec:store', 1, '{"columns": {"spec": {"kind": "text", "nullable": false}, "binding": {"kind": "text", "nullable": false}, "expires_at": {"kind": "date-time", "nullable": false}}, "rules": {"toolspec_approvals_by_expiry": {"kind": "index", "columns": ["expires_at"], "unique": false}}, "key": ["spec", "binding"], "numbered": false}');
INSERT INTO public.toolspec_tables VALUES ('toolspec_audit', 'toolspec:store', 1, '{"columns": {"id": {"kind": "integer", "nullable": false}, "spec": {"kind": "text", "nullable": false}, "call_id": {"kind": "text", "nullable": false}, "is_end": {"kind": "boolean", "nullable": false}, "called_at": {"kind": "date-time", "nullable": false}, "request_id": {"kind": "text", "nullable": false}, "tool": {"kind": "text", "nullable": false}, "caller": {"kind": "text", "nullable": true}, "caller_values": {"kind": "text", "nullable": false}, "arguments": {"kind": "text", "nullable": false}, "outcome": {"kind": "text", "nullable": false}}, "rules": {"toolspec_audit_once": {"kind": "unique", "columns": ["call_id", "is_end"]}}, "key": ["id"], "numbered": true}');
INSERT INTO public.toolspec_tables VALUES ('toolspec_rates', 'toolspec:store', 1, '{"columns": {"spec": {"kind": "text", "nullable": false}, "tool": {"kind": "text", "nullable": false}, "caller": {"kind": "text", "nullable": false}, "since": {"kind": "date-time", "nullable": false}, "calls": {"kind": "integer", "nullable": false}}, "rules": {}, "key": ["spec", "tool", "caller"], "numbered": false}');
INSERT INTO public.toolspec_tables VALUES ('notes', 'club', 1, '{"columns": {"id": {"kind": "integer", "nullable": false}, "org": {"kind": "text", "nullable": false}, "text": {"kind": "text", "nullable": false}}, "rules": {"ix_notes__org__id": {"kind": "index", "columns": ["org", "id"], "unique": false}}, "key": ["id"], "numbered": true, "owner": "org", "owner_value": "org"}');
SELECT pg_catalog.setval('public.notes_id_seq', 2, true);
SELECT pg_catalog.setval('public.toolspec_audit_id_seq', 5, true);
ALTER TABLE ONLY public.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.toolspec_approvals
    ADD CONSTRAINT toolspec_approvals_pkey PRIMARY KEY (spec, binding);
ALTER TABLE ONLY public.toolspec_audit
    ADD CONSTRAINT toolspec_audit_once UNIQUE (call_id, is_end);
ALTER TABLE ONLY public.toolspec_audit
    ADD CONSTRAINT toolspec_audit_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.toolspec_rates
    ADD CONSTRAINT toolspec_rates_pkey PRIMARY KEY (spec, tool, caller);
ALTER TABLE ONLY public.toolspec_tables
    ADD CONSTRAINT toolspec_tables_pkey PRIMARY KEY (name);
CREATE INDEX ix_notes__org__id ON public.notes USING btree (org, id);
CREATE INDEX toolspec_approvals_by_expiry ON public.toolspec_approvals USING btree (expires_at);
CREATE TRIGGER toolspec_audit_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.toolspec_audit FOR EACH STATEMENT EXECUTE FUNCTION public.toolspec_audit_refuse();
