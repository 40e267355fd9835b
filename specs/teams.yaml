# yaml-language-server: $schema=../spec.schema.json
# Teams write pages. A person's role is a row of `members`: viewers read, editors write, and admins manage the team.
spec: 1
name: teams
server: {name: teams, version: "1.0", instructions: "A page belongs to a team, and may be public."}

caller: {id: sub} # who is calling: the token's subject

tables:
  teams:
    access:
      read: founder = :caller.id OR id IN (SELECT team_id FROM members WHERE user_id = :caller.id)
      insert: founder = :caller.id
      update: founder = :caller.id OR id IN (SELECT team_id FROM members WHERE user_id = :caller.id AND role = 'admin')
    columns:
      id: {type: integer, key: true, description: The team's number.}
      name: {type: string, maxLength: 80, blank: false, description: What the team is called.}
      founder: {type: string, maxLength: 255, index: true}
      plan: {type: string, enum: [free, paid], default: free, writable: false} # no tool can set it
      billing_email: {type: string, maxLength: 255, nullable: true, hidden: true, description: Where bills go.} # or read this
  members:
    access:
      read: can_read(teams, team_id)
      write: can_write(teams, team_id)
    columns:
      team_id: {references: teams, key: true, on_delete: cascade}
      user_id: {type: string, maxLength: 255, blank: false, key: true, index: true, description: The person's id.}
      role: {type: string, enum: [viewer, editor, admin], default: viewer, description: What they may do.}
  pages:
    access:
      read: NOT deleted AND (public OR can_read(teams, team_id))
      write: >-
        can_write(teams, team_id)
        OR team_id IN (SELECT team_id FROM members WHERE user_id = :caller.id AND role = 'editor')
    columns:
      id: {type: integer, key: true, description: The page's number.}
      team_id: {references: teams, on_delete: cascade}
      title: {type: string, maxLength: 200, blank: false, description: The heading.}
      body: {type: string, maxLength: 100000, default: "", description: The text.}
      public: {type: boolean, default: false, description: Whether everyone may read it.}
      deleted: {type: boolean, default: false}

types:
  Page: {row: pages, omit: [deleted]}

tools:
  create_team:
    description: Found a team. Its founder may do all that an admin may.
    input: {properties: {name: teams.name, billing_email: teams.billing_email}, required: [name]}
    create: {table: teams, set: {name: $input.name, billing_email: $input.billing_email, founder: $caller.id}}

  add_member:
    description: Let a person into a team. For its admins.
    input: {properties: {team_id: teams.id, user_id: members.user_id, role: members.role}, required: [team_id, user_id]}
    create: {table: members, set: {team_id: $input.team_id, user_id: $input.user_id, role: $input.role}}

  remove_member:
    description: Take a person out of a team. For its admins.
    input: {properties: {team_id: teams.id, user_id: members.user_id}, required: [team_id, user_id]}
    delete: {table: members, where: {team_id: $input.team_id, user_id: $input.user_id}}

  add_page:
    description: Write a page. For a team's editors.
    input:
      properties: {team_id: teams.id, title: pages.title, body: pages.body, public: pages.public}
      required: [team_id, title]
    output: Page
    create:
      table: pages
      set: {team_id: $input.team_id, title: $input.title, body: $input.body, public: $input.public}

  edit_page:
    description: Change a page, or publish it. For its team's editors.
    input: {properties: {id: pages.id, title: pages.title, body: pages.body, public: pages.public}, required: [id]}
    output: Page
    update: {table: pages, where: {id: $input.id}, set: {title: $input.title, body: $input.body, public: $input.public}}
    examples:
      - title: A viewer can't
        caller: {id: bob}
        given:
          teams: [{id: 1, name: Docs, founder: ann}]
          members: [{team_id: 1, user_id: bob, role: viewer}]
          pages: [{id: 1, team_id: 1, title: Plans}]
        input: {id: 1, title: Mine}
        error: is not the caller's to change
        then: {pages: [{title: Plans}]}

  delete_page:
    description: Take a page out of everyone's sight. For its team's editors.
    input: {properties: {id: pages.id}, required: [id]}
    update: {table: pages, where: {id: $input.id}, set: {deleted: true}}
    returns: {deleted: $row.id}

  find_pages:
    description: List the pages that the caller may read, by title.
    input: {properties: {text: {type: string, description: Words to look for in the title and the text.}}}
    paged: true
    list: {table: pages, search: {text: $input.text, in: [title, body]}, order: [title]}

  ask:
    description: Answer any other question about teams, members and pages.
    query: {}
