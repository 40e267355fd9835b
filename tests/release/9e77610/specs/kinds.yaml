# A column of each kind, for the stored databases.
spec: 1
name: kinds
identity: user
tables:
  things:
    owner: user
    columns:
      id: {type: string, format: uuid, key: true}
      user: {type: string}
      name: {type: string, maxLength: 40, unique: true}
      size: {type: string, enum: [small, large], default: small}
      count: {type: integer, minimum: 0, default: 0}
      ratio: {type: number, nullable: true}
      price: {type: decimal, scale: 2, nullable: true}
      done: {type: boolean, default: false}
      day: {type: string, format: date, nullable: true}
      at: {type: string, format: date-time, nullable: true}
      tags: {type: array, items: {type: string}, default: []}
      extra: {type: object, nullable: true}
      data: {type: binary, nullable: true}
      made_at: {auto: create}
common: {properties: {user: things.user}, required: [user]}
tools:
  add:
    description: Add a thing.
    input:
      properties:
        {name: things.name, count: things.count, ratio: things.ratio, price: things.price, done: things.done,
         day: things.day, at: things.at, tags: things.tags, extra: things.extra, data: things.data}
      required: [name]
    create:
      table: things
      set:
        {name: $input.name, count: $input.count, ratio: $input.ratio, price: $input.price, done: $input.done,
         day: $input.day, at: $input.at, tags: $input.tags, extra: $input.extra, data: $input.data}
  find:
    description: Find things by the values that they were stored with.
    input: {properties: {id: things.id, price: things.price, day: things.day, at: things.at, done: things.done}}
    list:
      table: things
      where: {id: $input.id, price: $input.price, day: $input.day, at: $input.at, done: $input.done}
