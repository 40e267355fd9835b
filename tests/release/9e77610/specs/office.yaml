spec: 1
name: office
caller: {org: org_id, team: team_id, roles: realm_access.roles}
allow: {roles: [admin, agent, viewer]}
audit: true
agent: {name: Clerk, instructions: Help.}

tables:
  tickets:
    owner: {org_id: $caller.org}
    columns:
      id: {type: integer, key: true}
      org_id: {type: string}
      title: {type: string}
      opened_by: {type: string}
  comments:
    parent: ticket_id
    columns:
      id: {type: integer, key: true}
      ticket_id: {references: tickets, on_delete: cascade}
      text: {type: string}
  notes:
    owner: {author: $caller.id}
    columns:
      id: {type: integer, key: true}
      author: {type: string}
      text: {type: string}
  shifts:
    owner: {team: $caller.team}
    columns:
      id: {type: integer, key: true}
      team: {type: integer}

tools:
  list_notes:
    description: Anyone's own notes.
    allow: {}
    list: {table: notes}
  add_note:
    description: Write a note, behind a code.
    allow: {}
    input:
      properties:
        text: notes.text
        code: {type: string, secret: true}
        logins: {type: array, items: {type: object, properties: {name: {type: string}, word: {type: string, format: password}}}}
      required: [text]
    create: {table: notes, set: {text: $input.text}}
  list_tickets:
    description: The organisation's tickets.
    input: {properties: {mine: {type: boolean, default: false}}}
    list: {table: tickets, filters: [{when: {mine: true}, where: {opened_by: $caller.id}}]}
  add_ticket:
    description: Open a ticket.
    allow: {roles: [admin, agent], scopes: ["tickets:read", "tickets:write"]}
    input: {properties: {title: tickets.title}, required: [title]}
    create: {table: tickets, set: {title: $input.title, opened_by: $caller.id}}
    returns: {id: $row.id, said: "{caller.id} opened it for {caller.org}"}
  add_comment:
    description: Comment on a ticket.
    rate: 3/minute
    input: {properties: {id: tickets.id, text: comments.text}, required: [id, text]}
    create: {table: comments, set: {ticket_id: $input.id, text: $input.text}}
  delete_ticket:
    description: Delete a ticket.
    allow: {roles: [admin]}
    confirm: "Delete ticket {input.id} of {caller.org}?"
    input: {properties: {id: tickets.id}, required: [id]}
    delete: {table: tickets, where: {id: $input.id}}
  clear_notes:
    description: Delete all of one's notes.
    allow: {}
    confirm: true
    rate: 1/hour
    delete: {table: notes, many: true}
    returns: {deleted: $total}
  add_shift:
    description: Add a shift for the caller's team.
    create: {table: shifts, set: {}}
    returns: {team: $row.team}

  # Each opens a ticket, and its title says what the Python should do.
  declared_plain: &hooked
    description: A declared body between plain hooks.
    input: {properties: {title: tickets.title}, required: [title]}
    create: {table: tickets, set: {title: $input.title, opened_by: $caller.id}}
    timeout: 2
    before: office_logic:before
    after: office_logic:after
  declared_async:
    <<: *hooked
    description: A declared body between async hooks.
    before: office_logic:before_async
    after: office_logic:after_async
  handler_plain: &handled
    description: A plain handler between plain hooks.
    input: {properties: {title: tickets.title}, required: [title]}
    handler: office_logic:add
    timeout: 2
    before: office_logic:before
    after: office_logic:after
  handler_async:
    <<: *handled
    description: An async handler between a plain hook and an async one.
    handler: office_logic:add_async
    after: office_logic:after_async
