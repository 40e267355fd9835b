# A support desk with a database and a payment API. Its refund task has no Python.
spec: 1
name: desk
caller: {org: org_id}
audit: true
api: {base_url: "http://127.0.0.1:9"}
agent: {name: Clerk, instructions: Help.}
providers: [anthropic, gemini, openai, langchain, pydantic_ai]

tables:
  orders:
    owner: {org: $caller.org}
    columns:
      id: {type: integer, key: true}
      org: {type: string}
      charge: {type: string}
  notes:
    parent: order_id
    columns:
      id: {type: integer, key: true}
      order_id: {references: orders}
      text: {type: string}

tools:
  refund_order:
    description: Refund an order, and note it.
    input: {properties: {id: orders.id, reason: {type: [string, "null"]}, amount: {type: integer, default: 100}}, required: [id]}
    once: true
    steps:
      - {name: order, call: get_order, with: {id: $input.id}}
      - {name: refund, call: create_refund, with: {charge: $steps.order.charge, amount: $input.amount, reason: $input.reason}}
      - {call: add_note, with: {order_id: $input.id, text: "Refund {steps.refund.id}"}}
    returns: {refund: $steps.refund.id}
    examples:
      - given: {orders: [{id: 7, org: acme, charge: ch_7}]}
        input: {id: 7, idempotency_key: first}
        response: {id: re_1}
        output: {refund: re_1}
        then: {notes: [{order_id: 7, text: Refund re_1}]}
  note_and_refund_twice:
    description: Note an order, and refund it in two parts.
    input: {properties: {id: orders.id}, required: [id]}
    once: true
    timeout: 1
    steps:
      - {call: add_note, with: {order_id: $input.id, text: In two parts}}
      - {name: first, call: refund_order, with: {id: $input.id, amount: 1}}
      - {name: second, call: create_refund, with: {charge: ch_7, amount: 2}}
  add_order:
    description: Add an order.
    once: true
    input: {properties: {charge: orders.charge}, required: [charge]}
    create: {table: orders, set: {charge: $input.charge}}
  get_order:
    description: One order.
    input: {properties: {id: orders.id}, required: [id]}
    get: {table: orders, where: {id: $input.id}}
  list_notes:
    description: All notes.
    list: {table: notes}
  add_note:
    description: Note something.
    internal: true
    input: {properties: {order_id: notes.order_id, text: notes.text}, required: [order_id, text]}
    create: {table: notes, set: {order_id: $input.order_id, text: $input.text}}
  create_refund:
    description: Send money back.
    internal: true
    allow: {roles: [agent]}
    rate: 4/hour
    input:
      properties: {charge: {type: string}, amount: {type: integer}, reason: {type: [string, "null"]}}
      required: [charge]
    http: {method: POST, path: /refunds}
  send_receipt:
    description: Send a receipt.
    once: true
    confirm: true
    rate: 2/hour
    input: {properties: {to: {type: string}}, additionalProperties: true}
    http: {method: POST, path: /receipts}
