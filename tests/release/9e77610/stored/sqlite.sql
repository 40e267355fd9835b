BEGIN TRANSACTION;
CREATE TABLE comments (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	ticket_id INTEGER NOT NULL, 
	author TEXT NOT NULL, 
	text VARCHAR(10000) NOT NULL, 
	written_at DATETIME NOT NULL, 
	CONSTRAINT fk_comments__ticket_id FOREIGN KEY(ticket_id) REFERENCES tickets (id) ON DELETE CASCADE
);
INSERT INTO "comments" VALUES(1,1,'bob','On it','2026-12-31 11:18:05.594935');
CREATE TABLE tags (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	ticket_id INTEGER NOT NULL, 
	name VARCHAR(30) NOT NULL, 
	CONSTRAINT uq_tags__ticket_id__name UNIQUE (ticket_id, name), 
	CONSTRAINT fk_tags__ticket_id FOREIGN KEY(ticket_id) REFERENCES tickets (id) ON DELETE CASCADE
);
INSERT INTO "tags" VALUES(1,1,'kitchen');
CREATE TABLE things (
	id CHAR(32) NOT NULL, 
	user TEXT NOT NULL, 
	name VARCHAR(40) NOT NULL, 
	size TEXT NOT NULL, 
	count INTEGER NOT NULL, 
	ratio DOUBLE, 
	price NUMERIC(15, 2), 
	done BOOLEAN NOT NULL, 
	day DATE, 
	at DATETIME, 
	tags JSON NOT NULL, 
	extra JSON, 
	data BLOB, 
	made_at DATETIME NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT uq_things__user__name UNIQUE (user, name), 
	CONSTRAINT ck_things__count__minimum CHECK (count >= 0)
);
INSERT INTO "things" VALUES('7dfd53a6663c48aa84270832bef98d36','ann','Größe 🛒','small',9007199254740993,0.1,1234567890123.45,1,'2031-03-09','2031-03-09 07:00:00.123456','["a", "\u00e9"]','{"a": [1, null]}',X'00FF','2026-12-31 11:18:06.191629');
INSERT INTO "things" VALUES('f11a6a467ab74ab1a16d807393758df3','ann','bare','small',0,NULL,NULL,0,NULL,'2031-03-09 10:00:00.000000','[]',NULL,NULL,'2026-12-31 11:18:06.212902');
INSERT INTO "things" VALUES('cd7df3a7e359467eb30be7575eb84acb','bob','bare','small',0,NULL,NULL,0,NULL,NULL,'[]',NULL,NULL,'2026-12-31 11:18:06.224182');
CREATE TABLE tickets (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	org_id TEXT NOT NULL, 
	subject VARCHAR(200) NOT NULL, 
	details VARCHAR(10000), 
	priority TEXT NOT NULL, 
	status TEXT NOT NULL, 
	reporter TEXT NOT NULL, 
	assignee VARCHAR(255), 
	opened_at DATETIME NOT NULL, 
	updated_at DATETIME NOT NULL
);
INSERT INTO "tickets" VALUES(1,'acme','No coffee ☕','It''s empty','urgent','assigned','ann','bob','2026-12-31 11:18:05.428927','2026-12-31 11:18:05.655238');
INSERT INTO "tickets" VALUES(2,'other','Their own',NULL,'normal','open','eve',NULL,'2026-12-31 11:18:05.479829','2026-12-31 11:18:05.479855');
INSERT INTO "tickets" VALUES(3,'acme','No tea',NULL,'normal','open','bob',NULL,'2026-12-31 11:18:05.512700','2026-12-31 11:18:05.512719');
CREATE TABLE toolspec_approvals (
	spec TEXT NOT NULL, 
	binding TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (spec, binding)
);
INSERT INTO "toolspec_approvals" VALUES('helpdesk','78165dcaac8b8e4ea683fc25e7d6f86c1354202e56886853558d41a8c75f01ee','2126-12-07 11:18:05.969017');
CREATE TABLE toolspec_audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	spec TEXT NOT NULL, 
	call_id TEXT NOT NULL, 
	is_end BOOLEAN NOT NULL, 
	called_at DATETIME NOT NULL, 
	request_id TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	caller TEXT, 
	caller_values TEXT NOT NULL, 
	arguments TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	CONSTRAINT toolspec_audit_once UNIQUE (call_id, is_end)
);
INSERT INTO "toolspec_audit" VALUES(1,'helpdesk','2dcf28f72562a75ea5e92921930d508a',1,'2026-12-31 11:18:04.702000','c71d2e2eba84b91d','open_ticket','ann','{"org": "acme", "roles": ["admin"]}','{"subject": "No coffee \u2615", "details": "It''s empty", "priority": "urgent"}','ok');
INSERT INTO "toolspec_audit" VALUES(2,'helpdesk','45a3dac19b6838eb5c5d34173424043a',1,'2026-12-31 11:18:05.444000','8294254b31b82d12','open_ticket','eve','{"org": "other", "roles": ["reporter"]}','{"subject": "Their own"}','ok');
INSERT INTO "toolspec_audit" VALUES(3,'helpdesk','d879c7c8cd4e376d4a2e1c7607188e72',1,'2026-12-31 11:18:05.493000','985d9aa59b29e798','open_ticket','bob','{"org": "acme", "roles": ["agent"]}','{"subject": "No tea"}','ok');
INSERT INTO "toolspec_audit" VALUES(4,'helpdesk','fc58a867445a63e0c083b6440262a544',1,'2026-12-31 11:18:05.522000','ec366a8d94622cdd','open_ticket','bob','{"org": "acme", "roles": ["agent"]}','{"subject": "Deleted"}','ok');
INSERT INTO "toolspec_audit" VALUES(5,'helpdesk','dc45c98642c2263b90324bb48de3b3e8',1,'2026-12-31 11:18:05.564000','dd3c19bb50c21ba1','delete_ticket','ann','{"org": "acme", "roles": ["admin"]}','{"id": 4}','ok');
INSERT INTO "toolspec_audit" VALUES(6,'helpdesk','61239eaec981356f5a50248692683e28',1,'2026-12-31 11:18:05.588000','5ec962343440e703','add_comment','bob','{"org": "acme", "roles": ["agent"]}','{"id": 1, "text": "On it"}','ok');
INSERT INTO "toolspec_audit" VALUES(7,'helpdesk','abaab8c6dcf96e3edf86c497c857c945',1,'2026-12-31 11:18:05.615000','8453a7008a21e92a','tag_ticket','bob','{"org": "acme", "roles": ["agent"]}','{"id": 1, "tag": "kitchen"}','ok');
INSERT INTO "toolspec_audit" VALUES(8,'helpdesk','b5a6eec77faf504de7fc475af7a28e16',1,'2026-12-31 11:18:05.636000','8977753dbd7000d8','assign_ticket','bob','{"org": "acme", "roles": ["agent"]}','{"id": 1, "assignee": "bob"}','ok');
INSERT INTO "toolspec_audit" VALUES(9,'helpdesk','a1a640d1d7dcde3f1d629fbe34a393a8',1,'2026-12-31 11:18:05.668000','0b867471f116419e','get_ticket','eve','{"org": "other", "roles": ["reporter"]}','{"id": 1}','not_found');
INSERT INTO "toolspec_audit" VALUES(10,'helpdesk','d747132659e85d99b1a4203393c20552',1,'2026-12-31 11:18:05.696000','ce73b9e68f8a6dba','close_resolved','eve','{"org": "other", "roles": ["reporter"]}','{}','forbidden');
INSERT INTO "toolspec_audit" VALUES(11,'helpdesk','0793c4b4cd6f143576b8bcdb891932ca',1,'2026-12-31 11:18:05.968000','587530c2bbc476c9','delete_ticket','ann','{"org": "acme", "roles": ["admin"]}','{"id": 3}','confirmation_required');
INSERT INTO "toolspec_audit" VALUES(12,'helpdesk','5c84d47ff5ec417abc921c76e26d6e30',1,'2026-12-31 11:18:05.992000','11dfff4f5ab1ae15','list_tickets','ann','{"org": "acme", "roles": ["admin"]}','{}','ok');
INSERT INTO "toolspec_audit" VALUES(13,'helpdesk','b5fa3004e80795882e129072184370c5',1,'2026-12-31 11:18:06.012000','7d0d7ac49d3b7040','get_ticket','ann','{"org": "acme", "roles": ["admin"]}','{"id": 1}','ok');
INSERT INTO "toolspec_audit" VALUES(14,'helpdesk','5f8ab9be8e1022f09952147b0baddec5',1,'2026-12-31 11:18:06.032000','963635f846bac22d','list_tickets','eve','{"org": "other", "roles": ["reporter"]}','{}','ok');
INSERT INTO "toolspec_audit" VALUES(15,'helpdesk','7169470b2d91f1cffd5b47d8cb6a4f51',1,'2026-12-31 11:18:06.048000','b0135769dfd3f7f0','count_by_assignee','bob','{"org": "acme", "roles": ["agent"]}','{}','ok');
CREATE TABLE toolspec_rates (
	spec TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	caller TEXT NOT NULL, 
	since DATETIME NOT NULL, 
	calls INTEGER NOT NULL, 
	PRIMARY KEY (spec, tool, caller)
);
INSERT INTO "toolspec_rates" VALUES('helpdesk','open_ticket','ann','2120-01-01 00:00:00.000000',1);
INSERT INTO "toolspec_rates" VALUES('helpdesk','open_ticket','eve','2120-01-01 00:00:00.000000',30);
INSERT INTO "toolspec_rates" VALUES('helpdesk','open_ticket','bob','2120-01-01 00:00:00.000000',2);
CREATE TABLE toolspec_tables (
	name TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	format INTEGER NOT NULL, 
	shape TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "toolspec_tables" VALUES('toolspec_approvals','toolspec:store',1,'{"columns": {"spec": {"kind": "text", "nullable": false}, "binding": {"kind": "text", "nullable": false}, "expires_at": {"kind": "date-time", "nullable": false}}, "rules": {"toolspec_approvals_by_expiry": {"kind": "index", "columns": ["expires_at"], "unique": false}}, "key": ["spec", "binding"], "numbered": false}');
INSERT INTO "toolspec_tables" VALUES('toolspec_audit','toolspec:store',1,'{"columns": {"id": {"kind": "integer", "nullable": false}, "spec": {"kind": "text", "nullable": false}, "call_id": {"kind": "text", "nullable": false}, "is_end": {"kind": "boolean", "nullable": false}, "called_at": {"kind": "date-time", "nullable": false}, "request_id": {"kind": "text", "nullable": false}, "tool": {"kind": "text", "nullable": false}, "caller": {"kind": "text", "nullable": true}, "caller_values": {"kind": "text", "nullable": false}, "arguments": {"kind": "text", "nullable": false}, "outcome": {"kind": "text", "nullable": false}}, "rules": {"toolspec_audit_once": {"kind": "unique", "columns": ["call_id", "is_end"]}}, "key": ["id"], "numbered": true}');
INSERT INTO "toolspec_tables" VALUES('toolspec_rates','toolspec:store',1,'{"columns": {"spec": {"kind": "text", "nullable": false}, "tool": {"kind": "text", "nullable": false}, "caller": {"kind": "text", "nullable": false}, "since": {"kind": "date-time", "nullable": false}, "calls": {"kind": "integer", "nullable": false}}, "rules": {}, "key": ["spec", "tool", "caller"], "numbered": false}');
INSERT INTO "toolspec_tables" VALUES('tickets','helpdesk',1,'{"columns": {"id": {"kind": "integer", "nullable": false}, "org_id": {"kind": "text", "nullable": false}, "subject": {"kind": "text", "length": 200, "nullable": false}, "details": {"kind": "text", "length": 10000, "nullable": true}, "priority": {"kind": "text", "nullable": false, "default": "normal", "enum": ["low", "normal", "urgent"]}, "status": {"kind": "text", "nullable": false, "default": "open", "enum": ["open", "assigned", "resolved", "closed"]}, "reporter": {"kind": "text", "nullable": false}, "assignee": {"kind": "text", "length": 255, "nullable": true}, "opened_at": {"kind": "date-time", "nullable": false}, "updated_at": {"kind": "date-time", "nullable": false}}, "rules": {"ix_tickets__org_id__id": {"kind": "index", "columns": ["org_id", "id"], "unique": false}}, "key": ["id"], "numbered": true, "owner": "org_id", "owner_value": "org"}');
INSERT INTO "toolspec_tables" VALUES('comments','helpdesk',1,'{"columns": {"id": {"kind": "integer", "nullable": false}, "ticket_id": {"kind": "integer", "nullable": false}, "author": {"kind": "text", "nullable": false}, "text": {"kind": "text", "length": 10000, "nullable": false}, "written_at": {"kind": "date-time", "nullable": false}}, "rules": {"fk_comments__ticket_id": {"kind": "foreign key", "columns": ["ticket_id"], "table": "tickets", "on_delete": "CASCADE"}, "ix_comments__ticket_id__id": {"kind": "index", "columns": ["ticket_id", "id"], "unique": false}}, "key": ["id"], "numbered": true, "parent": "ticket_id"}');
INSERT INTO "toolspec_tables" VALUES('tags','helpdesk',1,'{"columns": {"id": {"kind": "integer", "nullable": false}, "ticket_id": {"kind": "integer", "nullable": false}, "name": {"kind": "text", "length": 30, "nullable": false}}, "rules": {"fk_tags__ticket_id": {"kind": "foreign key", "columns": ["ticket_id"], "table": "tickets", "on_delete": "CASCADE"}, "ix_tags__ticket_id__id": {"kind": "index", "columns": ["ticket_id", "id"], "unique": false}, "uq_tags__ticket_id__name": {"kind": "unique", "columns": ["ticket_id", "name"]}}, "key": ["id"], "numbered": true, "parent": "ticket_id"}');
INSERT INTO "toolspec_tables" VALUES('things','kinds',1,'{"columns": {"id": {"kind": "uuid", "nullable": false}, "user": {"kind": "text", "nullable": false}, "name": {"kind": "text", "length": 40, "nullable": false}, "size": {"kind": "text", "nullable": false, "default": "small", "enum": ["small", "large"]}, "count": {"kind": "integer", "nullable": false, "default": 0}, "ratio": {"kind": "number", "nullable": true}, "price": {"kind": "decimal", "scale": 2, "nullable": true}, "done": {"kind": "boolean", "nullable": false, "default": false}, "day": {"kind": "date", "nullable": true}, "at": {"kind": "date-time", "nullable": true}, "tags": {"kind": "array", "nullable": false, "default": [], "items": {"type": "string"}}, "extra": {"kind": "object", "nullable": true}, "data": {"kind": "binary", "nullable": true}, "made_at": {"kind": "date-time", "nullable": false}}, "rules": {"ck_things__count__minimum": {"kind": "check", "columns": ["count"], "condition": "count >= 0"}, "ix_things__user__made_at__id": {"kind": "index", "columns": ["user", "made_at", "id"], "unique": false}, "uq_things__user__name": {"kind": "unique", "columns": ["user", "name"]}}, "key": ["id"], "numbered": false, "owner": "user"}');
CREATE INDEX toolspec_approvals_by_expiry ON toolspec_approvals (expires_at);
CREATE TRIGGER toolspec_audit_no_update BEFORE UPDATE ON toolspec_audit BEGIN SELECT RAISE(ABORT, 'toolspec_audit is append-only'); END;
CREATE TRIGGER toolspec_audit_no_delete BEFORE DELETE ON toolspec_audit BEGIN SELECT RAISE(ABORT, 'toolspec_audit is append-only'); END;
CREATE INDEX ix_tickets__org_id__id ON tickets (org_id, id);
CREATE INDEX ix_comments__ticket_id__id ON comments (ticket_id, id);
CREATE INDEX ix_tags__ticket_id__id ON tags (ticket_id, id);
CREATE INDEX ix_things__user__made_at__id ON things (user, made_at, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('tickets',4);
INSERT INTO "sqlite_sequence" VALUES('toolspec_audit',15);
INSERT INTO "sqlite_sequence" VALUES('comments',1);
INSERT INTO "sqlite_sequence" VALUES('tags',1);
COMMIT;
