types:
  Targets: {$ref: FilePaths, description: "Files, folders or ids such as test_cart.py::test_total or cart.test.ts::Cart > adds. Default: all."}
  Keyword: {type: string, minLength: 1, maxLength: 1000, description: "Selects by name, as pytest's -k or Vitest's and Jest's -t."}
  Markers: {type: string, minLength: 1, maxLength: 1000, description: "An expression over marks, as pytest's -m."}
  Timeout: {type: number, exclusiveMinimum: 0, maximum: 86400, default: 600, description: When to end the run.}

  CollectedTest:
    type: object
    properties:
      id: {type: string}
      path: {type: string}
      line: {type: integer}
    required: [id, path]

  Failure:
    type: object
    properties:
      id: {type: string}
      phase: {type: string, enum: [collect, setup, call, teardown, crash, timeout]}
      path: {type: string}
      line: {type: integer}
      message: {type: string}
      traceback: {type: string}
      output: {type: string, description: What the test printed.}
      count: {type: integer, description: "How many failures have this cause, if several do."}
      same_cause: {type: array, items: {type: string}, description: The ids of the first others.}
    required: [id, phase, path, message]

  DeclaredCheck:
    type: object
    properties:
      name: {type: string, description: Give it to test_run as check.}
      command: {type: string}
    required: [name, command]

  Discovery:
    type: object
    properties:
      total_errors: {type: integer}
      errors: {type: array, items: Failure, description: Files that could not be collected. They come first.}
      checks: {type: array, items: DeclaredCheck}
      warnings: Warnings
      results: {type: array, items: CollectedTest}
      pagination: Paging
    required: [total_errors, errors, results, pagination]

  RunResult:
    type: object
    properties:
      status: {type: string, enum: [passed, failed, no_tests, timeout, crashed]}
      total: {type: integer, description: How many tests were selected.}
      passed: {type: integer}
      failed: {type: integer}
      errors: {type: integer, description: Failures to collect or set up.}
      skipped: {type: integer, description: Expected failures included.}
      duration_seconds: {type: number}
      exit_status: {type: integer, description: Of a check.}
      warnings: Warnings
      changed_files: {type: array, items: {type: string}, description: What the run rewrote. file_edit can undo that.}
      failures: {type: array, items: Failure}
      output: {type: string, description: "The end of a check's output, or of pytest's if no failure explains it."}
      next_cursor: {type: string, description: Present when there are more failures. With it nothing is run again.}
    required: [status, total, passed, failed, errors, skipped, duration_seconds, failures]

tools:
  # Not read-only: collecting imports the repository's code.
  test_discover:
    description: >-
      List the tests that pytest collects, the files that it fails to collect, and the repository's other checks:
      package scripts, make targets, go and cargo tests, formatters, linters and type checkers.
    input:
      properties:
        repo_path: RepoPath
        paths: Targets
        keyword: Keyword
        markers: Markers
        timeout_seconds: Timeout
        checks_only: {type: boolean, default: false, description: List the checks without running pytest.}
        limit: Limit
        cursor: Cursor
    output: Discovery
    annotations: {destructive: false}
    handler: codeplane.handlers.testing:discover
    examples:
      - setup: codeplane.examples:shop
        output: {result: {results: [{id: "test_cart.py::test_total"}]}}

  test_run:
    description: Run pytest, Vitest or Jest tests, or a check that test_discover lists. Locates each failure.
    input:
      properties:
        repo_path: RepoPath
        paths: Targets
        keyword: Keyword
        markers: Markers
        failed_only: {type: boolean, default: false, description: Run only what failed in your last run.}
        fail_fast: {type: boolean, default: false, description: Stop at the first failure.}
        check: {type: string, minLength: 1, maxLength: 1000, description: "Run this instead, such as npm:test or tsc."}
        fix: {type: boolean, default: false, description: "Let a check such as ruff, ruff:format, eslint or prettier rewrite files."}
        group_failures: {type: boolean, default: true, description: Give failures with one cause as one entry.}
        timeout_seconds: Timeout
        limit: MostEntries
        cursor: Cursor
    output: RunResult
    annotations: {destructive: false, open_world: true}
    handler: codeplane.handlers.testing:run
    examples:
      - setup: codeplane.examples:shop
        input: {paths: [test_cart.py]}
        output: {result: {status: passed, passed: 1}}
        varies: [duration_seconds]
