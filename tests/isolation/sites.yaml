spec: 1
name: sites
caller: {roles: roles, org: org_id}
tables:
  teams:
    access:
      read: id IN (SELECT team_id FROM members WHERE user_id = :caller.id) OR 'support' IN (:caller.roles)
      insert: true
      update: id IN (SELECT team_id FROM members WHERE user_id = :caller.id AND role = 'admin')
    columns:
      id: {type: integer, key: true}
      name: {type: string, unique: true}
      invite_code: {type: string, hidden: true, nullable: true}
      plan: {type: string, default: free, writable: false}
      changed_at: {auto: update, writable: false}
  members:
    access:
      read: can_read(teams, team_id)
      write: can_write(teams, team_id)
    columns:
      team_id: {references: teams, key: true, on_delete: cascade}
      user_id: {type: string, key: true}
      role: {type: string, enum: [viewer, admin], default: viewer}
  sites:
    access:
      read: NOT deleted AND (public OR author = :caller.id OR org = :caller.org OR can_read(teams, team_id))
      insert: author = :caller.id
      update: {using: 'author = :caller.id OR can_write(teams, team_id)', check: 'team_id IS NULL OR can_read(teams, team_id)'}
      delete: author = :caller.id
    columns:
      id: {type: integer, key: true}
      name: {type: string}
      author: {type: string}
      org: {type: string, format: uuid, nullable: true}
      team_id: {references: teams, nullable: true}
      public: {type: boolean, default: false}
      deleted: {type: boolean, default: false}
  requests:
    owner: sender
    columns:
      id: {type: string, format: uuid, key: true, writable: false}
      sender: {type: string}
      team_id: {references: teams, any_row: true}
      pin: {type: integer, hidden: true, nullable: true}
resources:
  site:
    uri: sites://site/{id}
    description: A site.
    input: &site {properties: {id: sites.id}, required: [id]}
    get: {table: sites, where: {id: $input.id}}
tools:
  list_sites:
    description: The sites.
    list: {table: sites}
  add_site:
    description: Add a site.
    input: {properties: {author: sites.author, team: sites.team_id}, required: [author]}
    create: {table: sites, set: {name: New, author: $input.author, team_id: $input.team}}
  edit_site:
    description: Change a site.
    input: {properties: {id: sites.id, name: sites.name, team: sites.team_id}, required: [id]}
    update: {table: sites, where: {id: $input.id}, set: {name: $input.name, team_id: $input.team}}
  retire_site:
    description: Hide a site.
    input: *site
    update: {table: sites, where: {id: $input.id}, set: {deleted: true}}
  delete_site:
    description: Delete a site.
    input: *site
    delete: {table: sites, where: {id: $input.id}}
  get_team:
    description: A team.
    input: {properties: {id: teams.id}, required: [id]}
    get: {table: teams, where: {id: $input.id}}
  add_team:
    description: Add a team.
    input: {properties: {name: teams.name, code: teams.invite_code}, required: [name]}
    create: {table: teams, set: {name: $input.name, invite_code: $input.code}}
  edit_team:
    description: Change a team.
    input: {properties: {id: teams.id, name: teams.name, code: teams.invite_code}, required: [id]}
    update: {table: teams, where: {id: $input.id}, set: {name: $input.name, invite_code: $input.code}}
  add_member:
    description: Add a member.
    input: {properties: {team: teams.id, user: members.user_id, role: members.role}, required: [team, user]}
    create: {table: members, set: {team_id: $input.team, user_id: $input.user, role: $input.role}}
  ask_to_join:
    description: Ask to join any team.
    input: {properties: {team: teams.id}, required: [team]}
    create: {table: requests, set: {team_id: $input.team, pin: 7}}
  all_of_teams:
    description: Every column that shows.
    sql: SELECT * FROM teams ORDER BY id
  demote_all:
    description: Make viewers of all.
    sql: UPDATE members SET role = 'viewer'
  move_sites:
    description: Move the sites.
    sql: UPDATE sites SET team_id = :team
  copy_site:
    description: Copy a site, with its author.
    sql: INSERT INTO sites (name, author) SELECT name, author FROM sites WHERE id = :id
  upgrade:
    description: Change a plan.
    all_rows: true
    sql: UPDATE teams SET plan = 'pro' WHERE invite_code = :code RETURNING plan, invite_code
  hooked:
    description: Fails with the number of sites that its hook sees.
    before: tests.isolation.test_access:count_sites
    sql: SELECT 1 AS one
