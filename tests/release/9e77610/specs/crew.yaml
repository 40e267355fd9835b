spec: 1
name: crew
caller: {org: org_id}
allow: {roles: [member, admin]}
audit: true

api:
  base_url: http://127.0.0.1:9/v1
  credentials: crew_credentials:for_caller

tools:
  list_projects:
    description: List the organisation's projects.
    http: {path: "/orgs/{caller.org}/projects"}

  delete_project:
    description: Delete a project.
    input: {properties: {name: {type: string}, pin: {type: string, secret: true}}, required: [name]}
    allow: {roles: [admin]}
    confirm: "Delete {input.name}?"
    http: {method: DELETE, path: "/orgs/{caller.org}/projects/{name}"}

  build_project:
    description: Build a project.
    timeout: 1
    http: {method: POST, path: /builds}
