spec: 1
name: store
caller: {roles: roles}
database: {dialect: mysql, external: true, name: office}
tables:
  notes:
    owner: author
    columns:
      id: {type: integer, sql_type: int unsigned, key: true, has_default: true}
      author: {type: string, sql_type: varchar(20)}
      title: {type: string, sql_type: varchar(60)}
      pinned: {type: boolean, sql_type: tinyint(1), has_default: true}
      urgency: {type: string, enum: [low, high, at once], sql_type: enum, has_default: true}
      score: {type: number, sql_type: float, nullable: true}
      price: {type: decimal, sql_type: "decimal(30,2)", nullable: true}
      done_at: {type: string, sql_type: datetime, nullable: true}
      above: {type: integer, sql_type: int unsigned, nullable: true, references: notes, on_delete: cascade}
      secret: {type: string, sql_type: varchar(20), nullable: true, hidden: true}
    unique: [[author, title]]
  comments:
    parent: note_id
    columns:
      id: {type: string, sql_type: char(36), key: true, has_default: true}
      note_id: {type: integer, sql_type: int unsigned, references: notes, on_delete: cascade}
      text: {type: string, sql_type: text, nullable: true}
  votes:
    parent: comment
    columns:
      comment: {type: string, sql_type: char(36), key: true, references: comments, on_delete: cascade}
  members:
    name: Members
    access:
      read: team IN (SELECT team FROM Members WHERE `user` = :caller.id) OR role IN (:caller.roles)
      write: team IN (SELECT team FROM Members WHERE `user` = :caller.id AND role = 'admin')
    columns:
      team: {type: integer, sql_type: int, key: true}
      user: {type: string, sql_type: varchar(20), key: true}
      role: {type: string, sql_type: varchar(10), nullable: true}
  visits:
    shared: true
    columns:
      id: {type: integer, sql_type: int, key: true}
      day: {type: string, format: text, sql_type: date}
      flag: {type: string, format: text, sql_type: tinyint(1), nullable: true}
      extra: {sql_type: json, nullable: true}
tools:
  list_notes:
    description: The caller's notes.
    input: {properties: {text: {type: string}, limit: {type: integer, minimum: 1, default: 20}}}
    list:
      table: notes
      search: {text: $input.text, in: [title], typos: 1}
      order: [price]
      page: {limit: $input.limit}
  page_notes:
    description: The caller's notes, a page at a time.
    paged: true
    sql: SELECT n.id, c.id FROM notes n LEFT JOIN comments c ON c.note_id = n.id ORDER BY n.score DESC, urgency
  page_users:
    description: Rows with no key, a page at a time.
    paged: true
    all_rows: true
    sql: SELECT m.user FROM (SELECT `user` FROM Members) AS m ORDER BY 1
  add_note:
    description: Add a note.
    input:
      properties: {title: notes.title, urgency: notes.urgency, price: notes.price, above: notes.above, done_at: notes.done_at}
      required: [title]
    create:
      table: notes
      set: {title: $input.title, urgency: $input.urgency, price: $input.price, above: $input.above, done_at: $input.done_at}
  finish_note:
    description: Finish a note that is not pinned.
    input: {properties: {id: notes.id, title: notes.title}, required: [id]}
    update:
      table: notes
      where: {id: $input.id}
      require: {pinned: false, else: It is pinned}
      set: {title: $input.title, done_at: $now, pinned: $toggle}
  delete_note:
    description: Delete a note, and those below it.
    input: {properties: {id: notes.id}, required: [id]}
    delete: {table: notes, where: {id: $input.id}}
  add_comment:
    description: Comment on a note.
    input: {properties: {note_id: notes.id, text: comments.text}, required: [note_id]}
    create: {table: comments, set: {note_id: $input.note_id, text: $input.text}}
  list_members:
    description: The members of the caller's teams.
    sql: SELECT team, `user` FROM office.Members ORDER BY office.Members.team, `user`
  add_member:
    description: Add a member to a team.
    sql: INSERT INTO Members (team, `user`, role) VALUES (:team, :name, "guest") RETURNING team, role
  move_member:
    description: Move a member to another team.
    sql: UPDATE Members SET team = team + :by WHERE `user` = :name RETURNING team
  figures:
    description: Values in MySQL's own syntax.
    sql:
      rows: one
      query: |
        SELECT sum(pinned) AS pinned, 7 / 2 AS half, 7 DIV 2 AS whole, # A comment, with a ' and a :name
          group_concat(id ORDER BY id SEPARATOR '\t') AS ids, IF(count(*) > :least, "many", 0) AS amount,
          DATE '2030-01-31' + INTERVAL 1 MONTH AS day, date_add(DATE '2030-01-31', INTERVAL :least HOUR) AS moment,
          timestampdiff(DAY, '2030-01-01', '2030-01-03') AS days, json_object('a', 1) AS data, '100%s' AS sign
        FROM notes WHERE id IN (:ids)
  visits:
    description: Every visit.
    sql: SELECT day, flag, extra FROM visits
  forget_visits:
    description: Delete every visit.
    sql: DELETE FROM visits
  slow:
    description: A query that takes its time.
    timeout: 0.3
    input: {properties: {seconds: {type: number}}, required: [seconds]}
    sql: SELECT count(*) AS n FROM notes WHERE sleep(:seconds) = 0
  ask:
    description: Answer a question.
    query: {max_rows: 2}
  through_objects:
    description: Add a note and a comment, and change the note.
    input: {properties: {title: notes.title}, required: [title]}
    output: {type: object}
    handler: office_handlers:through_objects
