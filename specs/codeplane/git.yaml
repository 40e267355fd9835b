types:
  Name: {type: string, minLength: 1, maxLength: 255}
  Message: {type: string, minLength: 1, maxLength: 100000, description: The commit's message.}
  Confirm: {type: boolean, default: false}
  ContextLines: {type: integer, minimum: 0, maximum: 1000, default: 3, description: Lines around each change.}
  Hunks:
    type: array
    items: {type: string, maxLength: 1000}
    minItems: 1
    maxItems: 1000
    description: "Only these hunks of one file, each named by its header in git_diff, such as '@@ -4,6 +4,7 @@'."
  Operation: {type: string, enum: [merge, rebase, cherry-pick, revert, am, stash]}
  ChangeKind: {type: string, enum: [added, modified, deleted, renamed, copied, type_changed, conflicted]}
  RefKind: {type: string, enum: [branch, remote_branch, tag, remote, stash, worktree]}

  FileStatus:
    type: object
    properties:
      path: {type: string}
      status: ChangeKind
      old_path: {type: string}
    required: [path, status]

  ConflictedFile:
    type: object
    properties:
      path: {type: string}
      kind:
        type: string
        enum: [both_modified, both_added, both_deleted, added_by_us, added_by_them, deleted_by_us, deleted_by_them]
    required: [path, kind]

  RepoStatus:
    type: object
    properties:
      branch: {type: string, nullable: true, description: Null when HEAD is detached.}
      head: {type: string, nullable: true, description: Null before the first commit.}
      upstream: {type: string}
      ahead: {type: integer}
      behind: {type: integer}
      operation: {$ref: Operation, description: What git_resolve would continue.}
      clean: {type: boolean}
      staged: {type: array, items: FileStatus}
      unstaged: {type: array, items: FileStatus}
      untracked: {type: array, items: {type: string}, description: A folder with nothing tracked ends in a slash.}
      conflicts: {type: array, items: ConflictedFile}
      warnings: Warnings
      next_cursor: {type: string, description: Present when there are more files. With it a call changes nothing.}
    required: [branch, head, clean, staged, unstaged, untracked, conflicts]

  FileDiff:
    type: object
    properties:
      path: {type: string}
      status: ChangeKind
      old_path: {type: string}
      additions: {type: integer}
      deletions: {type: integer}
      binary: {type: boolean}
    required: [path, status, additions, deletions]

  Diff:
    type: object
    properties:
      files_changed: {type: integer}
      additions: {type: integer}
      deletions: {type: integer}
      files: {type: array, items: FileDiff}
      patch: {type: string}
      next_cursor: NextCursor
    required: [files_changed, additions, deletions, files, patch]

  Commit:
    type: object
    properties:
      sha: {type: string}
      parents: {type: array, items: {type: string}}
      author: {type: string}
      email: {type: string}
      date: {type: string}
      message: {type: string}
      reflog: {type: string, description: "The reflog's entry, such as 'HEAD@{1}: reset: moving to main'."}
    required: [sha, parents, author, email, date, message]

  CommitDetail:
    type: object
    properties:
      commit: Commit
      files: {type: array, items: FileDiff}
      patch: {type: string}
      content: {type: string, description: "The file or the whole message, when one was asked for."}
      warnings: Warnings
      next_cursor: NextCursor
    required: [commit]

  BlameHunk:
    type: object
    properties:
      start_line: {type: integer}
      end_line: {type: integer}
      sha: {type: string, description: All zeros for lines that are not committed.}
      author: {type: string}
      date: {type: string}
      summary: {type: string}
      lines: {type: array, items: {type: string}}
      warning: {type: string, description: Present when the commit may be the wrong one.}
    required: [start_line, end_line, sha, author, date, summary, lines]

  RefEntry:
    type: object
    properties:
      kind: RefKind
      name: {type: string}
      sha: {type: string}
      current: {type: boolean}
      upstream: {type: string}
      detail: {type: string, description: "A subject line, a remote's URL or a worktree's branch."}
    required: [kind, name]

  NewCommit:
    type: object
    properties:
      commit: Commit
      branch: {type: string, nullable: true}
      output: {type: string, description: What git and its hooks printed.}
    required: [commit, branch, output]

  BranchChange:
    type: object
    properties:
      name: {type: string}
      sha: {type: string, nullable: true, description: "Its commit, from which a deleted branch can be made again."}
    required: [name, sha]

  Outcome:
    type: object
    properties:
      status: {type: string, enum: [done, up_to_date, conflict, aborted]}
      operation: Operation
      branch: {type: string, nullable: true}
      head: {type: string, nullable: true}
      conflicts: {type: array, items: ConflictedFile}
      next_step: {type: string}
      warnings: Warnings
      output: {type: string}
      truncated: Truncated
    required: [status, operation, branch, head, conflicts, output]

  RefUpdate:
    type: object
    properties:
      ref: {type: string}
      old: {type: string, nullable: true}
      new: {type: string, nullable: true}
    required: [ref, old, new]

  Fetched:
    type: object
    properties:
      remote: {type: string}
      updates: {type: array, items: RefUpdate}
      truncated: Truncated
    required: [remote, updates]

  Pushed:
    type: object
    properties:
      remote: {type: string}
      ref: {type: string}
      sha: {type: string}
      status: {type: string, enum: [created, updated, forced, up_to_date]}
      output: {type: string}
    required: [remote, ref, sha, status, output]

tools:
  git_status:
    description: Get the branch, the staged, unstaged, untracked and conflicted files, and any operation in progress.
    input:
      properties:
        repo_path: RepoPath
        include_untracked: {type: boolean, default: true, description: List untracked files.}
        paths: FilePaths
        limit: MostEntries
        cursor: Cursor
    output: RepoStatus
    annotations: {read_only: true}
    handler: codeplane.handlers.git:status
    examples:
      - setup: codeplane.examples:edited
        output: {result: {branch: main, clean: false, unstaged: [{path: cart.py, status: modified}]}}

  git_diff:
    description: >-
      Show changes as a summary for each file, then a patch. Without arguments, the unstaged changes to tracked files.
    input:
      properties:
        repo_path: RepoPath
        staged: {type: boolean, default: false, description: Compare the index instead of the work tree.}
        ref: {$ref: Ref, description: "A commit to compare with; or A..B for two commits, A...B for B since they forked."}
        paths: FilePaths
        context_lines: ContextLines
        summary_only: {type: boolean, default: false, description: Leave out the patch.}
        include_untracked: {type: boolean, default: false, description: Show untracked files as added.}
        limit: MostEntries
        cursor: Cursor
    output: Diff
    annotations: {read_only: true}
    handler: codeplane.handlers.git:diff
    examples:
      - setup: codeplane.examples:edited
        input: {summary_only: true}
        output: {result: {files: [{path: cart.py, additions: 1, deletions: 1}]}}

  git_log:
    description: List commits, newest first.
    input:
      properties:
        repo_path: RepoPath
        ref: {$ref: Ref, description: "A revision, or a range such as main..topic. Default: HEAD."}
        paths: {$ref: FilePaths, description: Only commits that touch these.}
        author: {$ref: Name, description: Text in the author's name or address.}
        query: {$ref: Name, description: Text in the message.}
        since: {$ref: Name, description: "A time such as 2031-03-09, 2031-03-09T12:00Z or '2 weeks ago'."}
        until: {$ref: Name, description: A time in the same form. A day alone means its start.}
        follow: {type: boolean, default: false, description: Follow the one file in paths across renames.}
        changed_text: {type: string, minLength: 1, maxLength: 1000, description: Only commits that add or remove this text.}
        reflog: {type: boolean, default: false, description: "List where ref has been instead, to find lost commits."}
    output: Commit
    paged: true
    annotations: {read_only: true}
    handler: codeplane.handlers.git:log
    examples:
      - setup: codeplane.examples:shop
        input: {ref: tax, limit: 1}
        output: {result: {results: [{message: Add tax}]}}

  git_show:
    description: Show a commit and what it changed from its first parent, or one file as it was in that commit.
    input:
      properties:
        repo_path: RepoPath
        ref: {$ref: Ref, default: HEAD}
        paths: {$ref: FilePaths, description: Only the changes to these.}
        path: {$ref: FilePath, description: Give this file's content instead of the changes.}
        message_only: {type: boolean, default: false, description: Give the whole message instead of the changes.}
        context_lines: ContextLines
        limit: MostEntries
        cursor: Cursor
    output: CommitDetail
    annotations: {read_only: true}
    handler: codeplane.handlers.git:show
    examples:
      - setup: codeplane.examples:shop
        input: {ref: tax, path: tax.py}
        output: {result: {content: "RATE = 0.2\n"}}

  git_blame:
    description: Say which commit last changed each run of lines in a file.
    input:
      properties:
        repo_path: RepoPath
        path: FilePath
        ref: {$ref: Ref, description: "Default: the file in the work tree."}
        start_line: Line
        end_line: Line
      required: [path]
    output: BlameHunk
    paged: true
    annotations: {read_only: true}
    handler: codeplane.handlers.git:blame
    examples:
      - setup: codeplane.examples:shop
        input: {path: cart.py}
        output: {result: {results: [{start_line: 1, end_line: 2, summary: Add the cart}]}}

  git_refs:
    description: List branches, remote branches, tags, remotes, stashes and worktrees.
    input:
      properties:
        repo_path: RepoPath
        kind: {$ref: RefKind, description: "Default: every kind."}
    output: RefEntry
    paged: true
    annotations: {read_only: true}
    handler: codeplane.handlers.git:refs
    examples:
      - setup: codeplane.examples:shop
        input: {kind: branch}
        output: {result: {results: [{name: main, current: true}, {name: tax}]}}

  git_stage:
    description: Stage new, changed and deleted files, or mark conflicted ones as resolved. "." stages everything.
    input:
      properties:
        repo_path: RepoPath
        paths: FilePaths
        hunks: Hunks
        context_lines: {$ref: ContextLines, description: "With hunks, as it was given to git_diff."}
        limit: MostEntries
        cursor: Cursor
      required: [paths]
    output: RepoStatus
    annotations: {destructive: false, idempotent: true}
    handler: codeplane.handlers.git:stage
    examples:
      - setup: codeplane.examples:edited
        input: {paths: [cart.py]}
        output: {result: {staged: [{path: cart.py, status: modified}], unstaged: []}}

  git_unstage:
    description: Take changes out of the index and keep them in the work tree. "." unstages everything.
    input:
      properties:
        repo_path: RepoPath
        paths: FilePaths
        hunks: Hunks
        context_lines: {$ref: ContextLines, description: "With hunks, as it was given to git_diff."}
        limit: MostEntries
        cursor: Cursor
      required: [paths]
    output: RepoStatus
    annotations: {destructive: false, idempotent: true}
    handler: codeplane.handlers.git:unstage
    examples:
      - setup: codeplane.examples:staged
        input: {paths: [cart.py]}
        output: {result: {staged: [], unstaged: [{path: cart.py, status: modified}]}}

  git_discard:
    description: Throw away unstaged changes to files. Needs confirm; file_edit's undo brings them back.
    input:
      properties:
        repo_path: RepoPath
        paths: FilePaths
        staged: {type: boolean, default: false, description: Throw away staged changes too.}
        untracked: {type: boolean, default: false, description: Delete untracked files too. Ignored files stay.}
        confirm: {$ref: Confirm, description: Must be true.}
        limit: MostEntries
        cursor: Cursor
      required: [paths]
    output: RepoStatus
    annotations: {destructive: true, idempotent: true}
    handler: codeplane.handlers.git:discard
    examples:
      - setup: codeplane.examples:edited
        input: {paths: [cart.py], confirm: true}
        output: {result: {clean: true}}
        varies: [warnings]
      - title: Without confirm
        setup: codeplane.examples:edited
        input: {paths: [cart.py]}
        error: Set confirm to true

  git_commit:
    description: Commit what is staged, or amend the last commit. The repository's hooks and signing apply.
    input:
      properties:
        repo_path: RepoPath
        message: {$ref: Message, description: "Required, unless amending."}
        paths: {$ref: FilePaths, description: "Stage these, and commit nothing else."}
        amend: {type: boolean, default: false, description: Replace the last commit.}
        allow_empty: {type: boolean, default: false, description: Commit even if nothing changed.}
        allow_markers: {type: boolean, default: false, description: Commit though a file holds conflict markers.}
    output: NewCommit
    annotations: {destructive: false}
    handler: codeplane.handlers.git:commit
    examples:
      - setup: codeplane.examples:staged
        input: {message: Round the total}
        output: {result: {branch: main, commit: {message: Round the total}}}

  git_branch:
    description: Create, rename or delete a branch. git_refs lists branches and git_checkout switches to one.
    input:
      properties:
        repo_path: RepoPath
        action: {type: string, enum: [create, rename, delete], default: create}
        name: {$ref: Name, description: The branch.}
        ref: {$ref: Ref, description: "Where a new branch starts. Default: HEAD."}
        new_name: {$ref: Name, description: For rename.}
        force: {$ref: Confirm, description: Delete the branch even though its commits are not merged.}
      required: [name]
    output: BranchChange
    annotations: {destructive: true}
    handler: codeplane.handlers.git:branch
    examples:
      - setup: codeplane.examples:shop
        input: {action: rename, name: tax, new_name: vat}
        output: {result: {name: vat}}

  git_checkout:
    description: Switch to a branch, or detach HEAD at any other revision. Never overwrites local changes.
    input:
      properties:
        repo_path: RepoPath
        ref: Ref
        create: {type: boolean, default: false, description: Create ref as a new branch.}
        start_point: {$ref: Ref, description: "Where the new branch starts. Default: HEAD."}
        limit: MostEntries
        cursor: Cursor
      required: [ref]
    output: RepoStatus
    annotations: {destructive: false}
    handler: codeplane.handlers.git:checkout
    examples:
      - setup: codeplane.examples:shop
        input: {ref: tax}
        output: {result: {branch: tax, clean: true}}

  git_reset:
    description: >-
      Move the branch to a commit. soft keeps the changes staged, mixed keeps them unstaged, and hard throws them away.
    input:
      properties:
        repo_path: RepoPath
        ref: {$ref: Ref, default: HEAD}
        mode: {type: string, enum: [soft, mixed, hard], default: mixed}
        confirm: {$ref: Confirm, description: Must be true for a hard reset.}
        limit: MostEntries
        cursor: Cursor
    output: RepoStatus
    annotations: {destructive: true}
    handler: codeplane.handlers.git:reset
    examples:
      - setup: codeplane.examples:shop
        input: {ref: HEAD~1}
        output: {result: {untracked: [test_cart.py]}}

  git_stash:
    description: Put local changes aside (push), bring them back (apply, pop) or drop them. git_refs lists stashes.
    input:
      properties:
        repo_path: RepoPath
        action: {type: string, enum: [push, apply, pop, drop], default: push}
        message: {$ref: Name, description: For push.}
        paths: {$ref: FilePaths, description: For push.}
        include_untracked: {type: boolean, default: false, description: For push.}
        keep_index: {type: boolean, default: false, description: "For push: leave the staged changes in place too."}
        restore_index: {type: boolean, default: false, description: "For apply and pop: stage again what was staged."}
        ref: {$ref: Ref, default: "stash@{0}", description: "Which stash to apply, pop or drop."}
        confirm: {$ref: Confirm, description: Must be true for drop.}
    output: Outcome
    annotations: {destructive: true}
    handler: codeplane.handlers.git:stash
    examples:
      - setup: codeplane.examples:edited
        input: {message: Rounding}
        output: {result: {status: done}}

  git_merge:
    description: Merge a revision into the current branch. On a conflict, mend the files and call git_resolve.
    input:
      properties:
        repo_path: RepoPath
        ref: Ref
        message: Message
        fast_forward: {type: string, enum: [allow, only, never], default: allow}
      required: [ref]
    output: Outcome
    annotations: {destructive: false}
    handler: codeplane.handlers.git:merge
    examples:
      - setup: codeplane.examples:shop
        input: {ref: tax}
        output: {result: {status: done, conflicts: []}}

  git_rebase:
    description: Replay the current branch on top of a revision. On a conflict, mend the files and call git_resolve.
    input:
      properties:
        repo_path: RepoPath
        ref: {$ref: Ref, description: The commits that this lacks are replayed.}
        onto: {$ref: Ref, description: "Where to replay them. Default: ref."}
        autosquash: {type: boolean, default: false, description: Fold fixup! and squash! commits into their targets.}
      required: [ref]
    output: Outcome
    annotations: {destructive: false}
    handler: codeplane.handlers.git:rebase
    examples:
      - setup: codeplane.examples:shop
        input: {ref: tax}
        output: {result: {status: done, branch: main}}

  git_cherrypick:
    description: Apply or revert commits on the current branch. On a conflict, mend the files and call git_resolve.
    input:
      properties:
        repo_path: RepoPath
        ref: {$ref: Ref, description: "A commit, or a range such as main..topic."}
        revert: {type: boolean, default: false, description: Undo the commits instead.}
        mainline: {type: integer, minimum: 1, maximum: 100, description: "For a merge commit, the parent to compare with."}
      required: [ref]
    output: Outcome
    annotations: {destructive: false}
    handler: codeplane.handlers.git:cherrypick
    examples:
      - setup: codeplane.examples:shop
        input: {ref: tax}
        output: {result: {status: done, operation: cherry-pick}}

  git_resolve:
    description: >-
      Go on from a stopped merge, rebase, cherry-pick, revert or stash. continue needs each conflicted file to be
      staged or named in paths. skip leaves out the current commit, and abort goes back to where you began; both throw
      away the mending done so far.
    input:
      properties:
        repo_path: RepoPath
        action: {type: string, enum: [continue, skip, abort]}
        paths: {$ref: FilePaths, description: Files to mark as resolved before continuing.}
        take:
          type: string
          enum: [ours, theirs]
          description: Resolve paths by taking one side whole. In a rebase, theirs is the commit being replayed.
        allow_markers: {type: boolean, default: false, description: Continue though a file holds conflict markers.}
      required: [action]
    output: Outcome
    annotations: {destructive: true}
    handler: codeplane.handlers.git:resolve
    examples:
      - setup: codeplane.examples:conflicted
        input: {action: continue, paths: [tax.py], take: theirs}
        output: {result: {status: done, operation: merge}}

  git_fetch:
    description: Fetch from a remote, and list the refs that moved. To pull, follow it with git_merge or git_rebase.
    input:
      properties:
        repo_path: RepoPath
        remote: {$ref: Name, description: "A configured remote. Default: the branch's own, or origin."}
        prune: {type: boolean, default: false, description: Forget remote branches that are gone.}
    output: Fetched
    annotations: {destructive: false, idempotent: true, open_world: true}
    handler: codeplane.handlers.git:fetch
    examples:
      - setup: codeplane.examples:with_remote
        output: {result: {remote: origin, updates: [{ref: refs/remotes/origin/main, old: null}]}}

  git_push:
    description: Push a branch or a tag to a remote.
    input:
      properties:
        repo_path: RepoPath
        remote: {$ref: Name, description: "A configured remote. Default: the branch's own, or origin."}
        ref: {$ref: Ref, description: "A local branch or tag. Default: the current branch."}
        remote_branch: {$ref: Name, description: "Default: the same name."}
        set_upstream: {type: boolean, default: false, description: Track the remote branch from now on.}
        force: {$ref: Confirm, description: "Overwrite the remote branch, unless it has moved since the last fetch."}
        expected_sha: {type: string, pattern: "^[0-9a-f]{40,64}$", description: "With force, where the remote must be."}
    output: Pushed
    annotations: {destructive: true, open_world: true}
    handler: codeplane.handlers.git:push
    examples:
      - setup: codeplane.examples:with_remote
        input: {ref: tax}
        output: {result: {ref: refs/heads/tax, status: created}}
