SELECT pg_catalog.set_config('search_path', '', false);
CREATE FUNCTION public.toolspec_audit_refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN RAISE EXCEPTION 'toolspec_audit is append-only'; END $$;
CREATE TABLE public.comments (
    id bigint NOT NULL,
    ticket_id bigint NOT NULL,
    author text NOT NULL COLLATE pg_catalog."C",
    text character varying(10000) NOT NULL COLLATE pg_catalog."C",
    written_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.comments_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.comments_id_seq OWNED BY public.comments.id;
CREATE TABLE public.tags (
    id bigint NOT NULL,
    ticket_id bigint NOT NULL,
    name character varying(30) NOT NULL COLLATE pg_catalog."C"
);
CREATE SEQUENCE public.tags_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tags_id_seq OWNED BY public.tags.id;
CREATE TABLE public.things (
    id uuid NOT NULL,
    "user" text NOT NULL COLLATE pg_catalog."C",
    name character varying(40) NOT NULL COLLATE pg_catalog."C",
    size text NOT NULL COLLATE pg_catalog."C",
    count bigint NOT NULL,
    ratio double precision,
    price numeric(15,2),
    done boolean NOT NULL,
    day date,
    at timestamp with time zone,
    tags jsonb NOT NULL,
    extra jsonb,
    data bytea,
    made_at timestamp with time zone NOT NULL,
    CONSTRAINT ck_things__count__minimum CHECK ((count >= 0))
);
CREATE TABLE public.tickets (
    id bigint NOT NULL,
    org_id text NOT NULL COLLATE pg_catalog."C",
    subject character varying(200) NOT NULL COLLATE pg_catalog."C",
    details character varying(10000) COLLATE pg_catalog."C",
    priority text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    reporter text NOT NULL COLLATE pg_catalog."C",
    assignee character varying(255) COLLATE pg_catalog."C",
    opened_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.tickets_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tickets_id_seq OWNED BY public.tickets.id;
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
ALTER TABLE ONLY public.comments ALTER COLUMN id SET DEFAULT nextval('public.comments_id_seq'::regclass);
ALTER TABLE ONLY public.tags ALTER COLUMN id SET DEFAULT nextval('public.tags_id_seq'::regclass);
ALTER TABLE ONLY public.tickets ALTER COLUMN id SET DEFAULT nextval('public.tickets_id_seq'::regclass);
ALTER TABLE ONLY public.toolspec_audit ALTER COLUMN id SET DEFAULT nextval('public.toolspec_audit_id_seq'::regclass);
INSERT INTO public.comments VALUES (1, 1, 'bob', 'On it', '2026-12-31 11:18:09.236675+00');
INSERT INTO public.tags VALUES (1, 1, 'kitchen');
INSERT INTO public.things VALUES ('5afc8567-efb8-4d56-bf00-56130a5763e3', 'ann', 'Größe 🛒', 'small', 9007199254740993, 0.1, 1234567890123.45, true, '2031-03-09', '2031-03-09 07:00:00.123456+00', '["a", "é"]', '{"a": [1, null]}', '\x00ff', '2026-12-31 11:18:09.598925+00');
INSERT INTO public.things VALUES ('d006bd83-cbc5-4ccf-b106-059277e09245', 'ann', 'bare', 'small', 0, NULL, NULL, false, NULL, '2031-03-09 10:00:00+00', '[]', NULL, NULL, '2026-12-31 11:18:09.607764+00');
INSERT INTO public.things VALUES ('0f9dc908-2b4b-4e0b-af66-033db49d4686', 'bob', 'bare', 'small', 0, NULL, NULL, false, NULL, NULL, '[]', NULL, NULL, '2026-12-31 11:18:09.614349+00');
INSERT INTO public.tickets VALUES (2, 'other', 'Their own', NULL, 'normal', 'open', 'eve', NULL, '2026-12-31 11:18:09.168596+00', '2026-12-31 11:18:09.168609+00');
INSERT INTO public.tickets VALUES (3, 'acme', 'No tea', NULL, 'normal', 'open', 'bob', NULL, '2026-12-31 11:18:09.181078+00', '2026-12-31 11:18:09.181096+00');
INSERT INTO public.tickets VALUES (1, 'acme', 'No coffee ☕', 'It''s empty', 'urgent', 'assigned', 'ann', 'bob', '2026-12-31 11:18:09.152313+00', '2026-12-31 11:18:09.262555+00');
INSERT INTO public.toolspec_approvals VALUES ('helpdesk', '78165dcaac8b8e4ea683fc25e7d6f86c1354202e56886853558d41a8c75f01ee', '2126-12-07 11:18:09.44208+00');
INSERT INTO public.toolspec_audit VALUES (1, 'helpdesk', '07a3d71c9742f204bc28228dd9fd494e', true, '2026-12-31 11:18:08.78+00', '35f904fec572cb98', 'open_ticket', 'ann', '{"org": "acme", "roles": ["admin"]}', '{"subject": "No coffee \u2615", "details": "It''s empty", "priority": "urgent"}', 'ok');
INSERT INTO public.toolspec_audit VALUES (2, 'helpdesk', '83687eacbd513fbd5722a874b76a721d', true, '2026-12-31 11:18:09.161+00', '457f4914d361f5da', 'open_ticket', 'eve', '{"org": "other", "roles": ["reporter"]}', '{"subject": "Their own"}', 'ok');
INSERT INTO public.toolspec_audit VALUES (3, 'helpdesk', '882ebe8fb78ceac4127bdc1336f7c887', true, '2026-12-31 11:18:09.17+00', '571da1236877657f', 'open_ticket', 'bob', '{"org": "acme", "roles": ["agent"]}', '{"subject": "No tea"}', 'ok');
INSERT INTO public.toolspec_audit VALUES (4, 'helpdesk', '24005f2214d8c7e840ccf8d115744216', true, '2026-12-31 11:18:09.193+00', 'c53442f917eca139', 'open_ticket', 'bob', '{"org": "acme", "roles": ["agent"]}', '{"subject": "Deleted"}', 'ok');
INSERT INTO public.toolspec_audit VALUES (5, 'helpdesk', 'a481620361b844a44a5ea8bcf161a7ca', true, '2026-12-31 11:18:09.217+00', 'fded68948e744a7d', 'delete_ticket', 'ann', '{"org": "acme", "roles": ["admin"]}', '{"id": 4}', 'ok');
INSERT INTO public.toolspec_audit VALUES (6, 'helpdesk', 'ec811c9ccb84771e3f849e3fd1ae41ba', true, '2026-12-31 11:18:09.225+00', '6fd68fc73dfca2f3', 'add_comment', 'bob', '{"org": "acme", "roles": ["agent"]}', '{"id": 1, "text": "On it"}', 'ok');
INSERT INTO public.toolspec_audit VALUES (7, 'helpdesk', '5787b9c28c8e5fc475c1b872f01d73b0', true, '2026-12-31 11:18:09.24+00', '3359e5d7da85d312', 'tag_ticket', 'bob', '{"org": "acme", "roles": ["agent"]}', '{"id": 1, "tag": "kitchen"}', 'ok');
INSERT INTO public.toolspec_audit VALUES (8, 'helpdesk', '215bd50c0f162686963f2dcedb7b4c2e', true, '2026-12-31 11:18:09.251+00', '879cdd67b05b34a4', 'assign_ticket', 'bob', '{"org": "acme", "roles": ["agent"]}', '{"id": 1, "assignee": "bob"}', 'ok');
INSERT INTO public.toolspec_audit VALUES (9, 'helpdesk', '4730e1ea80a7bc4b697a10234446c914', true, '2026-12-31 11:18:09.269+00', '6f46d9c9ed9cd209', 'get_ticket', 'eve', '{"org": "other", "roles": ["reporter"]}', '{"id": 1}', 'not_found');
INSERT INTO public.toolspec_audit VALUES (10, 'helpdesk', 'f26252b885af881d7007ce195a202ed4', true, '2026-12-31 11:18:09.284+00', 'c4d119ca776d0685', 'close_resolved', 'eve', '{"org": "other", "roles": ["reporter"]}', '{}', 'forbidden');
INSERT INTO public.toolspec_audit VALUES (11, 'helpdesk', 'e1d98d6c2ece9ee32ff5da25b0e295e1', true, '2026-12-31 11:18:09.441+00', 'c5c3785a01cb98c5', 'delete_ticket', 'ann', '{"org": "acme", "roles": ["admin"]}', '{"id": 3}', 'confirmation_required');
INSERT INTO public.toolspec_audit VALUES (12, 'helpdesk', '433e665ea84e17ea130bbbd2dcc983c0', true, '2026-12-31 11:18:09.459+00', '1430f09dbfeca4fa', 'list_tickets', 'ann', '{"org": "acme", "roles": ["admin"]}', '{}', 'ok');
INSERT INTO public.toolspec_audit VALUES (13, 'helpdesk', '2e70803ef3ea1933e3461752e696bb2c', true, '2026-12-31 11:18:09.468+00', 'e69e0cdd9b92b163', 'get_ticket', 'ann', '{"org": "acme", "roles": ["admin"]}', '{"id": 1}', 'ok');
INSERT INTO public.toolspec_audit VALUES (14, 'helpdesk', 'd63040ec2c01a9ae5010410b6552db01', true, '2026-12-31 11:18:09.476+00', '8d4cb21cbbb286cd', 'list_tickets', 'eve', '{"org": "other", "roles": ["reporter"]}', '{}', 'ok');
INSERT INTO public.toolspec_audit VALUES (15, 'helpdesk', 'b300e546211e4bd30bedff1f7bd2c2a3', true, '2026-12-31 11:18:09.483+00', 'a278410e8302dab8', 'count_by_assignee', 'bob', '{"org": "acme", "roles": ["agent"]}', '{}', 'ok');
INSERT INTO public.toolspec_rates VALUES ('helpdesk', 'open_ticket', 'ann', '2120-01-01 00:00:00+00', 1);
INSERT INTO public.toolspec_rates VALUES ('helpdesk', 'open_ticket', 'bob', '2120-01-01 00:00:00+00', 2);
INSERT INTO public.toolspec_rates VALUES ('helpdesk', 'open_ticket', 'eve', '2120-01-01 00:00:00+00', 30);
INSERT INTO public.toolspec_tables VALUES ('toolspec_approvals', 'toolspec:store', 1, '{"columns": {"spec": {"kind": "text", "nullable": false}, "binding": {"kind": "text", "nullable": false}, "expires_at": {"kind": "date-time", "nullable": false}}, "rules": {"toolspec_approvals_by_expiry": {"kind": "index", "columns": ["expires_at"], "unique": false}}, "key": ["spec", "binding"], "numbered": false}');
INSERT INTO public.toolspec_tables VALUES ('toolspec_audit', 'toolspec:store', 1, '{"columns": {"id": {"kind": "integer", "nullable": false}, "spec": {"kind": "text", "nullable": false}, "call_id": {"kind": "text", "nullable": false}, "is_end": {"kind": "boolean", "nullable": false}, "called_at": {"kind": "date-time", "nullable": false}, "request_id": {"kind": "text", "nullable": false}, "tool": {"kind": "text", "nullable": false}, "caller": {"kind": "text", "nullable": true}, "caller_values": {"kind": "text", "nullable": false}, "arguments": {"kind": "text", "nullable": false}, "outcome": {"kind": "text", "nullable": false}}, "rules": {"toolspec_audit_once": {"kind": "unique", "columns": ["call_id", "is_end"]}}, "key": ["id"], "numbered": true}');
INSERT INTO public.toolspec_tables VALUES ('toolspec_rates', 'toolspec:store', 1, '{"columns": {"spec": {"kind": "text", "nullable": false}, "tool": {"kind": "text", "nullable": false}, "caller": {"kind": "text", "nullable": false}, "since": {"kind": "date-time", "nullable": false}, "calls": {"kind": "integer", "nullable": false}}, "rules": {}, "key": ["spec", "tool", "caller"], "numbered": false}');
INSERT INTO public.toolspec_tables VALUES ('tickets', 'helpdesk', 1, '{"columns": {"id": {"kind": "integer", "nullable": false}, "org_id": {"kind": "text", "nullable": false}, "subject": {"kind": "text", "length": 200, "nullable": false}, "details": {"kind": "text", "length": 10000, "nullable": true}, "priority": {"kind": "text", "nullable": false, "default": "normal", "enum": ["low", "normal", "urgent"]}, "status": {"kind": "text", "nullable": false, "default": "open", "enum": ["open", "assigned", "resolved", "closed"]}, "reporter": {"kind": "text", "nullable": false}, "assignee": {"kind": "text", "length": 255, "nullable": true}, "opened_at": {"kind": "date-time", "nullable": false}, "updated_at": {"kind": "date-time", "nullable": false}}, "rules": {"ix_tickets__org_id__id": {"kind": "index", "columns": ["org_id", "id"], "unique": false}}, "key": ["id"], "numbered": true, "owner": "org_id", "owner_value": "org"}');
INSERT INTO public.toolspec_tables VALUES ('comments', 'helpdesk', 1, '{"columns": {"id": {"kind": "integer", "nullable": false}, "ticket_id": {"kind": "integer", "nullable": false}, "author": {"kind": "text", "nullable": false}, "text": {"kind": "text", "length": 10000, "nullable": false}, "written_at": {"kind": "date-time", "nullable": false}}, "rules": {"fk_comments__ticket_id": {"kind": "foreign key", "columns": ["ticket_id"], "table": "tickets", "on_delete": "CASCADE"}, "ix_comments__ticket_id__id": {"kind": "index", "columns": ["ticket_id", "id"], "unique": false}}, "key": ["id"], "numbered": true, "parent": "ticket_id"}');
INSERT INTO public.toolspec_tables VALUES ('tags', 'helpdesk', 1, '{"columns": {"id": {"kind": "integer", "nullable": false}, "ticket_id": {"kind": "integer", "nullable": false}, "name": {"kind": "text", "length": 30, "nullable": false}}, "rules": {"fk_tags__ticket_id": {"kind": "foreign key", "columns": ["ticket_id"], "table": "tickets", "on_delete": "CASCADE"}, "ix_tags__ticket_id__id": {"kind": "index", "columns": ["ticket_id", "id"], "unique": false}, "uq_tags__ticket_id__name": {"kind": "unique", "columns": ["ticket_id", "name"]}}, "key": ["id"], "numbered": true, "parent": "ticket_id"}');
INSERT INTO public.toolspec_tables VALUES ('things', 'kinds', 1, '{"columns": {"id": {"kind": "uuid", "nullable": false}, "user": {"kind": "text", "nullable": false}, "name": {"kind": "text", "length": 40, "nullable": false}, "size": {"kind": "text", "nullable": false, "default": "small", "enum": ["small", "large"]}, "count": {"kind": "integer", "nullable": false, "default": 0}, "ratio": {"kind": "number", "nullable": true}, "price": {"kind": "decimal", "scale": 2, "nullable": true}, "done": {"kind": "boolean", "nullable": false, "default": false}, "day": {"kind": "date", "nullable": true}, "at": {"kind": "date-time", "nullable": true}, "tags": {"kind": "array", "nullable": false, "default": [], "items": {"type": "string"}}, "extra": {"kind": "object", "nullable": true}, "data": {"kind": "binary", "nullable": true}, "made_at": {"kind": "date-time", "nullable": false}}, "rules": {"ck_things__count__minimum": {"kind": "check", "columns": ["count"], "condition": "count >= 0"}, "ix_things__user__made_at__id": {"kind": "index", "columns": ["user", "made_at", "id"], "unique": false}, "uq_things__user__name": {"kind": "unique", "columns": ["user", "name"]}}, "key": ["id"], "numbered": false, "owner": "user"}');
SELECT pg_catalog.setval('public.comments_id_seq', 1, true);
SELECT pg_catalog.setval('public.tags_id_seq', 1, true);
SELECT pg_catalog.setval('public.tickets_id_seq', 4, true);
SELECT pg_catalog.setval('public.toolspec_audit_id_seq', 15, true);
ALTER TABLE ONLY public.comments
    ADD CONSTRAINT comments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.things
    ADD CONSTRAINT things_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tickets
    ADD CONSTRAINT tickets_pkey PRIMARY KEY (id);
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
ALTER TABLE ONLY public.tags
    ADD CONSTRAINT uq_tags__ticket_id__name UNIQUE (ticket_id, name);
ALTER TABLE ONLY public.things
    ADD CONSTRAINT uq_things__user__name UNIQUE ("user", name);
CREATE INDEX ix_comments__ticket_id__id ON public.comments USING btree (ticket_id, id);
CREATE INDEX ix_tags__ticket_id__id ON public.tags USING btree (ticket_id, id);
CREATE INDEX ix_things__user__made_at__id ON public.things USING btree ("user", made_at, id);
CREATE INDEX ix_tickets__org_id__id ON public.tickets USING btree (org_id, id);
CREATE INDEX toolspec_approvals_by_expiry ON public.toolspec_approvals USING btree (expires_at);
CREATE TRIGGER toolspec_audit_append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.toolspec_audit FOR EACH STATEMENT EXECUTE FUNCTION public.toolspec_audit_refuse();
ALTER TABLE ONLY public.comments
    ADD CONSTRAINT fk_comments__ticket_id FOREIGN KEY (ticket_id) REFERENCES public.tickets(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.tags
    ADD CONSTRAINT fk_tags__ticket_id FOREIGN KEY (ticket_id) REFERENCES public.tickets(id) ON DELETE CASCADE;
