types:
  Leftover:
    type: object
    description: A line that will still hold the old name. Mend it with file_edit if it means the same thing.
    properties:
      path: {type: string}
      line: {type: integer}
      text: {type: string}
    required: [path, line, text]

  Problem:
    type: object
    description: A line that the change may break.
    properties:
      path: {type: string}
      line: {type: integer}
      message: {type: string}
    required: [path, line, message]

  Refactoring:
    type: object
    properties:
      preview_id: {type: string}
      summary: {type: string}
      applied: {type: boolean}
      verified: {type: string, description: What verify found.}
      total_problems: {type: integer, description: "Unless this is 0, refactor_apply needs allow_problems."}
      problems: {type: array, items: Problem}
      diff: {type: string}
      leftovers: {type: array, items: Leftover, description: Those in code.}
      total_leftovers: {type: integer}
      prose_leftovers: {type: integer, description: "How many of them are in documents, comments and docstrings."}
      warnings: {type: array, items: {type: string}}
      files_changed: {type: integer}
      files: {type: array, items: EditedFile}
      next_cursor: {type: string, description: Present when there is more. With it nothing is worked out again.}
    required: [preview_id, summary, applied, files_changed, total_leftovers, warnings, files, leftovers, diff]

tools:
  # Not read-only, though it only previews: the preview is stored, and is of no use without refactor_apply.
  refactor_rename:
    description: >-
      Preview renaming a Python, TypeScript or JavaScript symbol or parameter with its overrides and uses. Gives the
      diff, what it may break, and the text matches that would be left. Nothing changes until refactor_apply.
    input:
      properties:
        repo_path: RepoPath
        symbol: {type: string, minLength: 1, maxLength: 500, description: "Its name, such as Cart or Cart.total."}
        new_name: {type: string, minLength: 1, maxLength: 200, description: One identifier.}
        path: {$ref: FilePath, description: "The file that defines it, if several do."}
        line: {$ref: Line, description: A line of path on which it appears. Needed for a parameter or a local name.}
        limit: MostEntries
        cursor: Cursor
      required: [symbol, new_name]
    output: Refactoring
    annotations: {destructive: false}
    handler: codeplane.handlers.refactor:rename
    examples:
      - setup: codeplane.examples:shop
        input: {symbol: total, new_name: subtotal}
        output: {result: {summary: Rename total to subtotal in 3 places., total_problems: 0, applied: false}}
        varies: [preview_id]

  refactor_move:
    description: >-
      Preview moving a file or a folder with Python, JavaScript and TypeScript imports mended. Gives the diff, what it
      may break, and the text matches that would be left. Nothing changes until refactor_apply.
    input:
      properties:
        repo_path: RepoPath
        path: FilePath
        destination: {$ref: FilePath, description: "The whole new path, which must not exist."}
        limit: MostEntries
        cursor: Cursor
      required: [path, destination]
    output: Refactoring
    annotations: {destructive: false}
    handler: codeplane.handlers.refactor:move
    examples:
      - setup: codeplane.examples:shop
        input: {path: cart.py, destination: basket.py}
        output: {result: {files_changed: 3, total_problems: 0, applied: false}}
        varies: [preview_id]

  refactor_apply:
    description: Apply a preview to every file or to none. Refused if a file has changed since, or if it has problems.
    input:
      properties:
        repo_path: RepoPath
        preview_id: {type: string, minLength: 1, maxLength: 100, description: From a preview.}
        dry_run: {type: boolean, default: false, description: "Change nothing, and give the diff."}
        allow_problems: {type: boolean, default: false, description: Apply it though it may break code.}
        include_prose: {type: boolean, default: false, description: "With dry_run, list the leftovers in prose too."}
        verify:
          type: string
          minLength: 1
          maxLength: 1000
          description: '"tests" for the affected tests, or a check such as tsc. It runs before and after; a new failure undoes the change.'
        timeout_seconds: Timeout
        limit: MostEntries
        cursor: Cursor
      required: [preview_id]
    output: Refactoring
    annotations: {destructive: true}
    handler: codeplane.handlers.refactor:apply
    examples:
      - setup: codeplane.examples:previewed
        input: {preview_id: 9d2eb4ebd5294ac79a10a8f7525282cb}
        output: {result: {applied: true, files: [{path: README.md, action: deleted}, {path: docs/index.md}]}}
        varies: [preview_id]
