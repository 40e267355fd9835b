# A made-up API whose document means something other than a plain reading gives.
openapi: 3.1.0
info: {title: Slips, version: "1"}
paths:
  /events:
    get:
      operationId: listEvents
      parameters:
        - {name: Authorization, in: header, required: true, schema: {type: string}}
        - {name: since, in: query, example: "2031-03-09T08:00:00", schema: {type: string, format: date-time}}
        - {name: until, in: query, schema: {type: string, format: date-time}}
        - {name: "page[after]", in: query, schema: {type: string}}
        - {name: least, in: query, schema: {type: number}}
        - {name: to, in: query, allowReserved: true, schema: {type: string}}
        - {name: kinds, in: query, style: pipeDelimited, schema: {type: array, items: {type: string}}}
      responses:
        200:
          description: The events
          headers: {X-Next-Cursor: {schema: {type: string}}, X-Auth-Token: {schema: {type: string}}}
    post:
      operationId: addEvent
      requestBody:
        required: false
        content:
          application/json:
            schema:
              properties:
                title: {type: string}
                at: {type: string, format: date-time}
                seats: {type: integer}
                price: {type: number}
              required: [title]
            example: {title: Fair, at: "2031-03-09 08:00:00"}
      responses:
        201:
          description: The event
          content:
            application/json:
              schema: {properties: {id: {type: integer}, made: {type: string, format: date-time}}, required: [id]}
    delete:
      operationId: deleteEvents
      parameters: [{name: id, in: query, schema: {type: array, items: {type: integer}}}]
  /files/{name}:
    post:
      operationId: upload
      parameters: [{name: name, in: path, required: true, allowReserved: true, schema: {type: string}}]
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {scan: {}, pages: {type: array, items: {}}, note: {type: string}}}
  /legacy:
    post:
      operationId: load
      parameters:
        - {name: version, in: query, schema: {type: string, enum: [1.10, 010]}}
        - {name: day, in: query, schema: {type: string, format: date, example: "20310309"}}
        - {name: X-Tags, in: header, explode: true, schema: {type: array, items: {type: string}}}
        - {name: where, in: query, style: deepObject, schema: {type: object}}
      requestBody: {content: {text/csv; charset=iso-8859-1: {schema: {type: array, items: {type: object}}}}}
    put:
      operationId: retag
      requestBody:
        content: {application/x-www-form-urlencoded; charset=iso-8859-1: {schema: {properties: {tags: {type: array}}}}}
components:
  securitySchemes:
    basicAuth: {type: http, scheme: basic}
