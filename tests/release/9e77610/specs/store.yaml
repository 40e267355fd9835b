spec: 1
name: store
identity: user
common:
  properties: {user: {type: string}}
  required: [user]
tables:
  notes:
    owner: user_id
    columns:
      id: {type: string, format: uuid, key: true}
      user_id: {type: string}
      title: {type: string, maxLength: 20, blank: false, unique: true}
      body: {type: string, nullable: true}
      kind: {type: string, enum: [plain, urgent], default: plain}
      stars: {type: integer, minimum: 0, default: 0}
      price: {type: decimal, default: 0}
      done: {type: boolean, default: false}
      due: {type: string, format: date, nullable: true}
      seen: {type: string, format: date-time, nullable: true}
      labels: {type: array, items: {type: string}, default: []}
      created_at: {auto: create}
      updated_at: {auto: update}
  pages:
    parent: note_id
    columns:
      note_id: {references: notes, key: true, on_delete: cascade}
      number: {type: integer, key: true}
      text: {type: string, default: ""}
  marks:
    parent: [note_id, page]
    foreign_keys: [{columns: [note_id, page], references: pages, on_delete: cascade}]
    columns:
      id: {type: integer, key: true}
      note_id: {type: string, format: uuid}
      page: {type: integer}
tools:
  list_notes:
    description: List the caller's notes.
    sql: SELECT * FROM notes
