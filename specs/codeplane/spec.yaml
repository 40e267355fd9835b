spec: 1
name: codeplane

server:
  name: CodePlane
  instructions: >-
    Tools for working in a git repository. Start with file_map and git_status, find code with search_code, read it
    with file_read, change it with file_edit or refactor_*, check it with test_run, then git_stage and git_commit.
    Paths are literal and relative to the top of the repository. When a reply has a next_cursor there is more: repeat
    the call with the same arguments and that cursor. A conflict is a result, not an error: mend the files that it
    names, then call git_resolve. To undo any call that changed files, the index or a branch, give its
    meta.request_id to file_edit as undo.
  on_start: codeplane.handlers.startup:start

settings:
  root: {type: path, default: ".", description: The folder that the server works in. Nothing outside it is served.}
  max_reply_bytes: {type: integer, default: 65536, description: "The most JSON in one reply, 16384 or more."}
  git_timeout: {type: number, default: 120, description: "Seconds that a git command may take, hooks included."}
  python: {type: string, description: "The interpreter that runs the tests. Default: the project's .venv."}
  checks: {type: string, description: 'More checks for test_run, as JSON: {"lint": "ruff check ."}.'}
  state_dir: {type: path, description: "Where the ledger of sessions is kept. Default: the user's data folder."}

common:
  properties:
    session_id: {type: string, maxLength: 100, description: From session_create.}
  additionalProperties: false

sessions: {parameter: session_id, store: "codeplane.handlers.session:store"}

envelope:
  name: ToolResponse
  success:
    result: $result
    meta: {session_id: $call.session_id, request_id: $call.request_id, timestamp_ms: $call.timestamp_ms}
  error:
    error: {code: $error.code, message: $error.message, retryable: $error.retryable}
    meta: {session_id: $call.session_id, request_id: $call.request_id, timestamp_ms: $call.timestamp_ms}

types:
  RepoPath: {type: string, maxLength: 4096, description: Repository or project folder.}
  FilePath: {type: string, minLength: 1, maxLength: 4096, description: From the repository's top.}
  FilePaths: {type: array, items: {type: string, minLength: 1, maxLength: 4096}, minItems: 1, maxItems: 1000, description: Files or folders.}
  Ref: {type: string, minLength: 1, maxLength: 1000, description: "A branch, tag or commit."}
  Line: {type: integer, minimum: 1, maximum: 1000000000, description: Counted from 1.}
  Limit: {type: integer, minimum: 1, maximum: 100, default: 20, description: Entries a page.}
  MostEntries: {type: integer, minimum: 1, maximum: 100, description: Entries a page.}
  Cursor: {type: string, maxLength: 16384, description: The last next_cursor.}
  NextCursor: {type: string, description: Present when there is more. Repeat the call with this as its cursor.}
  Truncated: {type: string, description: Present when the reply was cut short. Says how to get the rest.}
  Warnings: {type: array, items: {type: string}, description: What you might not expect.}

  Paging:
    type: object
    properties:
      next_cursor: {type: string, nullable: true}
      total_estimate: {type: integer, nullable: true}
    required: [next_cursor, total_estimate]

  EditedFile:
    type: object
    properties:
      path: {type: string}
      action: {type: string, enum: [created, modified, deleted]}
      hash: {type: string, description: The file's hash after the change.}
    required: [path, action]
