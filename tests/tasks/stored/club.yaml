# Release 9e77610 served this spec, and wrote the files beside it. Never regenerate them.
spec: 1
name: club
caller: {org: org_id}
audit: true
tables:
  notes:
    owner: {org: $caller.org}
    columns:
      id: {type: integer, key: true}
      org: {type: string}
      text: {type: string}
tools:
  add_note:
    description: Add a note.
    rate: 2/day
    input: {properties: {text: notes.text}, required: [text]}
    create: {table: notes, set: {text: $input.text}}
  delete_note:
    description: Delete a note.
    confirm: true
    input: {properties: {id: notes.id}, required: [id]}
    delete: {table: notes, where: {id: $input.id}}
