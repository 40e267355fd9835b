BEGIN TRANSACTION;
CREATE TABLE notes (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	org TEXT NOT NULL, 
	text TEXT NOT NULL
);
INSERT INTO "notes" VALUES(1,'acme','Café ☕');
INSERT INTO "notes" VALUES(2,'acme','Second');
CREATE TABLE toolspec_approvals (
	spec TEXT NOT NULL, 
	binding TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	PRIMARY KEY (spec, binding)
);
INSERT INTO "toolspec_approvals" VALUES('club','c0e21b78e6a1d104d0a7bdfa135bc8f496042babafff8479c09ff4715e792d91','2026-12-31 11:21:40.529553');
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
INSERT INTO "toolspec_audit" VALUES(1,'club','cf9e2d44f09bcf126cacc56acb803954',1,'2026-12-31 11:11:38.257000','2ce93ed5c5bf7d58','add_note','ann','{"org": "acme", "roles": ["agent"]}','{"text": "Caf\u00e9 \u2615"}','ok');
INSERT INTO "toolspec_audit" VALUES(2,'club','3a13511bb6e667477510c7b906d4bd53',1,'2026-12-31 11:11:40.443000','38191955205a8872','add_note','ann','{"org": "acme", "roles": ["agent"]}','{"text": "Second"}','ok');
INSERT INTO "toolspec_audit" VALUES(3,'club','74349666cbe35c03755b523a7ebe8b1e',1,'2026-12-31 11:11:40.491000','2b1096a2c9747bde','add_note','ann','{"org": "acme", "roles": ["agent"]}','{"text": "Third"}','rate_limited');
INSERT INTO "toolspec_audit" VALUES(4,'club','202765f89f8aefb52b3415e853c37df7',1,'2026-12-31 11:11:40.518000','855c39c0d8e23c9b','add_note',NULL,'{}','{"text": "Nobody"}','unauthenticated');
INSERT INTO "toolspec_audit" VALUES(5,'club','711862ae3c9a4078b30eb55150564a52',1,'2026-12-31 11:11:40.528000','0c7d43741a8ee25f','delete_note','ann','{"org": "acme", "roles": ["agent"]}','{"id": 1}','confirmation_required');
CREATE TABLE toolspec_rates (
	spec TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	caller TEXT NOT NULL, 
	since DATETIME NOT NULL, 
	calls INTEGER NOT NULL, 
	PRIMARY KEY (spec, tool, caller)
);
INSERT INTO "toolspec_rates" VALUES('club','add_note','ann','2026-12-31 11:11:40.269807',2);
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
INSERT INTO "toolspec_tables" VALUES('notes','club',1,'{"columns": {"id": {"kind": "integer", "nullable": false}, "org": {"kind": "text", "nullable": false}, "text": {"kind": "text", "nullable": false}}, "rules": {"ix_notes__org__id": {"kind": "index", "columns": ["org", "id"], "unique": false}}, "key": ["id"], "numbered": true, "owner": "org", "owner_value": "org"}');
CREATE INDEX toolspec_approvals_by_expiry ON toolspec_approvals (expires_at);
CREATE TRIGGER toolspec_audit_no_update BEFORE UPDATE ON toolspec_audit BEGIN SELECT RAISE(ABORT, 'toolspec_audit is append-only'); END;
CREATE TRIGGER toolspec_audit_no_delete BEFORE DELETE ON toolspec_audit BEGIN SELECT RAISE(ABORT, 'toolspec_audit is append-only'); END;
CREATE INDEX ix_notes__org__id ON notes (org, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('notes',2);
INSERT INTO "sqlite_sequence" VALUES('toolspec_audit',5);
COMMIT;
