spec: 1
name: desk
caller: {org: org_id}

api:
  base_url: http://127.0.0.1:9/v1
  pin: {org_id: $caller.org, X-Org: $caller.org}

types:
  Folder:
    type: object
    properties: {org_id: {type: string}, folders: {type: array, items: Folder}}
    required: [org_id]

tools:
  post: {description: Write., http: {method: POST, path: /notes}}
  put: {description: Write., http: {method: PUT, path: /notes}}
  patch: {description: Write., http: {method: PATCH, path: /notes}}
  delete: {description: Write., http: {method: DELETE, path: /notes}}
  get: {description: Read., http: {path: /notes}}

  post_and_pick:
    description: Write, and pick from the reply.
    http: {method: POST, path: /notes}
    returns: {id: $response.id}

  everywhere:
    description: Send the tenant in every place.
    input:
      properties:
        tenant: {type: string}
        org_id: {type: integer}
        lines:
          type: array
          items: {type: object, properties: {org_id: {type: string}, sku: {type: string}}, required: [org_id]}
        extra: {type: object}
        folder: Folder
      required: [tenant, org_id]
    http: {method: POST, path: "/orgs/{org_id}", query: {org_id: $input.tenant}, headers: [X-Org], body: {org_id: $input.org_id}}

  search:
    description: Search within the tenant.
    input: {properties: {filter: {type: object, properties: {org_id: {type: string}, q: {type: string}}}}}
    http: {path: /search, query: {filter: {style: deepObject}}, headers: [X-Org]}

  find:
    description: Search, with the whole body optional.
    input: {properties: {body: &filter {type: object, properties: {org_id: {type: string}, q: {type: string}}}}}
    http: {method: POST, path: /find, body: $input.body}

  query:
    description: Search, with an optional filter in the body.
    input:
      properties:
        filter: *filter
        assignee: {type: object, properties: {org_id: {type: string}, id: {type: integer}}, required: [id]}
    http: {method: POST, path: /query}

  prefer:
    description: Change a part.
    input:
      properties:
        owner: *filter
        prefs: {type: object, properties: {kind: {enum: [web], default: web}, theme: {default: light}, lang: {}}}
        photo: {type: string, contentEncoding: base64}
    http: {method: PATCH, path: /me}

  customer:
    description: Read a customer without what is private.
    http: {path: /customer}
    returns: {$spread: $response, $omit: [billing, contacts.phone]}

  orders:
    description: Pick from a list.
    input: {properties: {most: {type: number}}}
    http: {path: /orders}
    returns:
      first: $response.data[0].id
      last: "Order {response.data[-1].id}"
      ninth: $response.data[8].id
      more: $response["@odata.nextLink"]
      $$schema: orders
      open:
        $each: $response.data
        $where: {status: {in: [open, held]}, org: $caller.org, total: {lte: $input.most}}
        $omit: [status, org]
