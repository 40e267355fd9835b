types:
  Text: {type: string, maxLength: 4000000}
  Encoding: {type: string, minLength: 1, maxLength: 40, description: "Such as shift_jis. Default: detected."}
  SymbolName: {type: string, minLength: 1, maxLength: 500}

  LineRange:
    type: object
    properties:
      path: {$ref: FilePath, description: "One of paths. Default: each of them."}
      start_line: Line
      end_line: {$ref: Line, description: Inclusive.}
    additionalProperties: false

  FileContent:
    type: object
    properties:
      path: {type: string}
      side: {type: string, enum: [base, ours, theirs], description: A side that lacks the file is left out.}
      hash: {type: string, description: "SHA-256 of the whole file, for file_edit's expected_hash."}
      size: {type: integer}
      binary: {type: boolean, description: A binary file comes without content.}
      encoding: {type: string}
      start_line: {type: integer}
      end_line: {type: integer}
      total_lines: {type: integer}
      content: {type: string}
    required: [path, hash, size]

  FileContents:
    type: object
    properties:
      files: {type: array, items: FileContent}
      next_cursor: NextCursor
    required: [files]

  MapEntry:
    type: object
    properties:
      path: {type: string}
      kind: {type: string, enum: [file, folder]}
      files: {type: integer, description: "How many files a folder holds, at any depth."}
      size: {type: integer}
      language: {type: string}
      symbols: {type: array, items: {type: string}, description: The first top-level definitions.}
      more_symbols: {type: integer, description: How many more there are. search_code finds them.}
    required: [path, kind]

  Definition:
    type: object
    properties:
      name: {type: string}
      kind: {type: string}
      start_line: {type: integer}
      end_line: {type: integer}
    required: [name, kind, start_line, end_line]

  FileMap:
    type: object
    properties:
      total_files: {type: integer}
      languages: {type: object, additionalProperties: {type: integer}, description: Files in each language.}
      results: {type: array, items: MapEntry}
      outline: {type: array, items: Definition, description: "Every definition, when path is a file."}
      pagination: Paging
    required: [total_files, languages, results, pagination]

  Edit:
    type: object
    properties:
      path: FilePath
      action: {type: string, enum: [create, replace, delete]}
      content: {$ref: Text, description: "A new file; or what replaces the given lines, or else the whole file."}
      old_text: {$ref: Text, minLength: 1, description: Text to replace. It must occur exactly once.}
      new_text: {$ref: Text, description: What replaces old_text.}
      replace_all: {type: boolean, default: false, description: Replace every occurrence of old_text.}
      start_line: {$ref: Line, description: "The first line to replace, as numbered before this batch."}
      end_line: {type: integer, minimum: 0, description: "Inclusive. Default: start_line. One less inserts."}
      symbol: {$ref: SymbolName, description: "A definition that content replaces whole, such as Cart.total."}
      expected_hash: {type: string, maxLength: 64, description: "From file_read. Required to delete, or replace by content."}
      executable: {type: boolean, description: Set or clear the run bit.}
      encoding: Encoding
    required: [path, action]
    additionalProperties: false

  EditResult:
    type: object
    properties:
      applied: {type: boolean}
      files: {type: array, items: EditedFile}
      diff: {type: string, description: Given by a dry run of edits.}
      warnings: Warnings
      next_cursor: NextCursor
      truncated: Truncated
    required: [applied, files]

tools:
  file_read:
    description: Read files, whole, by line range or by symbol, with the hash that file_edit checks.
    input:
      properties:
        repo_path: RepoPath
        paths: {$ref: FilePaths, maxItems: 100, description: The files to read.}
        ranges: {type: array, items: LineRange, maxItems: 100, description: Only these lines.}
        symbol: {$ref: SymbolName, description: "Only this definition, such as Cart.total."}
        conflict_sides: {type: boolean, default: false, description: "Read the base, ours and theirs of conflicted files."}
        encoding: Encoding
        limit: MostEntries
        cursor: Cursor
      required: [paths]
    output: FileContents
    annotations: {read_only: true}
    handler: codeplane.handlers.files:read
    examples:
      - setup: codeplane.examples:shop
        input: {paths: [cart.py], symbol: total}
        output: {result: {files: [{content: "def total(prices):\n    return sum(prices)\n"}]}}
      - title: Outside the repository
        setup: codeplane.examples:shop
        input: {paths: [../cart.py]}
        error: ..

  file_map:
    description: >-
      Map a folder a level at a time, with its languages and each file's top symbols; find files by name; or outline
      one file, with the lines of every definition. Leaves out ignored files.
    input:
      properties:
        repo_path: RepoPath
        path: {$ref: FilePath, default: "."}
        depth: {type: integer, minimum: 1, maximum: 100, default: 2, description: How many levels to list.}
        include_symbols: {type: boolean, default: true, description: Give each file's top symbols.}
        glob: {$ref: FilePath, description: "List only the files that match, at any depth, such as *cart*.py."}
        limit: Limit
        cursor: Cursor
    output: FileMap
    annotations: {read_only: true}
    handler: codeplane.handlers.files:map_files
    examples:
      - setup: codeplane.examples:shop
        input: {path: cart.py}
        output: {result: {outline: [{name: total, start_line: 1, end_line: 2}]}}

  file_edit:
    description: >-
      Create, change and delete files in one batch: every edit is made, or none. A file keeps its encoding, line
      endings and mode. Or undo an earlier call.
    input:
      properties:
        repo_path: RepoPath
        edits: {type: array, items: Edit, minItems: 1, maxItems: 1000, description: Edits to one file apply in order.}
        dry_run: {type: boolean, default: false, description: "Change nothing, and give the diff."}
        undo:
          type: string
          minLength: 1
          maxLength: 200
          description: Instead of edits, the meta.request_id of a call of any tool to undo. Refused if its files have changed since.
        limit: MostEntries
        cursor: Cursor
    output: EditResult
    annotations: {destructive: true}
    handler: codeplane.handlers.files:edit
    examples:
      - setup: codeplane.examples:shop
        input: {edits: [{path: cart.py, action: replace, old_text: sum, new_text: max}]}
        output: {result: {applied: true, files: [{path: cart.py, action: modified}]}}
