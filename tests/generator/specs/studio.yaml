# Every part of the declared bodies, with no example, so that only the seeded tests try them.
spec: 1
name: studio
caller: {org: org}

tables:
  rooms:
    shared: true
    columns:
      code: {type: string, pattern: "^[A-Z][0-9]{2}$", key: true}
      seats: {type: integer, minimum: 0, maximum: 9}
  projects:
    owner: {org: $caller.org}
    columns:
      id: {type: string, format: uuid, key: true}
      org: {type: integer}
      name: {type: string, maxLength: 12, unique: true}
      stage: {type: string, enum: [idea, draft, live], default: idea}
      budget: {type: decimal, scale: 2, minimum: 0, nullable: true}
      due: {type: string, format: date, nullable: true}
      lead: {type: string, nullable: true}
      room: {references: rooms, nullable: true}
      labels: {type: array, items: {type: string}, default: []}
      version: {type: integer, default: 1}
      pinned: {type: boolean, default: false}
      made_at: {auto: create}
      seen_at: {type: string, format: date-time, nullable: true}
  pages:
    parent: project_id
    columns:
      project_id: {references: projects, on_delete: cascade, key: true}
      number: {type: integer, minimum: 1, key: true}
      text: {type: string}
  marks:
    parent: [project_id, page]
    foreign_keys: [{columns: [project_id, page], references: pages, on_delete: cascade}]
    columns:
      id: {type: integer, key: true}
      project_id: {type: string, format: uuid}
      page: {type: integer}
      weight: {type: number, default: 0.5}
  chores:
    owner: {org: $caller.org}
    columns:
      id: {type: integer, key: true}
      org: {type: integer}
      project_id: {references: projects, nullable: true, on_delete: set_null}
      after: {references: chores, nullable: true}
      title: {type: string}

tools:
  add_project:
    description: Add a project.
    input:
      properties: {name: projects.name, budget: projects.budget, labels: projects.labels, room: projects.room}
      required: [name]
    create:
      table: projects
      set: {name: $input.name, budget: $input.budget, labels: $input.labels, room: $input.room, stage: draft, due: $today}
  find_projects:
    description: Find projects.
    input:
      properties:
        stages: {type: array, items: projects.stage}
        least: projects.budget
        not_led_by: projects.lead
        late: {type: boolean}
        urgency: {type: integer}
        text: {type: string}
        limit: {type: integer, default: 4}
        skip: {type: integer}
    list:
      table: projects
      where: {stage: {in: $input.stages}, budget: {gte: $input.least}, lead: {ne: $input.not_led_by}}
      filters:
        - {when: {late: true}, where: {due: {lt: $today}}}
        - {when: {urgency: {gt: 2}}, where: {stage: {gt: idea}, seen_at: null}}
      search: {text: $input.text, in: [name, lead], typos: 1}
      order: [-stage, budget]
      page: {limit: $input.limit, offset: $input.skip}
    returns: {projects: $rows, total: $total}
  get_project:
    description: Get a project by its name.
    input: {properties: {name: projects.name}, required: [name]}
    get:
      table: projects
      where: {name: $input.name, pinned: false}
      require: [{lead: $caller.id, else: "{row.name} is led by another"}]
    returns: {id: $row.id, pages: $row.pages}
  revise_project:
    description: Change a project, if nobody else has.
    input:
      properties: {id: projects.id, version: projects.version, name: projects.name, spent: projects.budget}
      required: [id, version]
    update:
      table: projects
      where: {id: $input.id, version: $input.version}
      require: {stage: {in: [idea, draft]}, else: It is live}
      set: {name: $input.name, budget: {subtract: $input.spent}, version: {add: 1}, pinned: $toggle, seen_at: $now}
    returns: {was: $before.name, pinned: $row.pinned, budget: $row.budget}
  drop_projects:
    description: Delete the small projects that are not live.
    input: {properties: {below: projects.budget}, required: [below]}
    delete: {table: projects, where: {budget: {lt: $input.below}, stage: {ne: live}}, many: true}
  add_page:
    description: Add a page.
    input: {properties: {project: projects.id, number: pages.number, text: pages.text}, required: [project, number, text]}
    create: {table: pages, set: {project_id: $input.project, number: $input.number, text: "Page: {input.text}"}}
  drop_page:
    description: Delete a page.
    input: &page {properties: {project: projects.id, number: pages.number}, required: [project, number]}
    delete: {table: pages, where: {project_id: $input.project, number: $input.number}}
  add_mark:
    description: Mark a page.
    input: *page
    create: {table: marks, set: {project_id: $input.project, page: $input.number}}
  list_marks:
    description: List the three heaviest marks.
    list: {table: marks, where: {weight: {gt: 2}}, order: [-weight], page: {limit: 3}}
  move_chore:
    description: Put a chore in a project, or after another.
    input: {properties: {id: chores.id, project: projects.id, after: chores.id}, required: [id]}
    update: {table: chores, where: {id: $input.id}, set: {project_id: $input.project, after: $input.after}}
  list_rooms:
    description: List the rooms that are large enough.
    input: {properties: {seats: rooms.seats}, required: [seats]}
    list: {table: rooms, where: {seats: {gte: $input.seats}}}
  chores_named_as_projects:
    description: Count the live projects, and the chores.
    sql: |
      SELECT (SELECT count(*) FROM projects WHERE stage = 'live' AND budget > 500) AS live,
        (SELECT count(*) FROM chores WHERE title LIKE 'Call%') AS calls
  page_text:
    description: Read a page.
    sql: {query: "SELECT text FROM pages WHERE project_id = :project AND number = :number", rows: one}
  copy_to_chores:
    description: Make a chore of each pinned project.
    sql: INSERT INTO chores (title) SELECT name FROM projects WHERE pinned RETURNING title
  rename_chores:
    description: Rename chores.
    sql: UPDATE chores SET title = :new WHERE title = :old
