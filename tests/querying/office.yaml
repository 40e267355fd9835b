spec: 1
name: office
caller: {roles: roles}
tables:
  teams:
    description: Groups of people.
    access: {read: 'id IN (SELECT team_id FROM members WHERE user_id = :caller.id)'}
    columns:
      id: {type: integer, key: true}
      name: {type: string}
      invite_code: {type: string, hidden: true}
  members:
    access: {read: 'can_read(teams, team_id)'}
    columns: {team_id: {references: teams, key: true}, user_id: {type: string, key: true}}
  notes:
    owner: author
    columns:
      id: {type: integer, key: true}
      author: {type: string}
      body: {type: string, index: true}
      n: {type: integer, index: true}
      token: {type: string, format: uuid, nullable: true}
      due: {type: string, format: date-time, nullable: true}
  remarks:
    parent: note_id
    columns: {id: {type: integer, key: true}, note_id: {references: notes}, body: {type: string}}
  colours:
    shared: true
    columns: {id: {type: integer, key: true}, name: {type: string, enum: [red, green]}}
  salaries:
    shared: true
    columns: {id: {type: integer, key: true}, name: {type: string}}
tools:
  ask:
    description: Answer a question.
    timeout: 30
    query: {tables: [teams, members, notes, remarks, colours], max_rows: 50}
  ask_briefly:
    description: Answer a question.
    timeout: 0.3
    query: {max_rows: 2}
