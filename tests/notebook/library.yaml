spec: 1
name: library
identity: member
tables:
  books:
    owner: member
    columns:
      id: {type: integer, key: true}
      member: {type: string}
      title: {type: string, minLength: 1, maxLength: 200}
      note: {type: string, nullable: true}
      returned: {type: boolean, default: false}
common:
  properties: {member: books.member}
  required: [member]
types:
  Book: {row: books, omit: [member]}
tools:
  lend_book:
    description: Lend a book.
    input: {properties: {title: books.title}, required: [title]}
    output: Book
    create: {table: books, set: {title: $input.title}}
  list_books:
    description: List the member's books.
    output: {type: array, items: Book}
    list: {table: books}
  return_book:
    description: Take a book back.
    input: {properties: {book_id: books.id}, required: [book_id]}
    output: Book
    update: {table: books, where: {id: $input.book_id}, set: {returned: true}}
  forget_book:
    description: Forget a loan.
    input: {properties: {book_id: books.id}, required: [book_id]}
    delete: {table: books, where: {id: $input.book_id}}
  count_books:
    description: Count the member's books.
    handler: __main__:count_books
