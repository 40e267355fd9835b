-- A database with records of format 1. Every later release must open it, so this file never changes.
BEGIN TRANSACTION;
CREATE TABLE entries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	user TEXT NOT NULL,
	text TEXT NOT NULL
);
INSERT INTO "entries" VALUES(1,'ann','kept');
CREATE TABLE toolspec_tables (
	name TEXT NOT NULL,
	spec TEXT NOT NULL,
	format INTEGER NOT NULL,
	shape TEXT NOT NULL,
	PRIMARY KEY (name)
);
INSERT INTO "toolspec_tables" VALUES('entries','diary',1,'{"columns": {"id": {"kind": "integer", "nullable": false}, "user": {"kind": "text", "nullable": false}, "text": {"kind": "text", "nullable": false}}, "rules": {"ix_entries__user__id": {"kind": "index", "columns": ["user", "id"], "unique": false}}, "key": ["id"], "numbered": true, "owner": "user"}');
CREATE INDEX ix_entries__user__id ON entries (user, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('entries',2);
COMMIT;
