spec: 1
name: forge

api:
  base_url: http://127.0.0.1:9/v1
  headers: {Authorization: "token ${FORGE_TOKEN}"}

tools:
  get_issue:
    description: Read one issue.
    input: {properties: {repo: {type: string}, index: {type: integer}}, required: [repo, index]}
    http: {method: GET, path: "/repos/acme/{repo}/issues/{index}"}
    returns: {title: $response.title, state: $response.state, labels: {$each: $response.labels, name: $item.name}}
    examples:
      - input: {repo: notes, index: 1}
        response: {title: A bug, state: open, id: 7}
        output: {title: A bug, state: open}

  list_issues:
    description: List the issues of the caller's organisation.
    input: {properties: {state: {type: string, default: open}, filter: {type: object}}}
    http:
      path: "/orgs/{caller.id}/issues"
      query: {org: $caller.id, sort: newest}
    returns:
      next: $headers.X-Next
      issues: {$each: $response.items, name: "#{item.number} {item.title}"}

  open_issue:
    description: Open an issue.
    input: {properties: {title: {type: string}, note: {type: string}, due: {type: string}}, required: [title]}
    http:
      method: POST
      path: /issues
      body: {state: open, details: {note: $input.note}}

  ping:
    description: Ask whether the server is up.
    http: {path: /ping}

  star:
    description: Star the repository.
    http: {method: PUT, path: /star}

  count_stars:
    description: Count the stars.
    output: {type: object, properties: {stars: {type: integer}}, required: [stars]}
    http: {path: /stars}
