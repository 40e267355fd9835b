# A helpdesk for many organisations. Reporters open tickets, agents work on them, and admins may delete them.
spec: 1
name: helpdesk
server: {name: helpdesk, version: "1.0", instructions: "A ticket is open, then assigned, resolved and closed."}

caller: {org: org_id, roles: roles} # our name: the token's claim
allow: {roles: [reporter, agent, admin]} # for each tool that has no `allow` of its own
audit: true # `python -m generated.helpdesk audit` prints the trail

tables:
  tickets:
    owner: {org_id: $caller.org} # colleagues share the rows, and nobody else sees them
    columns:
      id: {type: integer, key: true, description: The ticket's number.}
      org_id: {type: string}
      subject: {type: string, maxLength: 200, blank: false, description: The problem in one line.}
      details: {type: string, maxLength: 10000, nullable: true, description: What happened.}
      priority: {type: string, enum: [low, normal, urgent], default: normal, description: How pressing it is.}
      status: {type: string, enum: [open, assigned, resolved, closed], default: open, description: How far it has come.}
      reporter: {type: string}
      assignee: {type: string, maxLength: 255, blank: false, nullable: true, description: The id of who works on it.}
      opened_at: {auto: create}
      updated_at: {auto: update}
  comments:
    parent: ticket_id # a comment belongs to whoever its ticket belongs to
    columns:
      id: {type: integer, key: true}
      ticket_id: {references: tickets, on_delete: cascade}
      author: {type: string}
      text: {type: string, maxLength: 10000, blank: false, description: What to say.}
      written_at: {auto: create}
  tags:
    parent: ticket_id
    columns:
      id: {type: integer, key: true}
      ticket_id: {references: tickets, on_delete: cascade}
      name: {type: string, pattern: "^[a-z0-9-]+$", maxLength: 30, unique: true, description: A word in lower case.}

common: {additionalProperties: false}

types:
  Ticket: {row: tickets, omit: [org_id]}
  Comment: {row: comments, omit: [ticket_id]}
  Tag: {row: tags, only: [name]}

tools:
  open_ticket:
    description: Report a problem.
    rate: 30/minute
    input:
      properties: {subject: tickets.subject, details: tickets.details, priority: tickets.priority}
      required: [subject]
    output: Ticket
    create:
      table: tickets
      set: {subject: $input.subject, details: $input.details, priority: $input.priority, reporter: $caller.id}
    examples:
      - caller: {id: ann, org: acme, roles: [reporter]}
        input: {subject: No coffee}
        output: {id: 1, status: open, reporter: ann}
        then: {tickets: [{org_id: acme}]}

  get_ticket:
    description: Read a ticket, with its comments and tags.
    input: &one_ticket {properties: {id: tickets.id}, required: [id]}
    output:
      type: object
      properties: {ticket: Ticket, comments: {type: array, items: Comment}, tags: {type: array, items: Tag}}
      required: [ticket, comments, tags]
    get: {table: tickets, where: {id: $input.id}}
    returns: {ticket: $row, comments: $row.comments, tags: $row.tags}
    examples:
      - given:
          tickets:
            - {id: 1, org_id: acme, subject: No coffee, reporter: ann}
            - {id: 2, org_id: acme, subject: No tea, reporter: ann}
          comments: [{ticket_id: 1, author: bob, text: On it}, {ticket_id: 2, author: bob, text: Later}]
        input: {id: 1}
        output: {ticket: {subject: No coffee}, comments: [{text: On it}], tags: []}

  list_tickets:
    description: List the organisation's tickets, the most pressing first.
    input:
      properties:
        status: tickets.status
        text: {type: string, description: Words to look for in the subject and the details.}
        mine: {type: boolean, default: false, description: Only those that are assigned to the caller.}
        limit: {type: integer, minimum: 1, maximum: 100, default: 20, description: The most tickets to list.}
        offset: {type: integer, minimum: 0, default: 0, description: How many tickets to skip.}
    output:
      type: object
      properties: {tickets: {type: array, items: Ticket}, total: {type: integer}}
      required: [tickets, total]
    list:
      table: tickets
      where: {status: $input.status}
      filters: [{when: {mine: true}, where: {assignee: $caller.id}}]
      search: {text: $input.text, in: [subject, details]}
      order: [-priority]
      page: {limit: $input.limit, offset: $input.offset}
    returns: {tickets: $rows, total: $total}

  add_comment:
    description: Comment on a ticket.
    input: {properties: {id: tickets.id, text: comments.text}, required: [id, text]}
    output: Comment
    create: {table: comments, set: {ticket_id: $input.id, text: $input.text, author: $caller.id}}

  tag_ticket:
    description: Put a tag on a ticket.
    allow: &staff {roles: [agent, admin]}
    input: {properties: {id: tickets.id, tag: tags.name}, required: [id, tag]}
    output: Tag
    create: {table: tags, set: {ticket_id: $input.id, name: $input.tag}}

  # The workflow. Each `require` is checked with the row locked.
  assign_ticket:
    description: Give a ticket to a colleague. A resolved ticket is taken up again.
    allow: *staff
    input: {properties: {id: tickets.id, assignee: tickets.assignee}, required: [id, assignee]}
    output: Ticket
    update:
      table: tickets
      where: {id: $input.id}
      require: {status: {ne: closed}, else: "Ticket {row.id} is closed"}
      set: {status: assigned, assignee: $input.assignee}

  resolve_ticket:
    description: Mark an assigned ticket as resolved.
    allow: *staff
    input: *one_ticket
    output: Ticket
    update:
      table: tickets
      where: {id: $input.id}
      require: {status: assigned, else: "Ticket {row.id} is {row.status}, and only an assigned one can be resolved"}
      set: {status: resolved}
    examples:
      - given: {tickets: [{id: 1, org_id: acme, subject: No coffee, reporter: ann, status: assigned, assignee: bob}]}
        input: {id: 1}
        output: {status: resolved}

  close_resolved:
    description: Close all of the organisation's resolved tickets.
    allow: *staff
    timeout: 10
    update: {table: tickets, where: {status: resolved}, set: {status: closed}, many: true}
    returns: {closed: $total}

  count_by_assignee:
    description: Count each assignee's tickets that are not closed. Null stands for those that nobody has.
    allow: *staff
    sql: | # no filter on org_id: the generator adds it
      SELECT assignee, count(*) AS tickets FROM tickets WHERE status <> 'closed'
      GROUP BY assignee ORDER BY tickets DESC, assignee
    examples:
      - given:
          tickets:
            - {org_id: acme, subject: No coffee, reporter: ann, status: assigned, assignee: bob}
            - {org_id: acme, subject: No tea, reporter: ann, status: closed, assignee: bob}
        input: {}
        output: {rows: [{assignee: bob, tickets: 1}]}

  delete_ticket:
    description: Delete a ticket for good, with its comments and tags.
    allow: {roles: [admin]}
    confirm: "Delete ticket {input.id}, with its comments?" # the person is asked, never the model
    input: *one_ticket
    delete: {table: tickets, where: {id: $input.id}}
    returns: {deleted: $row.id}
