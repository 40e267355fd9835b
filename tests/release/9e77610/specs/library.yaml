# After each edit, run `python -m codegen`.
spec: 1
name: library # the package: generated.library
server: {name: library, instructions: Lend and return books.}
identity: member_id # the parameter that says who is calling

tables:
  books:
    owner: member_id # every statement is limited to the caller's rows
    columns:
      id: {type: integer, key: true, description: The id that list_books gives.}
      member_id: {type: string, description: The library card number.}
      title: {type: string, maxLength: 200, blank: false, description: As on the cover.}
      returned: {type: boolean, default: false}

common: # what every tool's input has
  properties:
    member_id: books.member_id # a column's constraints are written once, and referred to
  required: [member_id]
  additionalProperties: false # a misspelt parameter is refused, not ignored

types:
  Book: {row: books, omit: [member_id]}

tools:
  borrow_book:
    description: Record that the member has borrowed a book.
    input: # JSON Schema
      properties:
        title: books.title
      required: [title]
    output: Book
    create: # a tool has one body: create, get, list, update, delete, or a handler of your own
      table: books
      set: {title: $input.title}
    examples: # each becomes a test, and a part of the tool reference
      - input: {member_id: m1, title: Emma}
        output: {id: 1, title: Emma, returned: false}

  list_books:
    description: List the member's books, oldest loan first.
    input:
      properties:
        returned: {$ref: books.returned, description: Whether the book is back.}
        limit: {type: integer, minimum: 1, maximum: 100, default: 20, description: The most books to list.}
        offset: {type: integer, minimum: 0, default: 0, description: How many books to skip.}
    output: {type: array, items: Book}
    list:
      table: books
      where: {returned: $input.returned} # dropped when the parameter is left out
      page: {limit: $input.limit, offset: $input.offset}

  return_book:
    description: Mark a borrowed book as returned.
    input:
      properties:
        book_id: books.id
      required: [book_id]
    output: Book
    update:
      table: books
      where: {id: $input.book_id}
      require: {returned: false, else: "Book {input.book_id} is already back"}
      set: {returned: true}
    examples:
      - given: {books: [{id: 3, member_id: m1, title: Emma}]}
        input: {member_id: m1, book_id: 3}
        output: {title: Emma, returned: true}
