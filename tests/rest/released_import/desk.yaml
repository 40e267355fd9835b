tools:
  list_tickets:
    description: listTickets.
    input:
      properties:
        org_id: {type: string}
        status: {type: string}
        limit: {type: integer, default: 20}
      required: [org_id]
      additionalProperties: false
    http:
      method: GET
      path: /orgs/{org_id}/tickets
      query: [status, limit]

  get_ticket:
    description: getTicket.
    input:
      properties: {id: {type: string}}
      required: [id]
      additionalProperties: false
    http: {method: GET, path: '/tickets/{id}'}

  delete_ticket:
    description: deleteTicket.
    input:
      properties: {id: {type: string}}
      required: [id]
      additionalProperties: false
    http: {method: DELETE, path: '/tickets/{id}'}

  ping:
    description: ping.
    input:
      properties: {}
      additionalProperties: false
    http: {method: GET, path: /ping}
