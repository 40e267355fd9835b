# A made-up API with one operation for each thing that clients get wrong.
openapi: 3.1.0
info: {title: Depot, version: "1"}
servers: [{url: "https://depot.invalid/v1"}]
security: [{key: []}]
paths:
  /items:
    get:
      operationId: listItems
      summary: List the items in stock
      tags: [items]
      parameters:
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: [integer, string]}}}
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: price, in: query, style: deepObject, schema: {type: object, properties: {max: {type: number}}}}
        - {name: pipes, in: query, style: pipeDelimited, schema: {type: array, items: {type: string}}}
        - {name: where, in: query, content: {application/json: {schema: {type: object}}}}
        - {name: "page[size]", in: query, schema: {type: integer, default: 20}}
        - {name: open, in: query, schema: {type: boolean}}
        - {name: X-Trace, in: header, schema: {type: string}}
        - {name: X-Key, in: header, schema: {type: string}}
        - {name: theme, in: cookie, schema: {type: string}}
      responses:
        200:
          description: The items
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Item"}}}}
    post:
      operationId: addItem
      summary: Add an item
      tags: [items]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Item"}}}}
    put:
      operationId: replaceItems
      tags: [items]
      requestBody: {required: true, content: {application/json: {schema: {type: array, items: {type: integer}}}}}
  /items/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get: {operationId: getItem, summary: Read one item, tags: [items]}
    delete: {operationId: deleteItem, summary: Remove an item, tags: [items]}
    patch:
      operationId: changeItem
      tags: [items]
      requestBody:
        content:
          application/merge-patch+json:
            schema:
              properties:
                id: {type: integer}
                label: {type: string, nullable: true}
                note: {type: [string, "null"], default: none}
  /items/{id}/name:
    put:
      operationId: renameItem
      tags: [items]
      parameters: [{name: id, in: path, required: true, style: matrix, schema: {type: string}}]
      requestBody: {required: true, content: {application/json: {schema: {type: string}}}}
  /search:
    post:
      operationId: search
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {properties: {q: {type: string}, metadata: {type: object}, sizes: {type: array}, range: {type: object}}}
            encoding: {metadata: {style: deepObject}}
  /files?beta=true:
    get:
      operationId: listFiles
      tags: [files]
      parameters: [{name: limit, in: query, schema: {type: integer}}]
  /files#upload:
    post:
      operationId: uploadFile
      tags: [files]
      servers: [{url: "https://upload.depot.invalid"}]
      parameters: [{name: draft, in: query, schema: {type: boolean}}]
      requestBody:
        content:
          multipart/form-data:
            schema:
              properties:
                attributes: {type: object}
                the file: {type: string, format: binary}
                more: {type: array, items: {type: string, format: binary}}
                caption: {type: string}
  /files/raw:
    put:
      operationId: putBytes
      tags: [files]
      requestBody: {required: true, content: {image/png: {}}}
  /folders:
    post:
      operationId: addFolder
      tags: [files]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Folder"}}}}
  /pets:
    post:
      operationId: addPet
      security: []
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
  schemas:
    Stored:
      properties: {id: {type: integer, readOnly: true}}
    Item:
      allOf:
        - $ref: "#/components/schemas/Stored"
        - {properties: {name: {type: string, minLength: 1}}, required: [id, name]}
    Folder:
      type: object
      properties:
        name: {type: string}
        folders: {type: array, items: {$ref: "#/components/schemas/Folder"}}
      required: [name]
    Pet:
      properties: {kind: {type: string}}
      oneOf: [{$ref: "#/components/schemas/Cat"}, {$ref: "#/components/schemas/Dog"}]
      discriminator: {propertyName: kind, mapping: {cat: Cat, dog: "#/components/schemas/Dog"}}
    Cat: {allOf: [{$ref: "#/components/schemas/Pet"}, {properties: {lives: {type: integer}}}]}
    Dog: {allOf: [{$ref: "#/components/schemas/Pet"}, {properties: {breed: {type: string}}, required: [breed]}]}
